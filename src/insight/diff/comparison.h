/* What the sections of a diff share. Texts last as long as the comparison. */
#pragma once

#include "insight/diff/diff.h"
#include "record/program.h"

typedef struct {
    const Job *job;
    const char *label; /* "job 12", with its attempt or cluster if that tells the two apart */
    GPtrArray *programs;
    GHashTable *pids;
    GHashTable *nodes;
    GPtrArray *roots;   /* directories that stand where the other job has one of its own */
    GPtrArray *modules; /* those that the other job lacks */
    GHashTable *package_paths;
} Side;

typedef struct {
    const Program *before, *after;
} ProgramPair;

typedef struct {
    Side before, after;
    GArray *program_pairs;
    Diff *diff;
    GStringChunk *texts;
    guint counts[SECTION_COUNT];
    guint withheld[SECTION_COUNT][CHANGE_CHANGED];    /* as the other job's record is not whole */
    const char *flaws[SECTION_COUNT][CHANGE_CHANGED]; /* why that is; NULL if it is whole */
} Comparison;

enum {
    MOST_DIFFERENCES = 500 /* in a section */
};

const char *comparison_printf(Comparison *comparison, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes a text from g_malloc, or NULL. */
const char *comparison_keep(Comparison *comparison, char *text);

/* Joins two texts, of which the first may be NULL. */
const char *comparison_join(Comparison *comparison, const char *first, const char *separator,
                            const char *second);

/* The members of a set of texts, sorted. The array borrows them. */
GPtrArray *sorted_keys(GHashTable *table);

/* It borrows the items. */
GHashTable *set_of_list(GBytes *list);

/* Returns NULL, and adds none, where the job that lacks the thing may only lack the record of it. */
Difference *comparison_add(Comparison *comparison, Section section, Change change, const char *name,
                           const char *before, const char *after, const char *detail);

void comparison_doubt(Comparison *comparison, Section section, const char *detail);

/* Whether both jobs have `what`. If not, it adds a doubt. */
gboolean comparison_knows(Comparison *comparison, Section section, gboolean before, gboolean after,
                          const char *what);

static inline Change change_between(const void *before, const void *after)
{
    return !before ? CHANGE_ADDED : !after ? CHANGE_REMOVED : CHANGE_CHANGED;
}

/* `text` without what is this job's alone: its id, pids, nodes, times, temporary names and roots. */
char *side_mask(const Side *side, const char *text);

/* Whether they are equal but for that. Either may be NULL. */
gboolean comparison_is_alike(const Comparison *comparison, const char *before, const char *after);

/* Whether the path belongs to a module that only this job has, or to one of its packages. */
gboolean side_has_from_module(const Side *side, const char *path);
gboolean side_has_from_package(const Side *side, const char *path);

/* Pairs the keys of two tables: equal ones, then those that are alike, then those with the same stem, if
 * `stem` is given. Hands `take` each pair, and each that is left over with NULL. */
typedef char *PathStem(const char *path);
typedef void PairTaker(Comparison *comparison, const char *before, const char *after, void *context);
void comparison_pair(Comparison *comparison, GHashTable *before, GHashTable *after, PathStem *stem,
                     PairTaker *take, void *context);

/* The sections, in the order in which they must run, since each explains things to the later ones. */
void compare_request(Comparison *comparison);
void compare_modules(Comparison *comparison);
void compare_executables(Comparison *comparison);
void compare_packages(Comparison *comparison);
void compare_libraries(Comparison *comparison);
void compare_environment(Comparison *comparison);
void compare_inputs(Comparison *comparison);
void compare_nodes(Comparison *comparison);
void compare_use(Comparison *comparison);
