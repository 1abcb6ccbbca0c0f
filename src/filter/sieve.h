/* Filters the records of one stay, and remembers what it takes to treat them alike. */
#pragma once

#include "filter/conditions.h"
#include "filter/omissions.h"
#include "filter/sampling.h"
#include "record/storage.h"

enum {
    SIEVE_MOST_PROGRAMS = 8192,
    SIEVE_MOST_HELD_BYTES = 4 << 20,
};

/* What an executable's totals said within one run of the agent. */
typedef struct {
    gint64 run, runs, cpu_us;
    gboolean skipped;
} SievedTotals;

/* One executable. */
typedef struct {
    gboolean *environment; /* of its first run */
    gboolean kept;         /* some record of it has passed, so its totals must go on passing */
    gboolean has_skipped;  /* any process */
    gint64 skipped_runs;
    GArray *totals;    /* SievedTotals */
    RecordBatch *held; /* its uses and packages, while a run with other arguments may yet be kept */
} SievedProgram;

typedef struct {
    const Conditions *conditions;
    const Sampling *sampling;
    Record *head; /* names the stay, and has the latest time seen */
    gint64 uid;
    gboolean ended;
    gboolean *environment;  /* the first */
    GHashTable *programs;   /* by path */
    SievedProgram stranger; /* stands for any program beyond the limit */
    GHashTable *shown;      /* this and the next: process number to its record as running */
    GHashTable *unshown;    /* not in the sample so far */
    gsize held_bytes;
    gsize program_bytes;
    Tally skipped_runs;
    gboolean has_kept, has_skipped; /* any program */
    Tally hidden_trees;             /* the paths of skipped packages and links */
    Omissions omissions;
} Sieve;

/* `run` is for its gaps. */
Sieve *sieve_new(const Conditions *conditions, const Sampling *sampling, const Record *like, gint64 run);
void sieve_free(Sieve *sieve);

/* What was skipped stays so, and what was kept is judged again. The earlier conditions must still exist. */
void sieve_change_rules(Sieve *sieve, const Conditions *conditions, const Sampling *sampling);

/* Roughly the memory that it holds. */
gsize sieve_size(const Sieve *sieve);

/* As filter_apply, for records of this stay, but leaves the gaps in `omissions`. */
void sieve_apply(Sieve *sieve, const GPtrArray *records, RecordBatch *kept, RecordBatch *added);

/* The rest is shared by the sieve's own files. */

typedef enum {
    VERDICT_NONE,
    VERDICT_SKIPPED,
    VERDICT_NOT_SAMPLED,
    VERDICT_KEPT,
} Verdict;

Subject sieve_describe(const Sieve *sieve, Topic topic, const char *path);

/* Whether the sections on programs keep that one. `arguments` is a list, or NULL if they are unknown. */
gboolean sieve_keeps_run(Sieve *sieve, const char *path, GBytes *arguments, gint64 uid);

/* A copy that counts against the limit, or NULL if there is no room; and the way to free it. */
void *sieve_hold(Sieve *sieve, const void *record);
void sieve_let_go(Sieve *sieve, void *record);

void sieve_program_free(void *program);
SievedProgram *sieve_program(Sieve *sieve, const char *path);
void sieve_learn_totals(Sieve *sieve, const ExecutableRecord *totals);
gboolean sieve_keeps_program(Sieve *sieve, const char *path);
gboolean sieve_keeps_totals(Sieve *sieve, const ExecutableRecord *totals, RecordBatch *added);

/* For a record of what the executable at `path` used. */
gboolean sieve_keeps_use(Sieve *sieve, const char *path, const Record *record);

gint64 sieve_skipped_cpu_us(const Sieve *sieve, gint64 run);

Verdict sieve_judge_process(Sieve *sieve, const ProcessRecord *process, RecordBatch *added);

/* Leaves out the files at and below the path, which may be NULL. */
void sieve_hide_tree(Sieve *sieve, const char *path);
gboolean sieve_keeps_file(Sieve *sieve, const FileRecord *file);
gboolean sieve_keeps_error_output(Sieve *sieve, const ErrorOutputRecord *output);

/* `verdict` is its process's, if that was in the same batch. */
gboolean sieve_keeps_failed_call(Sieve *sieve, const FailedCallRecord *call, Verdict verdict);

/* Adds the running processes that have grown old enough to be in the sample. */
void sieve_show_aged(Sieve *sieve, RecordBatch *added);
