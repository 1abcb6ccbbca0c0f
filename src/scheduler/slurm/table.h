/* What squeue and sacct print. Neither escapes anything, and a job's name or path can hold any byte, so each
 * field ends with a random delimiter that is new for each call. A newline follows each row. */
#pragma once

#include "record/record.h"
#include "scheduler/slurm/conf.h"

/* Gets each job that a source describes. It may change the record, and take a reference. */
typedef void (*SlurmJobReader)(void *data, JobStateRecord *job);

/* Makes a record from a row, or returns NULL if the row makes no sense. */
typedef JobStateRecord *(*SlurmRowParser)(char *const *fields);

typedef struct {
    char delimiter[16];
    guint columns;
    SlurmRowParser parser;
    SlurmJobReader reader;
    void *data;
    GString *rest; /* the row that is not yet whole */
    guint rejected_rows;
    void (*row_reader)(void *data, char *const *fields); /* if set, it takes the place of parser and reader */
} SlurmTable;

void slurm_table_init(SlurmTable *table, guint columns, SlurmRowParser parser, SlurmJobReader reader,
                      void *data);
void slurm_table_clear(SlurmTable *table);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlurmTable, slurm_table_clear)

/* A ChildReader, whose data is the table. */
gboolean slurm_table_feed(void *data, const char *output, gsize size, GError **error);

/* Fails if the output stopped inside a row, or had rows that made no sense. */
gboolean slurm_table_finish(const SlurmTable *table, GError **error);

typedef struct {
    const SlurmConf *conf;
    int cancel; /* as in ChildCommand */
} SlurmClient;

/* Runs one of Slurm's commands into the table. `arguments` starts with its bare name, and `variable` is one
 * more for its environment, or NULL. Times are read in UTC and printed as seconds since the epoch. */
gboolean slurm_table_run(SlurmTable *table, const SlurmClient *client, const char *const *arguments,
                         const char *variable, GError **error);
