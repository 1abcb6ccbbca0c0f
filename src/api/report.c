#include "api/report.h"

#include "api/document.h"
#include "api/question.h"
#include "api/report_groups.h"
#include "api/report_kinds.h"
#include "base/error.h"
#include "base/list.h"

static gboolean read_groups(const char *text, ReportQuestion *question, GError **error)
{
    guint by_nodes = 0;
    gboolean sound =
        report_read_groups(text, (const char *const[]){"nodes", NULL}, question, &by_nodes, error);
    question->by |= by_nodes ? BY_NODES : 0;
    return sound;
}

static gboolean is_listing(const ReportKind *kind)
{
    return g_str_equal(kind->name, SITE_MODULES) || g_str_equal(kind->name, UNUSED_MODULES);
}

char *report_fields(GHashTable *parameters)
{
    const ReportKind *kind = report_kind_find(g_hash_table_lookup(parameters, "report"), NULL);
    ReportQuestion question = {0};
    read_groups(g_hash_table_lookup(parameters, "by"), &question, NULL);
    if (!kind || is_listing(kind))
        return g_strdup("module");
    GString *fields = report_group_fields(&question);
    for (const char *const *field = kind->fields; *field; field++)
        g_string_append_printf(fields, "%s,", *field);
    g_string_append(fields, kind->namer == NAMER_COMPILERS ? "links," : "");
    return g_string_free(g_string_append(fields, "jobs,users,cpu_hours,core_hours,last_used"), FALSE);
}

static void put_use(json_t *object, const ReportKind *kind, const ReportRow *row)
{
    report_kind_put_label(kind, object, row->label);
    if (kind->namer == NAMER_COMPILERS)
        json_put_number(object, "links", row->links);
    json_put_number(object, "jobs", row->jobs);
    json_put_number(object, "users", row->users);
    report_put_hours(object, "cpu_hours", row->cpu_ms);
    report_put_hours(object, "core_hours", row->core_ms);
    document_put_time(object, "last_used", row->last_us, CLOCK_SECONDS);
}

static gboolean same_group(const ReportRow *a, const ReportRow *b)
{
    return a->period_us == b->period_us && cohort_equal(&a->cohort, &b->cohort);
}

static Report *ask(const Request *request, const Labeller *labeller, ReportQuestion question, GError **error)
{
    question.labeller = labeller;
    return store_report(request->store, request->viewer, &question, error);
}

static json_t *list_use(const Request *request, const ReportKind *kind, const ReportQuestion *question,
                        gint64 limit, GError **error)
{
    g_autoptr(Picker) picker = picker_new(kind, request->rules, request_text(request, "where"), error);
    g_autoptr(Report) report = picker ? ask(request, picker_labeller(picker), *question, error) : NULL;
    if (!report)
        return NULL;
    g_autoptr(json_t) document = json_array();
    gint64 rank = 0;
    for (guint i = 0; i < report->rows->len; i++) {
        const ReportRow *row = &g_array_index(report->rows, ReportRow, i);
        rank = i > 0 && same_group(row, row - 1) ? rank + 1 : 0;
        if (rank >= limit)
            continue;
        if (!request_check_rows(request, (gint64)json_array_size(document) + 1, error))
            return NULL;
        json_t *object = json_add_object(document);
        report_put_group(object, question, row->period_us, &row->cohort);
        put_use(object, kind, row);
    }
    return g_steal_pointer(&document);
}

static gboolean add_used_modules(const Request *request, NamerKind kind, const ReportQuestion *question,
                                 GHashTable *used, GError **error)
{
    Namer namer = namer_of(kind, request->rules, NULL);
    g_autoptr(Report) report = ask(request, &namer.labeller, *question, error);
    for (guint i = 0; report && i < report->rows->len; i++)
        g_hash_table_add(used, g_strdup(list_next(g_array_index(report->rows, ReportRow, i).label, NULL)));
    return report != NULL;
}

static gboolean check_listing(const Request *request, const ReportKind *kind, GError **error)
{
    if (request_text(request, "by"))
        return fail(error, ERROR_USAGE, "%s has nothing to group (leave out --by)", kind->name);
    return !request_text(request, "where") ||
           fail(error, ERROR_USAGE, "%s has nothing to choose from (leave out --where)", kind->name);
}

static gboolean find_used(const Request *request, const ReportQuestion *question, GHashTable *used,
                          GError **error)
{
    if (!*rules_modules(request->rules))
        return fail(error, ERROR_FAILED,
                    "the site's modules are not known (name Lmod's reverse map as lmod_reverse_map in the "
                    "configuration's [software] section)");
    return add_used_modules(request, NAMER_MODULES, question, used, error) &&
           add_used_modules(request, NAMER_LIBRARY_MODULES, question, used, error);
}

static json_t *list_modules(const Request *request, const ReportKind *kind, const ReportQuestion *question,
                            gint64 limit, GError **error)
{
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!check_listing(request, kind, error) ||
        (g_str_equal(kind->name, UNUSED_MODULES) && !find_used(request, question, used, error)))
        return NULL;
    json_t *document = json_array();
    for (const char *const *module = rules_modules(request->rules); *module; module++) {
        if (!g_hash_table_contains(used, *module) && (gint64)json_array_size(document) < limit)
            json_put_text(json_add_object(document), "module", *module);
    }
    return document;
}

static json_t *answer(const Request *request, GError **error)
{
    const ReportKind *kind = report_kind_find(request_text(request, "report"), error);
    ReportQuestion question;
    gint64 limit = 0;
    if (!kind || !report_read_jobs(request, &question, error) ||
        !read_groups(request_text(request, "by"), &question, error) ||
        !request_count(request, "limit", &limit, error))
        return NULL;
    limit = limit > 0 ? limit : G_MAXINT64;
    if (is_listing(kind))
        return list_modules(request, kind, &question, limit, error);
    return list_use(request, kind, &question, limit, error);
}

static const char *const parameters[] = {"report",    "since", "until", "by",    "cluster", "account",
                                         "partition", "user",  "limit", "where", NULL};

const Question question_report = {"report", parameters, answer, RULES_ALWAYS};
