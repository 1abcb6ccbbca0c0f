/* Sites put compilers, MPI libraries, architectures and subjects before, between and behind NAME/VERSION. */
#include "software/rules/trail.h"

#include <string.h>

#define OLDEST_GCC 7
#define NEWEST_GCC 20

typedef struct {
    const char *name; /* NULL if there is none */
    gsize size;
    const Code *code;
    const char *build;
} Candidate;

typedef struct {
    Candidate application;
    Candidate tool;      /* the compiler or runtime of the highest rank */
    Candidate *awaiting; /* whose version a following directory would be */
    const char *spare;   /* a version that a tool took while the application had none */
    Candidate lesser;    /* a tool that lost to `tool`, and may still take a version */
} Walk;

/* What may follow a code's name, as in vasp-gpu and openmpi4-gnu12, without making it other software. */
static gboolean is_variant(const Trail *trail, const Code *code, const char *directory, const char *version)
{
    gsize size = version ? (gsize)(version - directory) : strlen(directory);
    if (code == trail->code || code_named(directory, size) == code)
        return TRUE;
    const char *last = strrchr(directory, '-'), *unused;
    const Code *tool = last ? code_of_directory(last + 1, &unused) : NULL;
    return last && (word_kind(last + 1) == WORD_LEVEL || (tool && tool->rank != RANK_APPLICATION));
}

static Candidate read_directory(const Trail *trail, int level)
{
    const char *directory = trail->directories[level], *version;
    gboolean version_follows = word_is_version(trail_at(trail, level + 1));
    const Code *code = code_of_directory(directory, &version);
    if (code && is_variant(trail, code, directory, version)) {
        gboolean superseded =
            version_follows && (code->rank == RANK_APPLICATION || !version || !strchr(version, '.'));
        return (Candidate){code->name, strlen(code->name), code, superseded ? NULL : version};
    }
    version = version_follows ? NULL : word_find_version(directory);
    return (Candidate){directory, version ? (gsize)(version - 1 - directory) : strlen(directory), NULL,
                       version};
}

/* Whether, in NAME/TOOL/VERSION, the version may be NAME's. GCC's own are easy to tell. */
static gboolean may_lend(const Candidate *tool, const Candidate *application, const char *version)
{
    gint64 major = g_ascii_strtoll(version, NULL, 10);
    if (g_str_equal(tool->name, "GCC") && major >= OLDEST_GCC && major <= NEWEST_GCC)
        return FALSE;
    return tool->code->rank == RANK_COMPILER || application->code;
}

static void meet_version(Walk *walk, const char *version)
{
    Candidate *owner = walk->awaiting;
    if (!owner && walk->application.name)
        owner = &walk->application;
    if (owner && owner != &walk->application && walk->application.name && !walk->spare &&
        may_lend(owner, &walk->application, version))
        walk->spare = version;
    if (owner)
        owner->build = version;
    walk->awaiting = NULL;
}

static gboolean outranks(const Code *code, const Code *earlier)
{
    return !earlier || code->rank > earlier->rank || (code->rank == earlier->rank && code != earlier);
}

static gboolean is_named_like_file(const Candidate *candidate, const Trail *trail)
{
    return g_ascii_strncasecmp(candidate->name, trail->file, candidate->size) == 0;
}

static void meet_name(Walk *walk, const Trail *trail, Candidate found)
{
    Candidate *slot = &walk->application;
    if (found.code && found.code->rank != RANK_APPLICATION)
        slot = outranks(found.code, walk->tool.code) ? &walk->tool : &walk->lesser;
    /* In vasp/vtst/6.4, lammps/stable_2Aug2023 and solve/test/bin/solve, the name is the first. */
    if (slot == &walk->application && slot->name && !found.code &&
        (slot->code || (is_named_like_file(slot, trail) && !is_named_like_file(&found, trail))))
        slot->build = found.build;
    else
        *slot = found;
    if (slot == &walk->application && slot->name == found.name)
        walk->spare = NULL;
    walk->awaiting = slot->build ? NULL : slot;
}

static gboolean is_branch(const char *directory)
{
    static const char *const branches[] = {"master", "develop", "trunk", "nightly", NULL};
    return g_strv_contains(branches, directory);
}

static void walk_down(Walk *walk, const Trail *trail, int level)
{
    for (; level < trail->depth && !walk->application.build; level++) {
        const char *directory = trail->directories[level];
        WordKind kind = trail->kinds[level];
        if (kind == WORD_INSIDE)
            break;
        if (kind == WORD_SYSTEM && word_is_version(trail_at(trail, level + 1)))
            level++;
        else if (word_is_version(directory) || (walk->awaiting && is_branch(directory)))
            meet_version(walk, directory);
        else if (kind == WORD_OTHER || (kind == WORD_USER && code_named(directory, strlen(directory))))
            meet_name(walk, trail, read_directory(trail, level));
    }
}

/* An application with no version of its own may be a subject above the tool, or a directory within it. */
static const Candidate *choose(Walk *walk, const Trail *trail)
{
    Candidate *application = &walk->application;
    if (!application->name)
        return &walk->tool;
    if (application->build || !walk->tool.name)
        return application;
    gboolean file_is_tool = trail->code && trail->code->rank != RANK_APPLICATION;
    if (!application->code && (file_is_tool || (!walk->spare && !is_named_like_file(application, trail))))
        return &walk->tool;
    application->build = walk->spare;
    return application;
}

gboolean trail_name_by_tree(Trail *trail, int level)
{
    Walk walk = {0};
    walk_down(&walk, trail, level);
    const Candidate *chosen = choose(&walk, trail);
    if (!chosen->name)
        return FALSE;
    /* An executable such as vasp_std says more than a compiler's directory, or one with no version. */
    gboolean known_file = trail->code && trail->code->rank == RANK_APPLICATION;
    if (known_file && (chosen == &walk.tool || (!chosen->code && !chosen->build)))
        return trail_name_by_code(trail);
    return trail_name(trail, chosen->name, chosen->size, chosen->build);
}
