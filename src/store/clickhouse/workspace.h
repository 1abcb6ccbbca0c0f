/* A scratch SQLite store, filled with the entries of a few ids. Its failures become the client's. */
#pragma once

#include "store/clickhouse/entries.h"
#include "store/sqlite/private.h"

/* What the notes say of a stay or a submission. */
typedef struct {
    gint64 parts;
    gint64 lost;
    gint64 seen;      /* the parts that entries were loaded of */
    guint64 evidence; /* changes with each batch that brings something for it */
} Holding;

typedef struct {
    gint64 since_us, until_us;
    RemovalMode mode;
} Removal;

/* Likewise of an id. */
typedef struct {
    char *cluster, *job; /* NULL if it is no job's */
    GArray *removals;
    guint64 nudges;
} Subject;

typedef struct {
    Client *client;
    Store *store; /* this and the next last until it is emptied */
    Database *database;
    GHashTable *subjects; /* by id */
    GHashTable *holdings;
    guint brought;           /* the parts that batches brought for any of those */
    GHashTable *assessments; /* the Entry of each, by id, time and key */
    GArray *entries;         /* all that were loaded, hidden ones too */
    GArray *answers;         /* which those point into */
    GHashTable *digests;     /* of each id that was loaded, as entries_digest gives them for PARTS_DERIVED */
} Workspace;

Workspace *workspace_new(Client *client);
void workspace_free(Workspace *workspace);
void workspace_empty(Workspace *workspace);

/* An id's core comes before its other parts, or with them. */
void workspace_load_where(Workspace *workspace, const char *condition);
void workspace_load(Workspace *workspace, const GPtrArray *ids, guint parts);

/* Likewise from the rows that were sent for ids that had none, without asking ClickHouse. Takes those over.
 */
void workspace_load_sent(Workspace *workspace, Answer sent, const GPtrArray *ids, guint parts);

/* Sends assessments of those loaded ids, and holds them as if they had been loaded too. */
void workspace_send_assessments(Workspace *workspace, Insertion *insertion, const GPtrArray *ids);

/* Ends the scratch store's transaction. Returns whether all is well. */
gboolean workspace_settle(Workspace *workspace);

/* The texts in the first column of a query on the scratch store, each after `prefix`. */
GPtrArray *workspace_texts(Workspace *workspace, const char *prefix, const char *sql);

/* The ids of the clusters and jobs in its first two columns, unless they are loaded. */
GPtrArray *workspace_missing_ids(Workspace *workspace, const char *sql);

/* A NULL node means a submission. Never NULL. */
Holding *workspace_holding(Workspace *workspace, const char *id, const char *node, gint64 anchor_us);
Holding *workspace_holding_of(Workspace *workspace, const Entry *entry);
gboolean entry_is_of_submission(const Entry *entry);
Subject *workspace_subject(Workspace *workspace, const char *id);
const Removal *subject_removal(const Subject *subject, gint64 anchor_us);

/* Whether it has expired, and only waits for its partition to be dropped. */
gboolean workspace_hides(Workspace *workspace, const Entry *entry);

/* The row of `stays`, or UNKNOWN. */
gint64 workspace_stay(Workspace *workspace, const Entry *entry);

/* The record in an entry, or NULL if it has none. A link's removed job is left in `body`. */
void *entry_record(const Entry *entry, ByteReader *body);

/* fill.c. Puts the entries from `first` on into the scratch store. */
void workspace_fill(Workspace *workspace, guint first);

/* needs.c */
typedef struct {
    JobParts job;
    guint parts;                /* beyond those */
    const SeriesFilter *series; /* may be NULL */
    gboolean compilers;         /* the links of the programs that were run */
} Needs;

guint needs_parts(const Needs *needs);

/* Empties it, and loads the ids with all that their jobs need, from other ids too. */
void workspace_load_jobs(Workspace *workspace, const GPtrArray *ids, const Needs *needs);

/* The last step of that: what the loaded jobs need from other ids. */
void workspace_load_related(Workspace *workspace, const Needs *needs);

/* Empties it, and loads the links whose own ids these are, and perhaps the cores of their jobs. */
void workspace_load_links(Workspace *workspace, const GPtrArray *ids, gboolean with_jobs);

/* Takes out the spans of health that have expired. The next two do so themselves. */
void workspace_hide_old_health(Workspace *workspace);

/* Adds the spans of health with a time in that range, of all nodes. */
void workspace_load_health(Workspace *workspace, gint64 since_us, gint64 until_us);

/* Adds those of the loaded stays' nodes. The query gives a node and such a range in each row. */
void workspace_load_health_of(Workspace *workspace, const char *sql);

/* attempts.c. A row of the scratch store's jobs, with its key in ClickHouse's. */
typedef struct {
    gint64 row;
    gint64 queued_us;
    gint64 slot; /* counts the id's attempts with that time */
    gint64 left_us;
} Attempted;

GArray *workspace_attempts(Workspace *workspace, const char *id);

/* Changes whenever the attempt has to be assessed again. */
gint64 attempt_evidence(Workspace *workspace, const char *id, const Attempted *attempt,
                        const JobStateRecord *state);

/* An assessment as it is stored. It owns its texts and bytes. */
typedef struct {
    gint64 left_us, evidence, fingerprint, codes, failure, waste;
    Waste wasted;
    char *node, *path, *system_package, *system_version;
    GBytes *wastes;
} Assessed;

void assessed_clear(Assessed *assessed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Assessed, assessed_clear)

/* All is unknown unless there is one for the attempt's present end. */
Assessed attempt_assessed(Workspace *workspace, const char *id, const Attempted *attempt);

/* Between the entries and the scratch store's table. */
void workspace_note_assessment(Workspace *workspace, const Entry *entry);
void workspace_fill_assessments(Workspace *workspace, const GPtrArray *ids);
void attempt_save_assessment(Workspace *workspace, const char *id, const Attempted *attempt, gint64 evidence,
                             Insertion *insertion);
