#include "scheduler/gridengine/qstat.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "scheduler/gridengine/fields.h"

#define NUMBER_TAG "<JB_job_number>"
#define OWN_PREFIX "__SGE_PREFIX__"

/* The text up to the next tag. Release 8.1.9 misspells one entity. */
static char *read_text(const char *at)
{
    static const char *const entities[] = {"&&amp;", "<&lt;", "<%lt;", ">&gt;", "\"&quot;", "'&apos;"};
    GString *text = g_string_new(NULL);
    while (*at && *at != '<') {
        gsize i = *at == '&' || *at == '%' ? 0 : G_N_ELEMENTS(entities);
        while (i < G_N_ELEMENTS(entities) && !g_str_has_prefix(at, entities[i] + 1))
            i++;
        g_string_append_c(text, i < G_N_ELEMENTS(entities) ? *entities[i] : *at);
        at += i < G_N_ELEMENTS(entities) ? strlen(entities[i] + 1) : 1;
    }
    return g_string_free(text, FALSE);
}

static char *find_text(const char *xml, const char *tag)
{
    const char *found = strstr(xml, tag);
    return found ? read_text(found + strlen(tag)) : NULL;
}

static gint64 find_number(const char *xml, const char *tag)
{
    g_autofree char *text = find_text(xml, tag);
    return gridengine_number(text);
}

/* Releases differ in which times are numbers. */
static gint64 find_time_us(const char *xml, const char *tag)
{
    g_autofree char *text = find_text(xml, tag);
    g_autofree char *zoned = text ? g_strconcat(text, "Z", NULL) : NULL;
    gint64 time_us = gridengine_time_us(gridengine_number(text));
    return time_us != UNKNOWN || (zoned && clock_parse(zoned, &time_us)) ? time_us : UNKNOWN;
}

static void read_requests(const char *xml, JobStateRecord *state)
{
    static const char tag[] = "<hard_request name=\"";
    g_autoptr(GHashTable) requests = gridengine_requests_new();
    for (const char *at = xml; (at = strstr(at, tag)) && strchr(at, '>');) {
        at += strlen(tag);
        g_hash_table_replace(requests, g_strndup(at, strcspn(at, "\"")), read_text(strchr(at, '>') + 1));
    }
    gridengine_requests_apply(requests, state);
}

/* Of tasks such as "3" or "1,4-10:2". */
static gint64 find_last_task(const char *tasks)
{
    const char *comma = strrchr(tasks, ',');
    char *at = (char *)(comma ? comma + 1 : tasks);
    gint64 first = g_ascii_strtoll(at, &at, 10);
    gint64 last = *at == '-' ? g_ascii_strtoll(at + 1, &at, 10) : first;
    gint64 stride = *at == ':' ? g_ascii_strtoll(at + 1, NULL, 10) : 1;
    return first > 0 && last >= first && stride > 0 ? last - (last - first) % stride : 0;
}

JobStateRecord *qstat_read_job(const char *text, gint64 *number)
{
    if ((*number = find_number(text, NUMBER_TAG)) == UNKNOWN)
        return NULL;
    g_autofree char *tasks = find_text(text, "<tasks>");
    JobStateRecord *state =
        gridengine_state_new(*number, tasks ? find_last_task(tasks) : 0, STATE_FROM_QUEUE);
    if (tasks && strpbrk(tasks, "-,")) {
        g_free(state->alias);
        state->alias = g_strdup_printf("%" G_GINT64_FORMAT "_[%s]", *number, tasks);
    }
    state->name = find_text(text, "<JB_name>");
    state->user = find_text(text, "<JB_owner>");
    state->scheduler_state = find_text(text, "<state>");
    state->cpus = find_number(text, "<slots>");
    read_requests(text, state);
    g_autofree char *queue = find_text(text, "<queue_name>");
    char *host = queue ? strchr(queue, '@') : NULL;
    state->state = host ? JOB_RUNNING : JOB_PENDING;
    if (host) {
        *host++ = '\0';
        gridengine_place(state, queue, host, state->cpus == 1);
        state->started_us = find_time_us(text, "<JAT_start_time>");
    }
    return state;
}

/* A variable without a value has no element for one. Grid Engine's own have a prefix until the job starts. */
static GBytes *read_environment(char *xml)
{
    static const char tag[] = "<VA_variable>";
    char *start = strstr(xml, "<JB_env_list>"), *end = start ? strstr(start, "</JB_env_list>") : NULL;
    g_autofree char *list = g_strndup(start ? start : "", end ? end - start : 0);
    g_auto(GStrv) variables = g_strsplit(list, tag, -1);
    GString *environment = g_string_new(NULL);
    for (char **variable = *variables ? variables + 1 : variables; *variable; variable++) {
        g_autofree char *name = read_text(*variable);
        g_autofree char *value = find_text(*variable, "<VA_value>");
        gboolean is_own = g_str_has_prefix(name, OWN_PREFIX);
        g_autofree char *item =
            g_strconcat(is_own ? "SGE_" : "", name + (is_own ? strlen(OWN_PREFIX) : 0), "=", value, NULL);
        list_append(environment, item);
    }
    return g_string_free_to_bytes(environment);
}

gboolean qstat_next_details(char **text, QstatDetails *details)
{
    char *start = *text ? strstr(*text, NUMBER_TAG) : NULL;
    if (!start)
        return FALSE;
    if ((*text = strstr(start + strlen(NUMBER_TAG), NUMBER_TAG)))
        **text = '\0';
    g_autofree char *project = find_text(start, "<JB_project>");
    g_autofree char *account = find_text(start, "<JB_account>");
    *details = (QstatDetails){find_number(start, NUMBER_TAG), find_number(start, "<JB_uid>"),
                              gridengine_submitted_us(find_time_us(start, "<JB_submission_time>")),
                              gridengine_account(project, account), read_environment(start)};
    if (*text)
        **text = '<';
    return TRUE;
}

void qstat_details_clear(QstatDetails *details)
{
    g_free(details->account);
    g_bytes_unref(details->environment);
}
