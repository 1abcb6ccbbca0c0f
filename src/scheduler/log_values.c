#include "scheduler/log_values.h"

#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/text.h"

#define LAST_SECOND G_GINT64_CONSTANT(7258118400) /* the year 2200 */
#define MOST_DIGITS 18

char *log_text(const char *text)
{
    return text && *text ? g_strdup(text) : NULL;
}

gint64 log_number(const char *text)
{
    gint64 number;
    return text && text_to_integer(text, &number) ? number : UNKNOWN;
}

gint64 log_time_us(const char *text)
{
    gint64 seconds = log_number(text);
    return seconds > 0 && seconds < LAST_SECOND ? seconds * SECOND_US : UNKNOWN;
}

void log_set_nodes(JobStateRecord *job, char *const *hosts)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) nodes = g_string_new(NULL);
    for (; *hosts; hosts++) {
        char *name = g_strndup(*hosts, strcspn(*hosts, g_hostname_is_ip_address(*hosts) ? "" : "."));
        if (g_hash_table_add(seen, name) && *name)
            list_append(nodes, name);
    }
    if (nodes->len == 0)
        return;
    job->nodes = g_string_free_to_bytes(g_steal_pointer(&nodes));
    job->node_count = list_length(job->nodes);
}

char *log_job_id(gint64 id, gint64 index)
{
    return index == UNKNOWN ? g_strdup_printf("%" G_GINT64_FORMAT, id)
                            : g_strdup_printf("%" G_GINT64_FORMAT "[%" G_GINT64_FORMAT "]", id, index);
}

JobStateRecord *log_job_new(gint64 id, gint64 index)
{
    JobStateRecord *job = record_new(RECORD_JOB_STATE);
    job->head.job = log_job_id(id, index);
    if (index != UNKNOWN)
        job->alias = g_strdup_printf("%" G_GINT64_FORMAT "_%" G_GINT64_FORMAT, id, index);
    return job;
}

gint64 log_take_number(const char **text)
{
    gsize length = strspn(*text, "0123456789");
    gint64 number = length > 0 && length <= MOST_DIGITS ? g_ascii_strtoll(*text, NULL, 10) : UNKNOWN;
    *text += length;
    return number;
}
