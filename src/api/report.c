#include "api/report.h"

#include "api/document.h"
#include "api/namers.h"
#include "api/question.h"
#include "api/report_groups.h"
#include "base/error.h"
#include "base/list.h"

#define FLAG_FIELD "user_compiled"
#define UNUSED_MODULES "unused-modules"

typedef struct {
    const char *name;
    NamerKind namer;
    const char *fields[4]; /* for the items of a label */
} ReportKind;

static const ReportKind kinds[] = {
    {"software", NAMER_SOFTWARE, {"software"}},
    {"versions", NAMER_VERSIONS, {"software", "version", FLAG_FIELD}},
    {"modules", NAMER_MODULES, {"module"}},
    {"libraries", NAMER_LIBRARIES, {"library"}},
    {"packages", NAMER_PACKAGES, {"language", "name", "version"}},
    {"compilers", NAMER_COMPILERS, {"software", "version", "compiler"}},
    {"user-compiled", NAMER_USER_COMPILED, {"software", "version", "path"}},
    {UNUSED_MODULES, NAMER_MODULES, {"module"}},
};

static const ReportKind *find_kind(const char *name, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_strcmp0(name, kinds[i].name) == 0)
            return &kinds[i];
        g_string_append_printf(choices, "%s%s", i ? ", " : "", kinds[i].name);
    }
    g_string_append(choices, ", storage, failures, waste"); /* which other questions answer */
    if (name)
        fail(error, ERROR_USAGE, "unknown report \"%s\" (choose from %s)", name, choices->str);
    else
        fail(error, ERROR_USAGE, "no report was named (choose from %s)", choices->str);
    return NULL;
}

char *report_fields(GHashTable *parameters)
{
    const ReportKind *kind = find_kind(g_hash_table_lookup(parameters, "report"), NULL);
    ReportQuestion question = {0};
    report_read_groups(g_hash_table_lookup(parameters, "by"), NULL, &question, NULL, NULL);
    if (!kind || g_str_equal(kind->name, UNUSED_MODULES))
        return g_strdup("module");
    GString *fields = report_group_fields(&question);
    for (const char *const *field = kind->fields; *field; field++)
        g_string_append_printf(fields, "%s,", *field);
    g_string_append(fields, kind->namer == NAMER_COMPILERS ? "links," : "");
    return g_string_free(g_string_append(fields, "jobs,users,cpu_hours,core_hours,last_used"), FALSE);
}

static void put_use(json_t *object, const ReportKind *kind, const ReportRow *row)
{
    const char *item = NULL;
    for (const char *const *field = kind->fields; *field && (item = list_next(row->label, item)); field++) {
        if (g_str_equal(*field, FLAG_FIELD))
            document_put_boolean(object, *field, *item != '\0');
        else
            json_put_text(object, *field, *item ? item : NULL);
    }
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

static Report *ask(const Request *request, NamerKind kind, ReportQuestion question, GError **error)
{
    Namer namer = namer_of(kind, request->rules, NULL);
    question.labeller = &namer.labeller;
    return store_report(request->store, request->viewer, &question, error);
}

static json_t *list_use(const Request *request, const ReportKind *kind, const ReportQuestion *question,
                        gint64 limit, GError **error)
{
    g_autoptr(Report) report = ask(request, kind->namer, *question, error);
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
        json_t *object = document_add_object(document);
        report_put_group(object, question, row->period_us, &row->cohort);
        put_use(object, kind, row);
    }
    return g_steal_pointer(&document);
}

static gboolean add_used_modules(const Request *request, NamerKind kind, const ReportQuestion *question,
                                 GHashTable *used, GError **error)
{
    g_autoptr(Report) report = ask(request, kind, *question, error);
    for (guint i = 0; report && i < report->rows->len; i++)
        g_hash_table_add(used, g_strdup(list_next(g_array_index(report->rows, ReportRow, i).label, NULL)));
    return report != NULL;
}

static gboolean check_unused(const Request *request, GError **error)
{
    if (request_text(request, "by"))
        return fail(error, ERROR_USAGE, UNUSED_MODULES " has nothing to group (leave out --by)");
    return *rules_modules(request->rules) ||
           fail(error, ERROR_FAILED,
                "the site's modules are not known (name Lmod's reverse map as lmod_reverse_map in the "
                "configuration's [software] section)");
}

static json_t *list_unused(const Request *request, const ReportQuestion *question, gint64 limit,
                           GError **error)
{
    g_autoptr(GHashTable) used = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (!check_unused(request, error) || !add_used_modules(request, NAMER_MODULES, question, used, error) ||
        !add_used_modules(request, NAMER_LIBRARY_MODULES, question, used, error))
        return NULL;
    json_t *document = json_array();
    for (const char *const *module = rules_modules(request->rules); *module; module++) {
        if (!g_hash_table_contains(used, *module) && (gint64)json_array_size(document) < limit)
            json_put_text(document_add_object(document), "module", *module);
    }
    return document;
}

static json_t *answer(const Request *request, GError **error)
{
    const ReportKind *kind = find_kind(request_text(request, "report"), error);
    ReportQuestion question;
    gint64 limit = 0;
    if (!kind || !report_read_jobs(request, &question, error) ||
        !report_read_groups(request_text(request, "by"), NULL, &question, NULL, error) ||
        !request_count(request, "limit", &limit, error))
        return NULL;
    limit = limit > 0 ? limit : G_MAXINT64;
    if (g_str_equal(kind->name, UNUSED_MODULES))
        return list_unused(request, &question, limit, error);
    return list_use(request, kind, &question, limit, error);
}

static const char *const parameters[] = {"report",  "since",     "until", "by",    "cluster",
                                         "account", "partition", "user",  "limit", NULL};

const Question question_report = {"report", parameters, answer, RULES_ALWAYS};
