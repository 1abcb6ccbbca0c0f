#include "software/rules/builtin.h"

#include <string.h>

#include "software/rules/layouts.h"

#define MAX_ROOT_DEPTH 5 /* as in /gpfs/fs1/cluster/shared/apps */

typedef enum {
    OWNER_UNKNOWN,
    OWNER_SYSTEM,
    OWNER_SITE,
    OWNER_USER,
} Owner;

static gboolean is_system(const Trail *trail)
{
    if (trail_is(trail, 0, "usr"))
        return trail->depth > 1 && trail->kinds[1] == WORD_INSIDE;
    return trail->depth > 0 && trail->kinds[0] == WORD_INSIDE && !trail_is(trail, 0, "share");
}

/* /home/apps and /work/y07/shared/apps are a site's. /home/alice/apps and /project/chem/software are not. */
static int site_root_within(const Trail *trail, int level)
{
    if (trail_is(trail, level, "tmp") || trail_is(trail, level, "root"))
        return -1;
    level += trail_is(trail, level + 1, "y07") ? 2 : 1;
    level += trail_is(trail, level, "shared") || trail_is(trail, level, "common");
    return level < trail->depth && trail->kinds[level] == WORD_SITE ? level : -1;
}

/* The first directory that says whose files lie below it decides. `*below` is for a site's tree. */
static Owner find_owner(const Trail *trail, int *below)
{
    if (is_system(trail))
        return OWNER_SYSTEM;
    *below = 2;
    if (trail_is(trail, 0, "cvmfs") || trail_is(trail, 0, "nix") ||
        (trail_is(trail, 0, "usr") && trail_is(trail, 1, "local")))
        return OWNER_SITE;
    *below = 0;
    if (trail_is(trail, 0, "ansys_inc")) /* its installer's own choice */
        return OWNER_SITE;
    gboolean storage = FALSE;
    for (int level = 0; level < MIN(trail->depth, MAX_ROOT_DEPTH); level++) {
        WordKind kind = trail->kinds[level];
        int root = kind == WORD_USER ? site_root_within(trail, level) : level;
        *below = root + 1;
        if (kind == WORD_SITE || kind == WORD_USER)
            return root < 0 ? OWNER_USER : OWNER_SITE;
        storage |= kind == WORD_STORAGE;
    }
    return storage ? OWNER_USER : OWNER_UNKNOWN;
}

/* Without the epoch, the distribution's revision, and its marks such as +dfsg. */
static char *upstream_version(const char *version)
{
    gsize epoch = strspn(version, "0123456789");
    const char *start = version[epoch] == ':' ? version + epoch + 1 : version;
    const char *really = strstr(start, "+really");
    start = really ? really + strlen("+really") : start;
    const char *end = strrchr(start, '-');
    char *upstream = end ? g_strndup(start, end - start) : g_strdup(start);
    static const char *const marks[] = {"+dfsg",   "~dfsg", ".dfsg", "+ds", "~ds",
                                        "+repack", "+deb",  "+nmu",  "+b"};
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++) {
        char *mark = strstr(upstream, marks[i]);
        if (mark)
            *mark = '\0';
    }
    return upstream;
}

static gboolean name_by_package(Trail *trail)
{
    const SoftwareClue *clue = trail->clue;
    if (!clue->system_package || !*clue->system_package)
        return FALSE;
    const char *unused;
    const Code *code = code_named(clue->system_package, strlen(clue->system_package));
    gboolean file_tells = trail->code && (trail->code->rank != RANK_APPLICATION ||
                                          code_of_directory(clue->system_package, &unused) == trail->code);
    if (!code && (file_tells || g_str_has_prefix(clue->system_package, "binutils-")))
        code = file_tells ? trail->code : code_named("binutils", strlen("binutils"));
    trail->name->software = g_strdup(code ? code->name : clue->system_package);
    trail->name->version = clue->system_version ? upstream_version(clue->system_version) : NULL;
    trail->name->local_version = g_strdup(clue->system_version);
    return TRUE;
}

/* A module's name reads like a tree: gromacs/2024.1, bio/samtools/1.9. */
static gboolean name_by_module(Trail *trail)
{
    const char *module = trail->name->module;
    if (!module)
        return FALSE;
    g_autofree char *path = g_strconcat(module, "/", trail->file, NULL);
    g_auto(Trail) parts;
    trail_init(&parts, path, trail->clue, trail->name);
    if (parts.depth == 2 && !word_is_version(trail_at(&parts, 1)) && parts.kinds[0] == WORD_OTHER)
        return trail_name_whole(trail, trail_at(&parts, 0), trail_at(&parts, 1));
    return trail_name_by_tree(&parts, 0) || trail_name_whole(trail, module, NULL);
}

static const char *name_by_layout(Trail *trail)
{
    static const struct {
        const char *rule;
        gboolean (*identify)(Trail *trail);
    } layouts[] = {
        {"EESSI", layout_eessi},           {"Spack", layout_spack},         {"Nix", layout_nix},
        {"conda", layout_conda},           {"EasyBuild", layout_easybuild}, {"Intel oneAPI", layout_intel},
        {"NVIDIA HPC SDK", layout_nvidia}, {"Lmod module", name_by_module}, {"CVMFS", layout_cvmfs},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(layouts); i++) {
        if (layouts[i].identify(trail))
            return layouts[i].rule;
    }
    return NULL;
}

/* Returns the rule's name, or NULL. */
static const char *find_name(Trail *trail, Owner owner, int below)
{
    if (owner == OWNER_SYSTEM && name_by_package(trail))
        return "distribution package";
    const char *rule = name_by_layout(trail);
    if (rule)
        return rule;
    if (owner == OWNER_SITE && trail_name_by_tree(trail, below)) {
        if (trail->name->version || !trail->clue->system_package)
            return "application tree";
        g_clear_pointer(&trail->name->software, g_free);
    }
    if (name_by_package(trail))
        return "distribution package";
    if (trail_name_by_code(trail))
        return "well-known code";
    if (owner == OWNER_SYSTEM || owner == OWNER_SITE)
        return trail_name_by_file(trail) ? "file name" : NULL;
    return owner == OWNER_USER ? "user directory" : NULL;
}

static void drop_if_empty(char **text)
{
    if (*text && !**text)
        g_clear_pointer(text, g_free);
}

void builtin_identify(const SoftwareClue *clue, SoftwareName *name)
{
    g_auto(Trail) trail;
    trail_init(&trail, clue->path, clue, name);
    int below = 0;
    Owner owner = find_owner(&trail, &below);
    const char *rule = find_name(&trail, owner, below);
    drop_if_empty(&name->software);
    drop_if_empty(&name->version);
    drop_if_empty(&name->local_version);
    name->rule = rule ? g_strconcat("built-in: ", rule, NULL) : NULL;
    name->user_compiled = owner == OWNER_USER && !name->module;
}
