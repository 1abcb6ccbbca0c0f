#include "store/findings_tally.h"

#include "base/clock.h"
#include "store/shares.h"

struct FindingsTally {
    const FindingsQuestion *question;
    FindingsReport *report;
    GHashTable *rows; /* the report's, as a set */
    FindingsRow key;
    FindingsRow *last; /* an array's jobs come together */
};

GBytes *wastes_pack(const Assessment *assessment)
{
    if (assessment->wasted.core_ms <= 0 && assessment->wasted.gpu_ms <= 0)
        return NULL;
    GString *packed = g_string_new(NULL);
    for (int code = 0; code < MOST_CODES; code++) {
        if (!(assessment->codes >> code & 1))
            continue;
        varint_append(packed, MAX(assessment->wasted_by[code].core_ms, 0));
        varint_append(packed, MAX(assessment->wasted_by[code].gpu_ms, 0));
    }
    return g_string_free_to_bytes(packed);
}

static Waste waste_read(ByteReader *reader)
{
    gint64 core_ms = reader->left ? (gint64)(byte_reader_varint(reader) & G_MAXINT64) : 0;
    return (Waste){core_ms, reader->left ? (gint64)(byte_reader_varint(reader) & G_MAXINT64) : 0};
}

static guint text_hash(const char *text)
{
    return text ? g_str_hash(text) : 0;
}

static guint row_hash(const void *pointer)
{
    const FindingsRow *row = pointer;
    const Cohort *cohort = &row->cohort;
    const guint parts[] = {(guint)(row->period_us / DAY_US),
                           (guint)row->code,
                           (guint)cohort->uid,
                           (guint)cohort->size,
                           text_hash(cohort->cluster),
                           text_hash(cohort->user),
                           text_hash(cohort->account),
                           text_hash(cohort->partition),
                           text_hash(row->label),
                           text_hash(row->node)};
    guint hash = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 1000003 + parts[i];
    return hash;
}

static gboolean row_equal(const void *first, const void *second)
{
    const FindingsRow *a = first, *b = second;
    return a->period_us == b->period_us && a->code == b->code && cohort_equal(&a->cohort, &b->cohort) &&
           g_strcmp0(a->label, b->label) == 0 && g_strcmp0(a->node, b->node) == 0;
}

static FindingsRow row_new(void)
{
    return (FindingsRow){UNKNOWN, COHORT_ANY, .code = UNKNOWN, .core_ms = UNKNOWN, .failed_core_ms = UNKNOWN};
}

FindingsTally *findings_tally_new(const FindingsQuestion *question)
{
    FindingsReport *report = g_new(FindingsReport, 1);
    *report =
        (FindingsReport){row_new(), g_ptr_array_new_with_free_func(g_free), 0, g_string_chunk_new(4096)};
    FindingsTally *tally = g_new(FindingsTally, 1);
    *tally = (FindingsTally){question, report, g_hash_table_new(row_hash, row_equal), row_new()};
    return tally;
}

void findings_report_free(FindingsReport *report)
{
    g_ptr_array_unref(report->rows);
    g_string_chunk_free(report->texts);
    g_free(report);
}

void findings_tally_free(FindingsTally *tally)
{
    g_clear_pointer(&tally->report, findings_report_free);
    g_hash_table_unref(tally->rows);
    g_free(tally);
}

static FindingsRow *add_row(FindingsTally *tally)
{
    FindingsRow *row = g_new(FindingsRow, 1);
    *row = tally->key;
    const char **texts[] = {&row->cohort.cluster,   &row->cohort.user, &row->cohort.account,
                            &row->cohort.partition, &row->label,       &row->node};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = *texts[i] ? g_string_chunk_insert_const(tally->report->texts, *texts[i]) : NULL;
    g_ptr_array_add(tally->report->rows, row);
    g_hash_table_add(tally->rows, row);
    return row;
}

static FindingsRow *find_row(FindingsTally *tally, gint64 code)
{
    tally->key.code = code;
    if (!tally->last || !row_equal(tally->last, &tally->key))
        tally->last = g_hash_table_lookup(tally->rows, &tally->key);
    if (!tally->last)
        tally->last = add_row(tally);
    return tally->last;
}

static void set_key(FindingsTally *tally, const AssessedJob *job)
{
    const FindingsQuestion *question = tally->question;
    Grouping by = question->jobs.by;
    tally->key.period_us = period_start(question->jobs.period, job->time_us);
    tally->key.cohort = (Cohort){by & BY_CLUSTER ? job->cohort.cluster : NULL,
                                 by & BY_USER ? job->cohort.uid : UNKNOWN,
                                 by & BY_USER ? job->cohort.user : NULL,
                                 by & BY_ACCOUNT ? job->cohort.account : NULL,
                                 by & BY_PARTITION ? job->cohort.partition : NULL,
                                 by & BY_SIZE ? job->cohort.size : UNKNOWN,
                                 UNKNOWN};
    tally->key.label = job->label;
    tally->key.node = question->by_node ? job->node : NULL;
}

static gboolean leads(FindingsRow *row, gint64 code, gint64 jobs)
{
    if (code < 0 || code >= MOST_CODES || (row->code != UNKNOWN && row->code != code))
        return FALSE;
    row->leading[code] += jobs;
    return TRUE;
}

static void count(FindingsRow *row, const AssessedJob *job, Waste wasted)
{
    gint64 jobs = 1 + job->others;
    row->jobs += jobs;
    row->core_ms = known_sum(row->core_ms, job->core_ms);
    if (leads(row, job->failure, jobs)) {
        row->failed_jobs += jobs;
        row->failed_core_ms = known_sum(row->failed_core_ms, job->core_ms);
    }
    row->wasteful_jobs += leads(row, job->waste, jobs) * jobs;
    row->wasted.core_ms = known_sum(row->wasted.core_ms, wasted.core_ms);
    row->wasted.gpu_ms = known_sum(row->wasted.gpu_ms, wasted.gpu_ms);
}

gboolean findings_tally_add(FindingsTally *tally, const AssessedJob *job)
{
    count(&tally->report->total, job, job->wasted);
    set_key(tally, job);
    if (!tally->question->by_code)
        count(find_row(tally, UNKNOWN), job, job->wasted);
    ByteReader wastes = job->wasted_by;
    for (guint64 codes = tally->question->by_code ? job->codes : 0; codes; codes &= codes - 1)
        count(find_row(tally, __builtin_ctzll(codes)), job, waste_read(&wastes));
    return !tally->question->most_rows || tally->report->rows->len <= tally->question->most_rows;
}

FindingsReport *findings_tally_finish(FindingsTally *tally)
{
    return g_steal_pointer(&tally->report);
}
