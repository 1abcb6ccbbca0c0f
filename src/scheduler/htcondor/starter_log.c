#include "scheduler/htcondor/starter_log.h"

#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/list.h"
#include "record/record.h"

#define JOB_NUMBER "^[0-9]+\\.[0-9]+$"
#define STAMPS_DIFFER_US (10 * SECOND_US)

const char *condor_option(GBytes *arguments, const char *option)
{
    for (const char *word = NULL; (word = list_next(arguments, word));) {
        if (g_str_equal(word, option))
            return list_next(arguments, word);
    }
    return NULL;
}

gboolean starter_is_query(GBytes *arguments)
{
    return g_strcmp0(list_next(arguments, list_next(arguments, NULL)), "-classad") == 0;
}

void starter_call_parse(GBytes *arguments, StarterCall *call)
{
    const char *ending = condor_option(arguments, "-a"), *slot = condor_option(arguments, "-slot-name");
    const char *cluster = condor_option(arguments, "-job-cluster"),
               *proc = condor_option(arguments, "-job-proc");
    *call = (StarterCall){g_strdup(slot ? slot : ending), g_strdup(ending),
                          cluster && proc ? g_strconcat(cluster, ".", proc, NULL) : NULL};
}

void starter_call_clear(StarterCall *call)
{
    g_free(call->slot);
    g_free(call->log_ending);
    g_free(call->number);
}

void starter_word_clear(StarterWord *word)
{
    g_free(word->number);
    g_free(word->submit_hosts[0]);
    g_free(word->submit_hosts[1]);
    *word = (StarterWord){0};
}

typedef struct {
    StarterWord *word;
    gboolean launching;
    gboolean contradicted;
} Reading;

/* The log quotes a job's arguments and file names, in which a user might hide lines. Those could add to the
 * starter's own, but remove none. */
static void learn(Reading *reading, char **fact, const char *text, const char *ends)
{
    g_autofree char *value = g_strndup(text, strcspn(text, ends));
    if (*fact)
        reading->contradicted |= !g_str_equal(*fact, value);
    else if (*value)
        *fact = g_steal_pointer(&value);
}

static const char *after(const char *message, const char *start, const char *mark)
{
    const char *found = g_str_has_prefix(message, start) ? strstr(message, mark) : NULL;
    return found ? found + strlen(mark) : NULL;
}

static void read_message(Reading *reading, const char *message)
{
    StarterWord *word = reading->word;
    const char *value;
    if ((value = after(message, "Starting a ", " universe job with ID: ")))
        learn(reading, &word->number, value, " ");
    else if ((value = after(message, "Communicating with shadow ", "alias=")))
        learn(reading, &word->submit_hosts[0], value, "&>");
    else if ((value = after(message, "Submitting machine is ", "\"")))
        learn(reading, &word->submit_hosts[1], value, "\"");
    else if ((value = after(message, "Running job ", "as user "))) {
        reading->launching = TRUE;
        word->has_slot_user |= g_str_equal(value, "nobody");
    } else if (strstr(message, "_USER set, so running job as "))
        word->has_slot_user = TRUE;
}

/* UNKNOWN unless the line starts with one of the two usual forms of the time. */
static gint64 stamp_of(const char *line)
{
    struct tm fields = {.tm_isdst = -1};
    if (strptime(line, "%m/%d/%y %H:%M:%S", &fields))
        return mktime(&fields) * SECOND_US;
    return strspn(line, "0123456789") == strlen("1767607202") ? g_ascii_strtoll(line, NULL, 10) * SECOND_US
                                                              : UNKNOWN;
}

static gint64 last_stamp(const char *lines, const char *end)
{
    gint64 stamp_us = UNKNOWN;
    for (gssize at = end - lines - 1; at >= 0 && stamp_us == UNKNOWN; at--) {
        if (at == 0 || lines[at - 1] == '\0')
            stamp_us = stamp_of(lines + at);
    }
    return stamp_us;
}

/* A line's header is the time and any number of notes in brackets. Unless the site has set STARTER_DEBUG, one
 * is the writer's pid. Each starter also begins with a banner that has it. */
static const char *message_of(const char *line, gint64 *writer)
{
    const char *at = line + strspn(line, "0123456789/:.,+-T ");
    for (const char *end; *at == '(' && (end = strstr(at, ") ")); at = end + strlen(") ")) {
        if (g_str_has_prefix(at, "(pid:"))
            *writer = g_ascii_strtoll(at + strlen("(pid:"), NULL, 10);
    }
    if (g_str_has_prefix(at, STARTER_BANNER))
        *writer = g_ascii_strtoll(at + strlen(STARTER_BANNER), NULL, 10);
    return at;
}

/* Pids come round again, so old lines must not count. Their age is told from the last line's time, since the
 * log may be in another time zone than the agent. */
gboolean starter_log_parse(char *text, int pid, gint64 age_us, StarterWord *word)
{
    char *end = strrchr(text, '\n');
    if (!end || age_us < -STAMPS_DIFFER_US)
        return FALSE;
    g_strdelimit(text, "\n", '\0');
    gint64 last_us = last_stamp(text, end), writer = UNKNOWN;
    Reading reading = {word};
    for (const char *line = text; line < end; line += strlen(line) + 1) {
        const char *message = message_of(line, &writer);
        gint64 stamp_us = writer == pid ? stamp_of(line) : UNKNOWN;
        if (writer == pid && (stamp_us == UNKNOWN || last_us - stamp_us <= age_us + STAMPS_DIFFER_US))
            read_message(&reading, message);
    }
    return reading.launching && !reading.contradicted && word->number &&
           g_regex_match_simple(JOB_NUMBER, word->number, 0, 0) &&
           (word->submit_hosts[0] || word->submit_hosts[1]);
}
