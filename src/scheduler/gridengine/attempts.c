#include "scheduler/gridengine/attempts.h"

#include <string.h>

#include "base/text.h"
#include "scheduler/ledger.h"

enum {
    MOST_ATTEMPTS = 100000
};

typedef struct {
    char *key;      /* the id and the owner: a rerun may get a new time of submission */
    GArray *starts; /* of its attempts, in the file's order; below 0 for one that is the job's last */
} Job;

struct Attempts {
    GMutex lock;
    GHashTable *jobs; /* by key */
    GQueue order;     /* the oldest first */
    guint count;
    Ledger *ledger; /* "KEY START" for each attempt; may be NULL */
};

static void job_free(void *data)
{
    g_free(((Job *)data)->key);
    g_array_unref(((Job *)data)->starts);
    g_free(data);
}

/* The next job with its id is another. */
static gboolean is_over(const Job *job)
{
    return job->starts->len && g_array_index(job->starts, gint64, job->starts->len - 1) < 0;
}

static gint64 find_start(const Job *job, gint64 started_us)
{
    for (guint i = job ? job->starts->len : 0; i-- > 0;) {
        if (g_array_index(job->starts, gint64, i) == started_us)
            return i;
    }
    return UNKNOWN;
}

static void remember(Attempts *attempts, const char *key, gint64 started_us)
{
    Job *job = g_hash_table_lookup(attempts->jobs, key);
    if (!job) {
        job = g_new(Job, 1);
        *job = (Job){g_strdup(key), g_array_new(FALSE, FALSE, sizeof(gint64))};
        g_hash_table_insert(attempts->jobs, job->key, job);
        g_queue_push_tail(&attempts->order, job);
    }
    if (is_over(job)) {
        attempts->count -= job->starts->len;
        g_array_set_size(job->starts, 0);
    }
    g_array_append_val(job->starts, started_us);
    if (++attempts->count <= MOST_ATTEMPTS)
        return;
    const Job *oldest = g_queue_pop_head(&attempts->order);
    attempts->count -= oldest->starts->len;
    g_hash_table_remove(attempts->jobs, oldest->key);
}

static void read_line(void *attempts, char *line)
{
    char *space = strrchr(line, ' ');
    gint64 started_us;
    if (!space || !text_to_integer(space + 1, &started_us))
        return;
    *space = '\0';
    remember(attempts, line, started_us);
}

static void write_line(GString *lines, const char *key, gint64 started_us)
{
    g_string_append_printf(lines, "%s %" G_GINT64_FORMAT "\n", key, started_us);
}

static void save(const Attempts *attempts, const char *key, gint64 started_us)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    write_line(lines, key, started_us);
    ledger_append(attempts->ledger, lines);
    if (!ledger_is_stale(attempts->ledger, attempts->count))
        return;
    g_string_truncate(lines, 0);
    for (const GList *item = attempts->order.head; item; item = item->next) {
        const Job *job = item->data;
        for (guint i = 0; i < job->starts->len; i++)
            write_line(lines, job->key, g_array_index(job->starts, gint64, i));
    }
    ledger_replace(attempts->ledger, lines);
}

Attempts *attempts_new(const char *directory)
{
    Attempts *attempts = g_new0(Attempts, 1);
    g_mutex_init(&attempts->lock);
    attempts->jobs = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, job_free);
    attempts->ledger = directory ? ledger_open(directory, "attempts", read_line, attempts) : NULL;
    return attempts;
}

void attempts_free(Attempts *attempts)
{
    g_clear_pointer(&attempts->ledger, ledger_close);
    g_queue_clear(&attempts->order);
    g_hash_table_unref(attempts->jobs);
    g_mutex_clear(&attempts->lock);
    g_free(attempts);
}

static char *key_of(const JobStateRecord *state)
{
    return g_strdup_printf("%s %x", state->head.job, g_str_hash(state->user ? state->user : ""));
}

void attempts_number(Attempts *attempts, JobStateRecord *state)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&attempts->lock);
    g_autofree char *key = key_of(state);
    const Job *job = g_hash_table_lookup(attempts->jobs, key);
    gint64 started_us = MAX(state->started_us, 0);
    if (state->requeued == FALSE)
        started_us = -started_us - 1;
    if ((state->attempt = find_start(job, started_us)) != UNKNOWN)
        return;
    state->attempt = job && !is_over(job) ? job->starts->len : 0;
    if (state->attempt == 0 && state->requeued == FALSE)
        return;
    remember(attempts, key, started_us);
    if (attempts->ledger)
        save(attempts, key, started_us);
}

gint64 attempts_count(Attempts *attempts, const JobStateRecord *state, gint64 *last_started_us)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&attempts->lock);
    g_autofree char *key = key_of(state);
    const Job *job = g_hash_table_lookup(attempts->jobs, key);
    guint count = job ? job->starts->len : 0;
    if (count && is_over(job))
        count = state->scheduler_state && strchr(state->scheduler_state, 'R') ? count - 1 : 0;
    gint64 started_us = count ? g_array_index(job->starts, gint64, count - 1) : 0;
    *last_started_us = started_us > 0 ? started_us : UNKNOWN;
    return count;
}
