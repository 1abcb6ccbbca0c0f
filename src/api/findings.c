/* Failures and waste over many jobs. */
#include "store/findings.h"
#include "api/document.h"
#include "api/question.h"
#include "api/report.h"
#include "api/report_groups.h"
#include "insight/finding.h"
#include "store/facts.h"

typedef enum {
    RANK_FAILURES,
    RANK_WASTE,
    RANK_ALL,
} Ranking;

static const char *const ranking_names[] = {"failures", "waste", NULL};

enum {
    BY_SOFTWARE = 1 << 0,
    BY_NODE = 1 << 1,
    BY_CODE = 1 << 2,
};
static const char *const own_groups[] = {"software", "node", "code", NULL};

gboolean report_is_of_findings(const char *name)
{
    return name && g_strv_contains(ranking_names, name);
}

char *report_findings_fields(GHashTable *parameters)
{
    ReportQuestion question = {0};
    guint own = 0;
    report_read_groups(g_hash_table_lookup(parameters, "by"), own_groups, &question, &own, NULL);
    GString *fields = report_group_fields(&question);
    for (guint i = 0; own_groups[i]; i++) {
        if (own >> i & 1)
            g_string_append_printf(fields, "%s,", own_groups[i]);
    }
    gboolean of_waste = g_strcmp0(g_hash_table_lookup(parameters, "report"), "waste") == 0;
    g_string_append(fields, of_waste ? "jobs,wasteful_jobs,core_hours,wasted_core_hours,wasted_gpu_hours"
                                     : "jobs,failed_jobs,core_hours,failed_core_hours");
    if (!(own & BY_CODE))
        g_string_append(fields, of_waste ? ",top_waste" : ",top_failure");
    return g_string_free(fields, FALSE);
}

static gboolean is_waste(gint64 code)
{
    return code >= 0 && code < CODE_COUNT && finding_code_kind((FindingCode)code) == FINDING_WASTE;
}

/* Every job in the row of a kind of waste has that, also where another comes first. */
static gint64 wasteful_jobs(const FindingsRow *row)
{
    return is_waste(row->code) ? row->jobs : row->wasteful_jobs;
}

static void put_commonest(json_t *object, const char *name, const FindingsRow *row, FindingKind kind)
{
    gint64 best = UNKNOWN;
    for (FindingCode code = 0; code < CODE_COUNT; code++) {
        if (finding_code_kind(code) == kind &&
            row->leading[code] > (best == UNKNOWN ? 0 : row->leading[best]))
            best = code;
    }
    document_put_choice(object, name, best, finding_code_names);
}

static void put_figures(json_t *object, const FindingsRow *row)
{
    json_put_number(object, "jobs", row->jobs);
    json_put_number(object, "failed_jobs", row->failed_jobs);
    json_put_number(object, "wasteful_jobs", wasteful_jobs(row));
    report_put_hours(object, "core_hours", row->jobs ? row->core_ms : 0);
    report_put_hours(object, "failed_core_hours", row->failed_jobs ? row->failed_core_ms : 0);
    report_put_hours(object, "wasted_core_hours", row->wasted.core_ms);
    report_put_hours(object, "wasted_gpu_hours", row->wasted.gpu_ms);
    if (row->code != UNKNOWN)
        return;
    put_commonest(object, "top_failure", row, FINDING_FAILURE);
    put_commonest(object, "top_waste", row, FINDING_WASTE);
}

static void put_row(json_t *object, const FindingsQuestion *question, const FindingsRow *row)
{
    report_put_group(object, &question->jobs, row->period_us, &row->cohort);
    if (question->jobs.labeller)
        json_put_text(object, "software", row->label);
    if (question->by_node)
        json_put_text(object, "node", row->node);
    if (question->by_code) {
        json_put_text(object, "code", finding_code_names[row->code]);
        json_put_text(object, "kind", finding_kind_names[finding_code_kind((FindingCode)row->code)]);
    }
    put_figures(object, row);
}

static int by_figures(const FindingsRow *a, const FindingsRow *b, Ranking ranking)
{
    if (ranking == RANK_FAILURES)
        return FIRST_DIFFERENCE(compare_numbers(b->failed_jobs, a->failed_jobs),
                                compare_numbers(b->failed_core_ms, a->failed_core_ms));
    if (ranking == RANK_WASTE)
        return FIRST_DIFFERENCE(compare_numbers(b->wasted.core_ms, a->wasted.core_ms),
                                compare_numbers(b->wasted.gpu_ms, a->wasted.gpu_ms),
                                compare_numbers(wasteful_jobs(b), wasteful_jobs(a)));
    return FIRST_DIFFERENCE(compare_numbers(b->core_ms, a->core_ms), compare_numbers(b->jobs, a->jobs));
}

static int by_rank(const void *first, const void *second, void *ranking)
{
    const FindingsRow *a = *(FindingsRow *const *)first, *b = *(FindingsRow *const *)second;
    const Cohort *x = &a->cohort, *y = &b->cohort;
    return FIRST_DIFFERENCE(compare_numbers(a->period_us, b->period_us), by_figures(a, b, *(gint64 *)ranking),
                            g_strcmp0(x->cluster, y->cluster), g_strcmp0(x->account, y->account),
                            g_strcmp0(x->user, y->user), compare_numbers(x->uid, y->uid),
                            g_strcmp0(x->partition, y->partition), compare_numbers(x->size, y->size),
                            g_strcmp0(a->label, b->label), g_strcmp0(a->node, b->node),
                            compare_numbers(a->code, b->code));
}

/* A later release may have written codes that this one does not know. */
static gboolean is_listed(const FindingsRow *row, Ranking ranking)
{
    return row->code < CODE_COUNT && (ranking != RANK_FAILURES || row->failed_jobs > 0) &&
           (ranking != RANK_WASTE || wasteful_jobs(row) > 0);
}

static void put_rows(json_t *rows, const FindingsQuestion *question, const FindingsReport *report,
                     gint64 ranking, gint64 limit)
{
    g_ptr_array_sort_with_data(report->rows, by_rank, &ranking);
    gint64 period_us = UNKNOWN, rank = 0;
    for (guint i = 0; i < report->rows->len; i++) {
        const FindingsRow *row = report->rows->pdata[i];
        rank = row->period_us == period_us ? rank : 0;
        period_us = row->period_us;
        if (is_listed(row, ranking) && (rank++ < limit || limit == 0))
            put_row(json_add_object(rows), question, row);
    }
}

static json_t *answer(const Request *request, GError **error)
{
    FindingsQuestion question = {.most_rows = request->most_rows};
    gint64 ranking = RANK_ALL, limit = 0;
    guint own = 0;
    if (!request_word(request, "report", ranking_names, &ranking, error) ||
        !request_count(request, "limit", &limit, error) ||
        !report_read_jobs(request, &question.jobs, error) ||
        !report_read_groups(request_text(request, "by"), own_groups, &question.jobs, &own, error))
        return NULL;
    Namer namer = namer_of(NAMER_SOFTWARE, request->rules, NULL);
    question.jobs.labeller = own & BY_SOFTWARE ? &namer.labeller : NULL;
    question.by_node = (own & BY_NODE) != 0;
    question.by_code = (own & BY_CODE) != 0;
    g_autoptr(FindingsReport) report =
        store_report_findings(request->store, request->viewer, &question, error);
    if (!report)
        return NULL;
    json_t *document = json_object();
    put_figures(json_put_object(document, "total"), &report->total);
    put_rows(json_put_array(document, "rows"), &question, report, ranking, limit);
    json_put_number(document, "unassessed_jobs", report->waiting);
    return document;
}

static const char *const parameters[] = {"report",  "since",     "until", "by",    "cluster",
                                         "account", "partition", "user",  "limit", NULL};

const Question question_findings = {"findings", parameters, answer, RULES_ALWAYS};
