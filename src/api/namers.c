#include "api/namers.h"

#include <string.h>

#include "base/list.h"
#include "base/path.h"
#include "record/program.h"

/* Adds a label of these items, any of which may be NULL. */
#define ADD_LABEL(labels, ...)                                                                               \
    add_label(labels, (const char *const[]){__VA_ARGS__},                                                    \
              sizeof((const char *const[]){__VA_ARGS__}) / sizeof(char *))

static void add_label(GPtrArray *labels, const char *const *items, gsize count)
{
    gsize size = 0;
    for (gsize i = 0; i < count; i++)
        size += (items[i] ? strlen(items[i]) : 0) + 1;
    char *list = g_malloc(size), *end = list;
    for (gsize i = 0; i < count; i++)
        end = g_stpcpy(end, items[i] ? items[i] : "") + 1;
    g_ptr_array_add(labels, g_bytes_new_take(list, size));
}

static const char *skip_character(const char *text)
{
    do
        text++;
    while ((*text & 0xc0) == 0x80);
    return text;
}

/* GLib's patterns need valid UTF-8, which paths need not be. */
gboolean wildcard_matches(const char *pattern, const char *text)
{
    const char *after_star = NULL, *resume = NULL;
    while (text && *text) {
        if (*pattern == '*') {
            after_star = ++pattern;
            resume = text;
        } else if (*pattern == '?' || g_ascii_tolower(*pattern) == g_ascii_tolower(*text)) {
            text = *pattern++ == '?' ? skip_character(text) : text + 1;
        } else if (after_star) {
            pattern = after_star;
            text = resume = skip_character(resume);
        } else {
            return FALSE;
        }
    }
    return text && !pattern[strspn(pattern, "*")];
}

static SoftwareName identify(const Labeller *labeller, const Use *use)
{
    SoftwareName name = {0};
    SoftwareClue clue = {use->path, use->system_package, use->system_version, use->user, use->account};
    if (clue.path && *clue.path)
        rules_identify(((const Namer *)labeller)->rules, &clue, &name);
    return name;
}

static gboolean is_ignored(const Labeller *labeller, const Use *use)
{
    g_auto(SoftwareName) name = identify(labeller, use);
    return name.ignored;
}

static void label_software(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    g_auto(SoftwareName) name = identify(labeller, use);
    if (!name.ignored)
        ADD_LABEL(labels, name.software);
}

static void label_versions(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    g_auto(SoftwareName) name = identify(labeller, use);
    if (!name.ignored)
        ADD_LABEL(labels, name.software, name.version, name.user_compiled ? "yes" : NULL);
}

static void label_user_compiled(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    g_auto(SoftwareName) name = identify(labeller, use);
    if (!name.ignored && name.user_compiled)
        ADD_LABEL(labels, name.software, name.version, use->path);
}

static void add_items(const Use *use, GPtrArray *labels)
{
    for (const char *item = NULL; (item = list_next(use->items, item));)
        ADD_LABEL(labels, item);
}

/* A module is in use even if all that ran with it is ignored. */
static void label_modules(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    g_auto(SoftwareName) name = identify(labeller, use);
    if (name.module)
        ADD_LABEL(labels, name.module);
    add_items(use, labels);
}

static void label_library_modules(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    for (const char *path = NULL; (path = list_next(use->items, path));) {
        const char *module = rules_module_of(((const Namer *)labeller)->rules, path);
        if (module)
            ADD_LABEL(labels, module);
    }
}

static void label_libraries(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    if (list_next(use->items, NULL) && !is_ignored(labeller, use))
        add_items(use, labels);
}

static void label_packages(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    if (!list_next(use->items, NULL) || is_ignored(labeller, use))
        return;
    for (PackageName package = {0}; package_next(use->items, &package);)
        ADD_LABEL(labels, package.language, package.name, package.version);
}

static void label_compilers(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    if (!list_next(use->items, NULL) || is_ignored(labeller, use))
        return;
    for (const char *path = NULL; (path = list_next(use->items, path));) {
        g_auto(SoftwareName) name =
            identify(labeller, &(Use){path, .user = use->user, .account = use->account});
        ADD_LABEL(labels, name.software, name.version, path);
    }
}

static gboolean fits(const Labeller *labeller, const char *text)
{
    return wildcard_matches(((const Namer *)labeller)->pattern, text);
}

static gboolean fits_versioned(const Labeller *labeller, const char *name, const char *version)
{
    static const char *const joints[] = {"/", "==", "=", "@"}; /* as modules, pip, conda and Spack write it */
    gboolean found = fits(labeller, name);
    for (gsize i = 0; !found && name && version && *version && i < G_N_ELEMENTS(joints); i++) {
        if (i > 0 && !strstr(((const Namer *)labeller)->pattern, joints[i]))
            continue;
        g_autofree char *both = g_strconcat(name, joints[i], version, NULL);
        found = fits(labeller, both);
    }
    return found;
}

static void match_software(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    g_auto(SoftwareName) name = identify(labeller, use);
    if (fits_versioned(labeller, name.software, name.version) ||
        fits_versioned(labeller, name.software, name.local_version))
        ADD_LABEL(labels, "");
}

/* The text fits, or does up to one of the `separator`s from `start` on. */
static gboolean fits_cut(const Labeller *labeller, const char *text, const char *start, char separator)
{
    for (const char *end = start; end && (end = strchr(end, separator)); end++) {
        g_autofree char *head = g_strndup(text, end - text);
        if (fits(labeller, head))
            return TRUE;
    }
    return fits(labeller, text);
}

static void match_module(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    const char *module = use->path ? rules_module_of(((const Namer *)labeller)->rules, use->path) : NULL;
    gboolean found = fits_cut(labeller, module, module, '/');
    for (module = NULL; !found && (module = list_next(use->items, module));)
        found = fits_cut(labeller, module, module, '/');
    if (found)
        ADD_LABEL(labels, "");
}

/* libz.so.1.2 is also libz.so.1, libz.so, libz and z, as a linker's -l has it. */
static gboolean library_fits(const Labeller *labeller, const char *path)
{
    const char *file = path_name(path);
    const char *ending = strstr(file, ".so");
    return fits_cut(labeller, path, ending, '.') || fits_cut(labeller, file, ending, '.') ||
           (g_str_has_prefix(file, "lib") && fits_cut(labeller, file + strlen("lib"), ending, '.'));
}

static void match_library(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    for (const char *path = NULL; labels->len == 0 && (path = list_next(use->items, path));) {
        if (library_fits(labeller, path))
            ADD_LABEL(labels, "");
    }
}

static void match_package(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    for (PackageName package = {0}; labels->len == 0 && package_next(use->items, &package);) {
        if (fits_versioned(labeller, package.name, package.version))
            ADD_LABEL(labels, "");
    }
}

Namer namer_of(NamerKind kind, const Rules *rules, const char *pattern)
{
    static const Labeller labellers[] = {
        [NAMER_SOFTWARE] = {TOPIC_PROGRAMS, TRUE, label_software},
        [NAMER_VERSIONS] = {TOPIC_PROGRAMS, TRUE, label_versions},
        [NAMER_USER_COMPILED] = {TOPIC_PROGRAMS, TRUE, label_user_compiled},
        [NAMER_MODULES] = {TOPIC_MODULES, FALSE, label_modules},
        [NAMER_LIBRARY_MODULES] = {TOPIC_LIBRARIES, FALSE, label_library_modules},
        [NAMER_LIBRARIES] = {TOPIC_LIBRARIES, TRUE, label_libraries},
        [NAMER_PACKAGES] = {TOPIC_PACKAGES, TRUE, label_packages},
        [NAMER_COMPILERS] = {TOPIC_COMPILERS, TRUE, label_compilers},
        [NAMER_MATCH_SOFTWARE] = {TOPIC_PROGRAMS, TRUE, match_software},
        [NAMER_MATCH_MODULE] = {TOPIC_MODULES, FALSE, match_module},
        [NAMER_MATCH_LIBRARY] = {TOPIC_LIBRARIES, FALSE, match_library},
        [NAMER_MATCH_PACKAGE] = {TOPIC_PACKAGES, FALSE, match_package},
    };
    Namer namer = {labellers[kind], rules, pattern};
    namer.labeller.by_owner = namer.labeller.by_owner && rules_use_owner(rules);
    return namer;
}
