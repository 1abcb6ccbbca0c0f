#include "insight/diff/similar.h"

#include <string.h>

#include "insight/finding.h"

/* The share of their words that two scripts must have in common. A name alone is not enough, since
 * schedulers give many jobs the same one. */
#define SHARE_ALONE 0.8
#define SHARE_WITH_NAME 0.5
#define SHARE_WITH_NAME_AND_DIRECTORY 0.25

enum {
    BYTES_READ = 64 * 1024
};

static gboolean is_same(const char *a, const char *b)
{
    return a && b && g_str_equal(a, b);
}

/* Schedulers tell times to the second. Within one, ids tell the order, and an array's tasks have none. */
static gboolean came_before(const JobStateRecord *earlier, const JobStateRecord *job)
{
    if (is_same(earlier->head.job, job->head.job) && earlier->attempt != job->attempt)
        return earlier->attempt < job->attempt;
    if (earlier->submitted_us != job->submitted_us)
        return earlier->submitted_us < job->submitted_us;
    int order = strverscmp(earlier->head.job, job->head.job);
    return order < 0 || (order > 0 && is_same(earlier->submission_job, job->submission_job));
}

static gboolean succeeded(const Job *job)
{
    for (FindingCode code = 0; job->finding_codes != UNKNOWN && finding_code_names[code]; code++) {
        if (job->finding_codes >> code & 1 && finding_code_kind(code) == FINDING_FAILURE)
            return FALSE;
    }
    return job->state->state == JOB_COMPLETED && job->state->exit_code <= 0 && job->state->signal <= 0;
}

static GBytes *script_of(const Job *job)
{
    return job->submission ? job->submission->script : NULL;
}

/* Comments are left out, since the directives of unrelated jobs are much alike. */
static GHashTable *read_words(GBytes *bytes)
{
    GHashTable *words = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    gsize size;
    const char *text = g_bytes_get_data(bytes, &size);
    size = MIN(size, BYTES_READ);
    gboolean in_comment = FALSE;
    for (gsize at = 0, start = 0; at <= size; at++) {
        if (at < size && text[at] && !g_ascii_isspace(text[at]))
            continue;
        in_comment |= at > start && text[start] == '#';
        if (at > start && !in_comment)
            g_hash_table_add(words, g_strndup(text + start, at - start));
        in_comment &= at < size && text[at] != '\n';
        start = at + 1;
    }
    return words;
}

static double share_in_common(GBytes *first, GBytes *second)
{
    g_autoptr(GHashTable) a = read_words(first), b = read_words(second);
    guint common = 0, total = g_hash_table_size(a) + g_hash_table_size(b);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, a);
    for (void *word; g_hash_table_iter_next(&iterator, &word, NULL);)
        common += g_hash_table_contains(b, word);
    return total > 0 ? 2.0 * common / total : g_bytes_equal(first, second);
}

char *similar_success(const Job *job, const Job *candidate)
{
    const JobStateRecord *a = candidate->state, *b = job->state;
    if (!succeeded(candidate) || !came_before(a, b))
        return NULL;
    gboolean name = is_same(a->name, b->name), directory = is_same(a->directory, b->directory);
    const char *place = directory ? "the same name and directory" : "the same name";
    gboolean scripts = script_of(candidate) && script_of(job);
    GBytes *before = scripts ? script_of(candidate) : a->command,
           *after = scripts ? script_of(job) : b->command;
    if (!before || !after)
        return name ? g_strdup(place) : NULL;

    double least = !name ? SHARE_ALONE : directory ? SHARE_WITH_NAME_AND_DIRECTORY : SHARE_WITH_NAME;
    if (share_in_common(before, after) < least)
        return NULL;
    return g_strconcat(name ? place : "",
                       !name       ? ""
                       : directory ? ", and "
                                   : " and ",
                       g_bytes_equal(before, after) ? "the same " : "a similar ",
                       scripts ? "script" : "command", NULL);
}
