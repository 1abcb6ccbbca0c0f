#include "api/report.h"

#include <math.h>

#include "api/document.h"
#include "api/namers.h"
#include "api/question.h"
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

/* The words of --by, in the order of their fields. */
static const struct {
    const char *word;
    Period period;
    Grouping by;
    const char *fields;
} groupings[] = {
    {"day", PERIOD_DAY, 0, "period"},
    {"week", PERIOD_WEEK, 0, "period"},
    {"month", PERIOD_MONTH, 0, "period"},
    {"cluster", PERIOD_WHOLE, BY_CLUSTER, "cluster"},
    {"account", PERIOD_WHOLE, BY_ACCOUNT, "account"},
    {"user", PERIOD_WHOLE, BY_USER, "user,uid"},
    {"partition", PERIOD_WHOLE, BY_PARTITION, "partition"},
    {"size", PERIOD_WHOLE, BY_SIZE, "size"},
};

static const ReportKind *find_kind(const char *name, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_strcmp0(name, kinds[i].name) == 0)
            return &kinds[i];
        g_string_append_printf(choices, "%s%s", i ? ", " : "", kinds[i].name);
    }
    g_string_append(choices, ", storage"); /* which is a question of its own */
    if (name)
        fail(error, ERROR_USAGE, "unknown report \"%s\" (choose from %s)", name, choices->str);
    else
        fail(error, ERROR_USAGE, "no report was named (choose from %s)", choices->str);
    return NULL;
}

static gboolean add_grouping(const char *word, ReportQuestion *question, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(groupings); i++) {
        if (g_ascii_strcasecmp(word, groupings[i].word) != 0)
            continue;
        if (groupings[i].period && question->period && groupings[i].period != question->period)
            return fail(error, ERROR_USAGE, "--by has two periods (give one of day, week and month)");
        question->period = MAX(question->period, groupings[i].period);
        question->by |= groupings[i].by;
        return TRUE;
    }
    return fail(
        error, ERROR_USAGE,
        "--by cannot be \"%s\" (choose from day, week, month, cluster, account, user, partition, size)",
        word);
}

static gboolean read_groupings(const char *text, ReportQuestion *question, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
    for (char **word = words; *word; word++) {
        if (!add_grouping(g_strstrip(*word), question, error))
            return FALSE;
    }
    return TRUE;
}

/* The days of a report are UTC's, so a date alone names one of those. */
static void align_with_days(const char *text, gint64 *time_us)
{
    g_autofree char *midnight = text ? g_strconcat(text, "T00:00:00Z", NULL) : NULL;
    gint64 midnight_us;
    if (midnight && clock_parse(midnight, &midnight_us))
        *time_us = midnight_us;
}

static gboolean read_question(const Request *request, ReportQuestion *question, GError **error)
{
    *question = (ReportQuestion){.only = COHORT_ANY, .since_us = UNKNOWN, .until_us = UNKNOWN};
    question->only.cluster = request_text(request, "cluster");
    question->only.account = request_text(request, "account");
    question->only.partition = request_text(request, "partition");
    request_user(request, &question->only.user, &question->only.uid);
    if (!request_span(request, &question->since_us, &question->until_us, error))
        return FALSE;
    align_with_days(request_text(request, "since"), &question->since_us);
    align_with_days(request_text(request, "until"), &question->until_us);
    return read_groupings(request_text(request, "by"), question, error);
}

char *report_fields(GHashTable *parameters)
{
    const ReportKind *kind = find_kind(g_hash_table_lookup(parameters, "report"), NULL);
    ReportQuestion question = {0};
    read_groupings(g_hash_table_lookup(parameters, "by"), &question, NULL);
    if (!kind || g_str_equal(kind->name, UNUSED_MODULES))
        return g_strdup("module");
    GString *fields = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(groupings); i++) {
        if (groupings[i].period ? groupings[i].period == question.period : groupings[i].by & question.by)
            g_string_append_printf(fields, "%s,", groupings[i].fields);
    }
    for (const char *const *field = kind->fields; *field; field++)
        g_string_append_printf(fields, "%s,", *field);
    g_string_append(fields, kind->namer == NAMER_COMPILERS ? "links," : "");
    return g_string_free(g_string_append(fields, "jobs,users,cpu_hours,core_hours,last_used"), FALSE);
}

static void put_period(json_t *object, Period period, gint64 start_us)
{
    g_autofree char *text = clock_format(start_us, CLOCK_SECONDS);
    if (text)
        text[period == PERIOD_MONTH ? sizeof "2026-01" - 1 : sizeof "2026-01-05" - 1] = '\0';
    json_put_text(object, "period", text);
}

static void put_size(json_t *object, gint64 size)
{
    g_autofree char *range =
        size > 1 ? g_strdup_printf("%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT, size / 4 + 1, size) : NULL;
    json_put_text(object, "size", size == 1 ? "1" : range);
}

static void put_group(json_t *object, const ReportQuestion *question, const ReportRow *row)
{
    if (question->period != PERIOD_WHOLE)
        put_period(object, question->period, row->period_us);
    if (question->by & BY_CLUSTER)
        json_put_text(object, "cluster", row->cohort.cluster);
    if (question->by & BY_ACCOUNT)
        json_put_text(object, "account", row->cohort.account);
    if (question->by & BY_USER) {
        json_put_text(object, "user", row->cohort.user);
        json_put_number(object, "uid", row->cohort.uid);
    }
    if (question->by & BY_PARTITION)
        json_put_text(object, "partition", row->cohort.partition);
    if (question->by & BY_SIZE)
        put_size(object, row->cohort.size);
}

static void put_hours(json_t *object, const char *name, gint64 duration_ms)
{
    double hours = (double)duration_ms * MILLISECOND_US / HOUR_US;
    json_object_set_new(object, name,
                        duration_ms == UNKNOWN ? json_null() : json_real(round(hours * 1e6) / 1e6));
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
    put_hours(object, "cpu_hours", row->cpu_ms);
    put_hours(object, "core_hours", row->core_ms);
    document_put_time(object, "last_used", row->last_us, CLOCK_SECONDS);
}

static gboolean same_group(const ReportRow *a, const ReportRow *b)
{
    const Cohort *x = &a->cohort, *y = &b->cohort;
    return a->period_us == b->period_us && x->uid == y->uid && x->size == y->size &&
           g_strcmp0(x->cluster, y->cluster) == 0 && g_strcmp0(x->user, y->user) == 0 &&
           g_strcmp0(x->account, y->account) == 0 && g_strcmp0(x->partition, y->partition) == 0;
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
        put_group(object, question, row);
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
    if (!kind || !read_question(request, &question, error) || !request_count(request, "limit", &limit, error))
        return NULL;
    limit = limit > 0 ? limit : G_MAXINT64;
    if (g_str_equal(kind->name, UNUSED_MODULES))
        return list_unused(request, &question, limit, error);
    return list_use(request, kind, &question, limit, error);
}

static const char *const parameters[] = {"report",  "since",     "until", "by",    "cluster",
                                         "account", "partition", "user",  "limit", NULL};

const Question question_report = {"report", parameters, answer, RULES_ALWAYS};
