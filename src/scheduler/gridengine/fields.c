#include "scheduler/gridengine/fields.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/text.h"
#include "scheduler/dialects/dialects.h"

/* The year 5138 in seconds, and 1973 in milliseconds. */
#define LAST_SECOND G_GINT64_CONSTANT(100000000000)

char *gridengine_job_id(gint64 number, gint64 task)
{
    return task > 0 ? g_strdup_printf("%" G_GINT64_FORMAT ".%" G_GINT64_FORMAT, number, task)
                    : g_strdup_printf("%" G_GINT64_FORMAT, number);
}

/* The alias lets the array's number stand for all of its tasks. */
JobStateRecord *gridengine_state_new(gint64 number, gint64 task, StateSource source)
{
    JobStateRecord *state = record_new(RECORD_JOB_STATE);
    state->head.job = gridengine_job_id(number, task);
    state->scheduler = g_strdup("gridengine");
    state->source = source;
    state->alias = task > 0 ? g_strdelimit(g_strdup(state->head.job), ".", '_') : NULL;
    state->submission_job = g_strdup(state->head.job);
    return state;
}

gint64 gridengine_time_us(gint64 time)
{
    if (time <= 0 || time >= LAST_SECOND * SECOND_US)
        return UNKNOWN;
    return time * (time < LAST_SECOND ? SECOND_US : time < LAST_SECOND * 1000 ? MILLISECOND_US : 1);
}

gint64 gridengine_submitted_us(gint64 time)
{
    gint64 time_us = gridengine_time_us(time);
    return time_us == UNKNOWN ? UNKNOWN : time_us - time_us % SECOND_US;
}

gint64 gridengine_number(const char *text)
{
    gint64 number;
    return text && text_to_integer(text, &number) && number >= 0 ? number : UNKNOWN;
}

GHashTable *gridengine_requests_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void gridengine_requests_read(GHashTable *requests, const char *category)
{
    g_auto(GStrv) words = g_strsplit(category ? category : "", " ", -1);
    gboolean soft = FALSE;
    for (char **word = words; *word; word++) {
        soft = g_str_equal(*word, "-soft") || (soft && !g_str_equal(*word, "-hard"));
        if (!soft && g_str_equal(*word, "-l"))
            options_read_resources(requests, (char *[]){*word, word[1], NULL});
    }
}

/* Small letters are powers of 1000. */
static gint64 parse_size(const char *text)
{
    static const char units[] = "kmgt";
    char *unit;
    double amount = g_ascii_strtod(text ? text : "", &unit);
    const char *found = *unit ? strchr(units, g_ascii_tolower(*unit)) : NULL;
    if (found)
        amount *= pow(g_ascii_isupper(*unit) ? 1024 : 1000, (double)(found - units + 1));
    return amount >= 1 && amount < 0x1p62 && !unit[found != NULL] ? (gint64)amount : UNKNOWN;
}

/* Sites choose which resources count, and nearly all count them for each slot. */
void gridengine_requests_apply(GHashTable *requests, JobStateRecord *state)
{
    static const char *const memory[] = {"h_vmem", "h_rss", "m_mem_free", "mem_free", "virtual_free"};
    static const char *const gpus[] = {"gpu", "gpus", "ngpus"};
    state->time_limit_us = parse_clock_us(options_text(requests, "h_rt"), SECOND_US);
    for (gsize i = 0; state->memory_bytes == UNKNOWN && i < G_N_ELEMENTS(memory); i++)
        state->memory_bytes = known_product(parse_size(options_text(requests, memory[i])), state->cpus);
    for (gsize i = 0; state->gpus == UNKNOWN && i < G_N_ELEMENTS(gpus); i++)
        state->gpus = known_product(parse_count(options_text(requests, gpus[i])), state->cpus);
}

/* A host's name without its domain. */
static char *gridengine_node(const char *host)
{
    return g_strndup(host, strcspn(host, "."));
}

void gridengine_place(JobStateRecord *state, const char *queue, const char *host, gboolean is_alone)
{
    state->partition = g_strdup(queue);
    if (!host || !*host || g_str_equal(host, "UNKNOWN") || !is_alone)
        return;
    g_autofree char *node = gridengine_node(host);
    state->nodes = list_from_strv((const char *const[]){node, NULL});
    state->node_count = 1;
}

char *gridengine_account(const char *project, const char *account)
{
    return g_strdup(project && *project && g_ascii_strcasecmp(project, "none") != 0 ? project : account);
}
