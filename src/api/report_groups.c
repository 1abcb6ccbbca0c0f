#include "api/report_groups.h"

#include <math.h>

#include "api/document.h"
#include "base/error.h"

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

static gboolean add_grouping(const char *word, const char *const *own_words, ReportQuestion *question,
                             guint *own, GError **error)
{
    g_autoptr(GString) choices = g_string_new("day, week, month, cluster, account, user, partition, size");
    for (guint i = 0; own_words && own_words[i]; i++) {
        g_string_append_printf(choices, ", %s", own_words[i]);
        if (g_ascii_strcasecmp(word, own_words[i]) == 0) {
            *own |= 1U << i;
            return TRUE;
        }
    }
    for (gsize i = 0; i < G_N_ELEMENTS(groupings); i++) {
        if (g_ascii_strcasecmp(word, groupings[i].word) != 0)
            continue;
        if (groupings[i].period && question->period && groupings[i].period != question->period)
            return fail(error, ERROR_USAGE, "--by has two periods (give one of day, week and month)");
        question->period = MAX(question->period, groupings[i].period);
        question->by |= groupings[i].by;
        return TRUE;
    }
    return fail(error, ERROR_USAGE, "--by cannot be \"%s\" (choose from %s)", word, choices->str);
}

gboolean report_read_groups(const char *text, const char *const *own_words, ReportQuestion *question,
                            guint *own, GError **error)
{
    g_auto(GStrv) words = g_strsplit(text ? text : "", ",", -1);
    for (char **word = words; *word; word++) {
        if (!add_grouping(g_strstrip(*word), own_words, question, own, error))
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

gboolean report_read_jobs(const Request *request, ReportQuestion *question, GError **error)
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
    return TRUE;
}

GString *report_group_fields(const ReportQuestion *question)
{
    GString *fields = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(groupings); i++) {
        if (groupings[i].period ? groupings[i].period == question->period : groupings[i].by & question->by)
            g_string_append_printf(fields, "%s,", groupings[i].fields);
    }
    return g_string_append(fields, question->by & BY_NODES ? "nodes," : "");
}

static void put_period(json_t *object, Period period, gint64 start_us)
{
    g_autofree char *text = clock_format(start_us, CLOCK_SECONDS);
    if (text)
        text[period == PERIOD_MONTH ? sizeof "2026-01" - 1 : sizeof "2026-01-05" - 1] = '\0';
    json_put_text(object, "period", text);
}

static void put_size(json_t *object, const char *name, gint64 size)
{
    g_autofree char *range =
        size > 1 ? g_strdup_printf("%" G_GINT64_FORMAT "-%" G_GINT64_FORMAT, size / 4 + 1, size) : NULL;
    json_put_text(object, name, size == 1 ? "1" : range);
}

void report_put_group(json_t *object, const ReportQuestion *question, gint64 period_us, const Cohort *cohort)
{
    if (question->period != PERIOD_WHOLE)
        put_period(object, question->period, period_us);
    if (question->by & BY_CLUSTER)
        json_put_text(object, "cluster", cohort->cluster);
    if (question->by & BY_ACCOUNT)
        json_put_text(object, "account", cohort->account);
    if (question->by & BY_USER) {
        json_put_text(object, "user", cohort->user);
        json_put_number(object, "uid", cohort->uid);
    }
    if (question->by & BY_PARTITION)
        json_put_text(object, "partition", cohort->partition);
    if (question->by & BY_SIZE)
        put_size(object, "size", cohort->size);
    if (question->by & BY_NODES)
        put_size(object, "nodes", cohort->nodes);
}

void report_put_hours(json_t *object, const char *name, gint64 duration_ms)
{
    double hours = (double)duration_ms * MILLISECOND_US / HOUR_US;
    json_object_set_new(object, name,
                        duration_ms == UNKNOWN ? json_null() : json_real(round(hours * 1e6) / 1e6));
}
