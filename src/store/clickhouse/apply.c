/* Applies a batch: one insert of entries, and then the rows of the jobs that it touched. */
#include "store/binding.h"
#include "store/clickhouse/private.h"
#include "store/facts.h"
#include "store/sqlite/stays.h"

typedef struct {
    guint parts;
    RecordBatch *samples; /* borrowed */
} Arrival;

static void arrival_free(void *arrival)
{
    g_ptr_array_unref(((Arrival *)arrival)->samples);
    g_free(arrival);
}

static gboolean names_job(const Record *record)
{
    return record->cluster && record->job;
}

static gboolean of_same_job(const Record *a, const Record *b)
{
    return g_strcmp0(a->job, b->job) == 0 && g_strcmp0(a->cluster, b->cluster) == 0;
}

static GPtrArray *list_ids(const RecordBatch *batch)
{
    GPtrArray *ids = ids_new();
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        if (names_job(record) && (i == 0 || !of_same_job(record, batch->pdata[i - 1])))
            g_ptr_array_add(ids, id_of_job(record->cluster, record->job));
    }
    ids_sort_unique(ids);
    return ids;
}

/* The ids of a batch, which it borrows. */
typedef struct {
    GPtrArray *unseen;  /* ClickHouse has no core of them */
    GPtrArray *removed; /* of the others, those with a job that was taken out */
} Survey;

static void survey_clear(Survey *survey)
{
    g_ptr_array_unref(survey->unseen);
    g_ptr_array_unref(survey->removed);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Survey, survey_clear)

static Survey survey_ids(Client *client, const GPtrArray *ids)
{
    Survey survey = {g_ptr_array_new(), g_ptr_array_new()};
    if (ids->len == 0)
        return survey;
    g_autofree char *cores = entries_of(ids, PARTS_CORE);
    g_auto(Answer) answer =
        client_ask(client, "SELECT id, max(part) FROM @records WHERE %s GROUP BY id", cores);
    g_autoptr(GHashTable) parts = g_hash_table_new(g_str_hash, g_str_equal);
    while (answer_next(&answer)) {
        const char *id = answer_text(&answer);
        g_hash_table_insert(parts, (char *)id, GINT_TO_POINTER(answer_number(&answer)));
    }
    for (guint i = 0; i < ids->len; i++) {
        void *part;
        if (!g_hash_table_lookup_extended(parts, ids->pdata[i], NULL, &part))
            g_ptr_array_add(survey.unseen, ids->pdata[i]);
        else if (GPOINTER_TO_INT(part) == PART_REMOVALS)
            g_ptr_array_add(survey.removed, ids->pdata[i]);
    }
    return survey;
}

/* Borrows the records that are not of a job that was taken out. */
static RecordBatch *sift(Workspace *workspace, const RecordBatch *batch, const GPtrArray *ids)
{
    workspace_empty(workspace);
    workspace_load(workspace, ids, PART(PART_REMOVALS));
    RecordBatch *left = g_ptr_array_sized_new(batch->len);
    for (guint i = 0; i < batch->len; i++) {
        Record *record = batch->pdata[i];
        g_autofree char *id =
            workspace->entries->len > 0 && names_job(record) ? id_of_job(record->cluster, record->job) : NULL;
        if (!id || !subject_removal(workspace_subject(workspace, id), fact_anchor(record)))
            g_ptr_array_add(left, record);
    }
    return left;
}

static int compare_series(const SampleRecord *a, const SampleRecord *b)
{
    return FIRST_DIFFERENCE(compare_numbers(chunk_hour(a->head.time_us), chunk_hour(b->head.time_us)),
                            compare_numbers(a->source, b->source), compare_numbers(a->task, b->task),
                            g_strcmp0(a->step, b->step), g_strcmp0(a->subject, b->subject));
}

static int by_series_and_time(const void *first, const void *second)
{
    const SampleRecord *a = *(void *const *)first, *b = *(void *const *)second;
    return FIRST_DIFFERENCE(compare_series(a, b), compare_numbers(a->head.time_us, b->head.time_us));
}

/* Packs the samples from `first` on that are of one series and hour, and have different times. Returns how
 * many. */
static guint add_piece(GString *pieces, Entry *block, const RecordBatch *samples, guint first)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    const SampleRecord *head = samples->pdata[first];
    SampleRow row = {UNKNOWN};
    for (guint i = first; i < samples->len && rows->len < 4096; i++) {
        const SampleRecord *sample = samples->pdata[i];
        if (compare_series(head, sample) != 0 || sample->head.time_us == row.time_us)
            break;
        row.time_us = sample->head.time_us;
        memcpy(row.values, sample->values, sizeof row.values);
        g_array_append_val(rows, row);
    }
    Series series = {
        NULL,     UNKNOWN, head->step, head->task, head->source, head->subject, (SampleRow *)rows->data,
        rows->len};
    piece_append(pieces, &series);
    block->first_us = MIN(block->first_us, head->head.time_us);
    block->last_us = MAX(block->last_us, row.time_us);
    if (series_kind(&series) == SERIES_JOB)
        block->job_us = MAX(block->job_us, row.time_us);
    return rows->len;
}

static void add_stay(Insertion *insertion, const Record *head, Arrival *arrival)
{
    g_autofree char *id = id_of_job(head->cluster, head->job);
    g_autoptr(GString) pieces = g_string_new(NULL);
    Entry block = {id, DATA_FULL_SAMPLES, .node = head->node, head->first_seen_us, G_MAXINT64, UNKNOWN};
    g_ptr_array_sort(arrival->samples, by_series_and_time);
    for (guint first = 0; first < arrival->samples->len;)
        first += add_piece(pieces, &block, arrival->samples, first);
    if (pieces->len > 0)
        insertion_add_samples(insertion, block, pieces);

    /* Each host has its own note, since their clocks differ. */
    g_autoptr(GString) parts = g_string_new(NULL);
    pack_number(parts, arrival->parts);
    g_autoptr(GString) key =
        g_string_append(g_string_new_len(parts->str, (gssize)parts->len), g_get_host_name());
    insertion_add_note(
        insertion,
        (Entry){id, .kind = KIND_STAY, .node = head->node, head->first_seen_us, .time_us = g_get_real_time()},
        key, parts);
}

static void note_arrival(GHashTable *stays, Record *record)
{
    Arrival *arrival = g_hash_table_lookup(stays, record);
    if (!arrival) {
        arrival = g_new(Arrival, 1);
        *arrival = (Arrival){0, g_ptr_array_new()};
        g_hash_table_insert(stays, record, arrival);
    }
    arrival->parts |= PART(part_of_kind(record->kind)) & (PART(DATA_LINKS) - 1);
    if (record->kind == RECORD_SAMPLE)
        g_ptr_array_add(arrival->samples, record);
}

/* Returns how many records lacked part of their key. */
static guint add_records(Insertion *insertion, const RecordBatch *batch)
{
    guint keyless = 0;
    g_autoptr(GHashTable) stays = g_hash_table_new_full(stay_hash, stay_equal, NULL, arrival_free);
    for (guint i = 0; i < batch->len; i++) {
        Record *record = batch->pdata[i];
        gboolean placed = fact_has_key(record);
        keyless += !placed && record->kind != RECORD_FOREIGN;
        if (placed && fact_belongs_to_stay(record))
            note_arrival(stays, record);
        if (!placed || record->kind != RECORD_SAMPLE)
            insertion_add_record(insertion, record, NULL);
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, stays);
    for (void *head, *arrival; g_hash_table_iter_next(&iterator, &head, &arrival);)
        add_stay(insertion, head, arrival);
    return keyless;
}

/* A mount's trouble may explain the end of a job that was assessed already. */
static void nudge_troubled(House *house, const RecordBatch *batch, Insertion *insertion, GPtrArray *ids)
{
    g_autoptr(GPtrArray) nodes = ids_new();
    gint64 since_us = G_MAXINT64, until_us = UNKNOWN;
    for (guint i = 0; i < batch->len; i++) {
        const MountHealthRecord *span = batch->pdata[i];
        if (span->head.kind != RECORD_MOUNT_HEALTH || span->state <= HEALTH_OK || !fact_has_key(span))
            continue;
        g_ptr_array_add(nodes, g_strdup(span->head.node));
        since_us = MIN(since_us, span->since_us);
        until_us = MAX(until_us, time_bounded(span->head.time_us) + 2 * MOUNT_HEALTH_REFRESH_US);
    }
    if (nodes->len == 0)
        return;
    ids_sort_unique(nodes);
    g_autofree char *troubled = sql_texts(nodes);
    g_auto(Answer) answer =
        client_ask(&house->client,
                   "SELECT DISTINCT id, queued_us FROM @jobs WHERE left_month BETWEEN " NUMERAL
                   " AND " NUMERAL " AND left_us BETWEEN " NUMERAL " AND " NUMERAL
                   " AND status = 1 AND state != %d AND arrayExists(each -> each IN %s, nodes)",
                   month_of(since_us), month_of(until_us), since_us, until_us, JOB_COMPLETED, troubled);
    while (answer_next(&answer)) {
        const char *id = answer_text(&answer);
        insertion_add_nudge(insertion, id, answer_number(&answer));
        g_ptr_array_add(ids, g_strdup(id));
    }
}

/* The rows of new ids follow from what was sent, which it takes over. That costs a round of requests, so a
 * few among many known ids are read back with those. Takes the ids that it has done out of `ids`. */
static void derive_unseen(House *house, Answer sent, const GPtrArray *unseen, const Assessor *assessor,
                          GPtrArray *ids)
{
    if (2 * unseen->len <= ids->len) {
        answer_clear(&sent);
        return;
    }
    workspace_empty(house->workspace);
    if (assessor) {
        jobs_assess_sent(house, sent, unseen, assessor);
    } else {
        workspace_load_sent(house->workspace, sent, unseen, PARTS_DERIVED);
        jobs_reconcile_loaded(house, unseen);
    }
    for (guint i = ids->len, left = unseen->len; left > 0;) {
        if (ids->pdata[--i] == unseen->pdata[left - 1]) {
            g_ptr_array_remove_index_fast(ids, i);
            left--;
        }
    }
}

gboolean clickhouse_apply_past(Store *store, const RecordBatch *batch, const Assessor *assessor,
                               GError **error)
{
    House *house = house_begin(store);
    if (house->access == STORE_READ)
        client_fail(&house->client, ERROR_FAILED, "the store was opened only to be read");
    g_autoptr(GPtrArray) ids = list_ids(batch);
    g_auto(Survey) survey = survey_ids(&house->client, ids);
    g_autoptr(RecordBatch) left = sift(house->workspace, batch, survey.removed);
    g_auto(Insertion) insertion = {0};
    guint keyless = add_records(&insertion, left);
    nudge_troubled(house, left, &insertion, ids);
    derive_unseen(house, insertion_send_and_keep(&insertion, &house->client), survey.unseen, assessor, ids);
    ids_sort_unique(ids);
    jobs_reconcile(house, ids);
    if (!client_end(&house->client, error))
        return FALSE;
    apply_log_strays(&house->strays, batch->len - left->len, keyless, house->client.database);
    return TRUE;
}

gboolean clickhouse_apply(Store *store, const RecordBatch *batch, GError **error)
{
    return clickhouse_apply_past(store, batch, NULL, error);
}
