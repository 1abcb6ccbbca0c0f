#include "store/clickhouse/rewrite.h"

#include "base/compress.h"
#include "base/units.h"
#include "store/chunk.h"

typedef struct {
    House *house;
    Workspace *workspace;
    Database *database;
    Rewrite why;

    /* In the order in which they are sent, so that a run that is stopped hides nothing too early. */
    Insertion fresh, buried, notes;
    GHashTable *partitions; /* the set of those that get tombstones */
} Rewriting;

static gboolean no_rest(G_GNUC_UNUSED void *context, G_GNUC_UNUSED gint64 duration_us)
{
    return TRUE;
}

Upkeep upkeep_for_scratch(gboolean dry_run)
{
    return (Upkeep){dry_run, no_rest};
}

void upkeep_add_counts(Upkeep *upkeep, const Upkeep *part)
{
    for (int i = 0; i < COUNT_KINDS; i++)
        upkeep->counts[i] += part->counts[i];
}

void insertion_add_removal(Insertion *insertion, const char *id, const Removal *removal)
{
    g_autoptr(GString) body = g_string_new(NULL);
    pack_number(body, removal->until_us);
    pack_number(body, removal->mode);
    insertion_add_note(insertion, (Entry){id, .kind = KIND_REMOVAL, .anchor_us = removal->since_us}, body,
                       body);
}

/* A span can hide its entries only if the id has no others that might lie in it. */
static void note_removals(Rewriting *work)
{
    sqlite3_stmt *query =
        database_query(work->database,
                       "SELECT cluster, job, since_us, until_us, EXISTS (SELECT 1 FROM jobs j WHERE j.job = "
                       "r.job AND j.cluster = r.cluster) FROM removed r",
                       NO_VALUES);
    while (database_next(work->database, query)) {
        g_autofree char *id = id_of_job(column_text(query, 0), column_text(query, 1));
        Removal removal = {column_number(query, 2), column_number(query, 3),
                           work->why == REWRITE_ERASED ? REMOVAL_ERASED
                           : column_number(query, 4)   ? REMOVAL_EXPIRED
                                                       : REMOVAL_HIDDEN};
        g_array_prepend_val(workspace_subject(work->workspace, id)->removals, removal);
        insertion_add_removal(removal.mode == REMOVAL_HIDDEN ? &work->notes : &work->fresh, id, &removal);
    }
}

static void add_thinned(Rewriting *work, const Entry *stay)
{
    sqlite3_stmt *query =
        database_query(work->database, "SELECT hour, last_us, data FROM chunks WHERE stay = ?",
                       VALUES(NUMBER(workspace_stay(work->workspace, stay))));
    while (database_next(work->database, query)) {
        g_autoptr(GBytes) packed = column_bytes(query, 2);
        g_autoptr(GBytes) chunk = decompress_bytes(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed),
                                                   GIB, &work->database->error);
        g_autoptr(GString) pieces =
            chunk ? g_string_new_len(g_bytes_get_data(chunk, NULL), (gssize)g_bytes_get_size(chunk)) : NULL;
        gint64 first_us = MAX(column_number(query, 0), G_MININT64 / HOUR_US) * HOUR_US;
        if (pieces && pieces->len > 0)
            insertion_add_samples(&work->fresh,
                                  (Entry){stay->id, DATA_SAMPLES, .node = stay->node, stay->anchor_us,
                                          first_us, column_number(query, 1)},
                                  pieces);
    }
}

static const char losses_of_stay[] =
    "SELECT expired | (coalesce(environments_cut, 0) << 16) | ((SELECT coalesce(sum(CASE cause"
    " WHEN 'files-cut' THEN 1 ELSE 2 END), 0) FROM file_cuts WHERE stay = s.id) << 17)"
    " FROM stays s WHERE cluster = ?1 AND job = ?2 AND first_seen_us = ?3 AND node = ?4";
G_STATIC_ASSERT(LOST_ENVIRONMENTS == 1 << 16 && LOST_FILES == 1 << 17 && LOST_FAILED_CALLS == 1 << 18);

/* UNKNOWN if the entry's stay or submission has gone. */
static gint64 read_losses(Rewriting *work, const Entry *entry)
{
    const Subject *subject = workspace_subject(work->workspace, entry->id);
    return database_run(
        work->database,
        entry_is_of_submission(entry)
            ? "SELECT expired FROM submissions WHERE cluster = ?1 AND job = ?2 AND time_us = ?3"
            : losses_of_stay,
        VALUES(TEXT(subject->cluster), TEXT(subject->job), NUMBER(entry->anchor_us), TEXT(entry->node)));
}

/* A part that a filter has emptied loses nothing to retention, but must not hold its partition. */
static void note_losses(Rewriting *work, const Entry *entry, guint parts)
{
    Holding *holding = workspace_holding_of(work->workspace, entry);
    gint64 lost = read_losses(work, entry);
    if (lost == UNKNOWN)
        return;
    gint64 emptied =
        work->why == REWRITE_EXPIRED ? holding->parts & parts & ~holding->seen & ~holding->lost : 0;
    lost |= holding->lost | emptied << EMPTIED_SHIFT;
    if (lost == holding->lost)
        return;
    if ((lost & ~holding->lost & PARTS_SAMPLES) == PART(DATA_FULL_SAMPLES))
        add_thinned(work, entry);
    holding->lost = lost;
    g_autoptr(GString) body = g_string_new(NULL);
    pack_number(body, lost);
    insertion_add_note(&work->notes,
                       (Entry){entry->id,
                               .kind = entry->kind == KIND_STAY ? KIND_STAY_LOSS : KIND_SPOOLED_LOSS,
                               .node = entry->node, entry->anchor_us},
                       body, body);
}

JobStateRecord *link_removed_job(Database *database, gint64 link)
{
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT job_account, job_partition, job_cpus FROM links WHERE id = ? AND "
                       "coalesce(job_account, job_partition, job_cpus) IS NOT NULL",
                       VALUES(NUMBER(link)));
    if (!database_next(database, query))
        return NULL;
    JobStateRecord *job = record_new(RECORD_JOB_STATE);
    job->account = g_strdup(column_text(query, 0));
    job->partition = g_strdup(column_text(query, 1));
    job->cpus = column_number(query, 2);
    return job;
}

/* Its job's state is kept with a link whose job was removed. */
static void renew_link(Rewriting *work, const Entry *entry, sqlite3_stmt *found)
{
    auto_record LinkRecord *link = table_record(TABLE_LINKS, found);
    auto_record JobStateRecord *job = link_removed_job(work->database, table_row(TABLE_LINKS, found));
    if (link->head.time_us != entry->time_us)
        return;
    g_autoptr(GString) body = g_string_new(NULL);
    pack_record(body, link);
    if (job)
        pack_record(body, job);
    if (body->len != entry->body.left || memcmp(body->str, entry->body.next, body->len) != 0)
        insertion_add_record(&work->fresh, link, job);
}

static gboolean has_record(Rewriting *work, const Entry *entry, const Record *record)
{
    Table table = table_of_kind(record->kind);
    sqlite3_stmt *found =
        table_find(work->database, table, record, VALUES(NUMBER(workspace_stay(work->workspace, entry))));
    if (found && table == TABLE_LINKS && work->why == REWRITE_EXPIRED)
        renew_link(work, entry, found);
    return found != NULL;
}

static gboolean has_note(Rewriting *work, const Entry *entry)
{
    const Subject *subject = workspace_subject(work->workspace, entry->id);
    Values key = VALUES(TEXT(subject->cluster), TEXT(subject->job), NUMBER(entry->anchor_us));
    if (entry->kind == KIND_UNPLACED) {
        g_autoptr(GBytes) line = g_bytes_new_static(entry->body.next, entry->body.left);
        g_autoptr(GBytes) digest = blobs_digest(UNKNOWN, line);
        return database_run(work->database,
                            "SELECT 1 FROM blobs b JOIN unplaced ON line = b.id WHERE digest = ?",
                            VALUES(BYTES(digest))) == 1;
    }
    if (entry->kind == KIND_SUBMITTED_ENVIRONMENT)
        return database_run(
                   work->database,
                   "SELECT environment FROM submissions WHERE cluster = ? AND job = ? AND time_us = ?",
                   key) != UNKNOWN;
    if (entry->kind == KIND_ASSESSMENT || entry->kind == KIND_NUDGE)
        return database_run(work->database,
                            "SELECT 1 FROM jobs WHERE cluster = ? AND job = ? AND queued_us = ?", key) == 1;
    return entry->kind == KIND_REMOVAL || read_losses(work, entry) != UNKNOWN;
}

static gboolean may_stay_hidden(Rewriting *work, const Entry *entry)
{
    const Removal *removal = subject_removal(workspace_subject(work->workspace, entry->id), entry->anchor_us);
    return workspace_hides(work->workspace, entry) &&
           ((removal && removal->mode == REMOVAL_HIDDEN && work->why != REWRITE_ERASED) ||
            read_losses(work, entry) != UNKNOWN);
}

static void follow(Rewriting *work, const Entry *entry)
{
    if (may_stay_hidden(work, entry))
        return;
    ByteReader rest;
    auto_record Record *record = entry_record(entry, &rest);
    if (record ? has_record(work, entry, record) : has_note(work, entry))
        return;
    if (entry->part == DATA_LINKS)
        insertion_add_record(&work->buried, record, NULL);
    else
        insertion_add(&work->buried, entry);
    g_hash_table_add(work->partitions,
                     g_strdup_printf("(" NUMERAL ", " NUMERAL ")", entry->part, entry->month));
}

/* What a pruned record replaces must be merged away like what a tombstone does. */
static void add_records(Rewriting *work, const RecordBatch *added, guint count)
{
    for (guint i = 0; i < added->len; i++)
        insertion_add_record(&work->fresh, added->pdata[i], NULL);
    for (guint i = 0; added->len > 0 && i < count; i++) {
        const Entry *entry = &g_array_index(work->workspace->entries, Entry, i);
        if (entry->part != DATA_JOBS && entry->part != DATA_SCRIPTS && entry->part < PART_TOTALS)
            g_hash_table_add(work->partitions,
                             g_strdup_printf("(" NUMERAL ", " NUMERAL ")", entry->part, entry->month));
    }
}

void rewrite_entries(House *house, Rewrite why, guint count, guint parts, const RecordBatch *added)
{
    Workspace *workspace = house->workspace;
    if (!workspace_settle(workspace))
        return;
    const Entry *entries = (Entry *)workspace->entries->data;
    g_autoptr(GHashTable) partitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gint64 revision = g_get_real_time();
    for (guint i = 0; i < count; i++)
        revision = MAX(revision, entries[i].revision + 1);
    Rewriting work = {house,
                      workspace,
                      workspace->database,
                      why,
                      {.revision = revision + 1},
                      {.revision = revision, .buries = TRUE},
                      .partitions = partitions};
    store_begin(workspace->store, STORE_READ);
    note_removals(&work);
    for (guint i = 0; i < count; i++) {
        if (entries[i].kind == KIND_STAY || entries[i].kind == KIND_SPOOLED)
            note_losses(&work, &entries[i], parts);
    }
    for (guint i = 0; i < count; i++)
        follow(&work, &entries[i]);
    if (added)
        add_records(&work, added, count);
    workspace_settle(workspace);
    reclaim_note(house, partitions);
    insertion_send(&work.fresh, &house->client);
    insertion_send(why == REWRITE_EXPIRED ? &work.buried : &work.notes, &house->client);
    insertion_send(why == REWRITE_EXPIRED ? &work.notes : &work.buried, &house->client);
    reclaim_note(house, partitions); /* another server may have merged them before the tombstones came */
}
