/* Attempts in the scratch store, and their assessments. */
#include "store/clickhouse/workspace.h"
#include "store/sqlite/rollups.h"

GArray *workspace_attempts(Workspace *workspace, const char *id)
{
    const Subject *subject = workspace_subject(workspace, id);
    GArray *attempts = g_array_new(FALSE, FALSE, sizeof(Attempted));
    sqlite3_stmt *query =
        database_query(workspace->database,
                       "SELECT id, queued_us, left_us FROM jobs INDEXED BY jobs_by_id WHERE cluster = ? AND "
                       "job = ? ORDER BY queued_us, generation, attempt",
                       VALUES(TEXT(subject->cluster), TEXT(subject->job)));
    for (Attempted last = {.queued_us = UNKNOWN}; database_next(workspace->database, query);) {
        gint64 queued_us = column_number(query, 1);
        last = (Attempted){column_number(query, 0), queued_us,
                           queued_us == last.queued_us ? last.slot + 1 : 0, column_number(query, 2)};
        g_array_append_val(attempts, last);
    }
    return attempts;
}

gint64 attempt_evidence(Workspace *workspace, const char *id, const Attempted *attempt,
                        const JobStateRecord *state)
{
    guint64 batches = workspace_subject(workspace, id)->nudges;
    sqlite3_stmt *query = database_query(workspace->database,
                                         "SELECT node, first_seen_us FROM stays WHERE bound_to = ?1 UNION "
                                         "ALL SELECT NULL, s.time_us FROM jobs j JOIN submissions s"
                                         " ON s.id = j.submission AND s.job = j.job WHERE j.id = ?1",
                                         VALUES(NUMBER(attempt->row)));
    while (database_next(workspace->database, query))
        batches +=
            1 + workspace_holding(workspace, id, column_text(query, 0), column_number(query, 1))->evidence;
    g_autoptr(GString) all = g_string_sized_new(511);
    pack_record(all, state);
    pack_number(all, (gint64)batches);
    return packed_digest(all);
}

void assessed_clear(Assessed *assessed)
{
    g_free(assessed->node);
    g_free(assessed->path);
    g_free(assessed->system_package);
    g_free(assessed->system_version);
    g_bytes_unref(assessed->wastes);
}

static char *assessment_key(const char *id, gint64 queued_us, gint64 slot)
{
    return g_strdup_printf(NUMERAL " " NUMERAL " %s", queued_us, slot, id);
}

/* Its body starts with the slot. */
void workspace_note_assessment(Workspace *workspace, const Entry *entry)
{
    Entry *kept = g_new(Entry, 1);
    *kept = *entry;
    char *key = assessment_key(entry->id, entry->anchor_us, unpack_number(&kept->body));
    const Entry *replaced = g_hash_table_lookup(workspace->assessments, key);
    if (replaced)
        *digests_find(workspace->digests, entry->id) -= entry_digest(replaced);
    g_hash_table_insert(workspace->assessments, key, kept);
}

static const Entry *find_assessment(Workspace *workspace, const char *id, const Attempted *attempt)
{
    g_autofree char *key = assessment_key(id, attempt->queued_us, attempt->slot);
    return g_hash_table_lookup(workspace->assessments, key);
}

Assessed attempt_assessed(Workspace *workspace, const char *id, const Attempted *attempt)
{
    const Entry *entry = find_assessment(workspace, id, attempt);
    ByteReader body = entry ? entry->body : (ByteReader){0};
    if (unpack_number(&(ByteReader){body.next, body.left}) != attempt->left_us)
        body.left = 0;
    Assessed assessed;
    gint64 *const numbers[] = {&assessed.left_us,        &assessed.evidence,     &assessed.fingerprint,
                               &assessed.codes,          &assessed.failure,      &assessed.waste,
                               &assessed.wasted.core_ms, &assessed.wasted.gpu_ms};
    char **const texts[] = {&assessed.node, &assessed.path, &assessed.system_package,
                            &assessed.system_version};
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        *numbers[i] = unpack_number(&body);
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = unpack_text(&body);
    assessed.wastes = unpack_bytes(&body);
    return assessed;
}

void attempt_save_assessment(Workspace *workspace, const char *id, const Attempted *attempt, gint64 evidence,
                             Insertion *insertion)
{
    sqlite3_stmt *query = database_query(
        workspace->database,
        "SELECT time_us, ?2, fingerprint, codes, failure, waste, wasted_core_ms, wasted_gpu_ms, node, path, "
        "system_package,"
        " system_version, wastes FROM assessments a LEFT JOIN programs p ON p.id = a.program WHERE job = ?1",
        VALUES(NUMBER(attempt->row), NUMBER(evidence)));
    if (!database_next(workspace->database, query))
        return;
    g_autoptr(GString) key = g_string_new(NULL);
    pack_number(key, attempt->slot);
    g_autoptr(GString) body = g_string_new_len(key->str, (gssize)key->len);
    int column = 0;
    while (column < 8)
        pack_number(body, column_number(query, column++));
    while (column < 12)
        pack_text(body, column_text(query, column++));
    g_autoptr(GBytes) wastes = column_bytes(query, column);
    pack_bytes(body, wastes);
    const Entry *held = find_assessment(workspace, id, attempt);
    gint64 time_us = MAX(g_get_real_time(), held ? held->time_us + 1 : 0);
    insertion_add_note(
        insertion, (Entry){id, .kind = KIND_ASSESSMENT, .anchor_us = attempt->queued_us, .time_us = time_us},
        key, body);
}

static void fill_assessment(Workspace *workspace, const char *id, const Attempted *attempt)
{
    g_auto(Assessed) found = attempt_assessed(workspace, id, attempt);
    if (found.left_us == UNKNOWN)
        return;
    UsesRecord program = {.path = found.path, found.system_package, found.system_version};
    database_run(workspace->database,
                 "INSERT OR REPLACE INTO assessments (job, time_us, codes, failure, waste, wasted_core_ms, "
                 "wasted_gpu_ms, node, program, wastes)"
                 " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                 VALUES(NUMBER(attempt->row), NUMBER(found.left_us), NUMBER(found.codes),
                        NUMBER(found.failure), NUMBER(found.waste), NUMBER(found.wasted.core_ms),
                        NUMBER(found.wasted.gpu_ms), TEXT(found.node),
                        NUMBER(found.path ? programs_put(workspace->database, &program) : UNKNOWN),
                        BYTES(found.wastes)));
}

void workspace_fill_assessments(Workspace *workspace, const GPtrArray *ids)
{
    store_begin(workspace->store, STORE_WRITE);
    for (guint i = 0; i < ids->len; i++) {
        g_autoptr(GArray) attempts = workspace_attempts(workspace, ids->pdata[i]);
        for (guint j = 0; j < attempts->len; j++)
            fill_assessment(workspace, ids->pdata[i], &g_array_index(attempts, Attempted, j));
    }
    workspace_settle(workspace);
}
