#include "scheduler/slurm/earlier.h"

/* One job's. They were submitted between the two times. */
typedef struct {
    gint64 uid, count, after_us, before_us;
    gint64 round_us;
    gboolean is_loss;
} Sought;

EarlierAttempts *earlier_attempts_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void earlier_attempts_note(EarlierAttempts *earlier, const JobStateRecord *former, const JobStateRecord *job,
                           gint64 round_us, gboolean is_loss)
{
    if (job->attempt == UNKNOWN || (former && former->attempt == UNKNOWN))
        return;
    gint64 count = job->attempt - (former ? former->attempt + 1 : 0);
    if (count <= 0)
        return;
    Sought *sought = g_hash_table_lookup(earlier, job->head.job);
    if (!sought) {
        sought = g_new(Sought, 1);
        *sought = (Sought){job->uid, 0, former ? former->submitted_us : 0};
        g_hash_table_insert(earlier, g_strdup(job->head.job), sought);
    }
    sought->count += count;
    sought->before_us = job->submitted_us;
    sought->round_us = round_us;
    sought->is_loss |= is_loss;
}

gboolean earlier_attempts_find(EarlierAttempts *earlier, const JobStateRecord *ended)
{
    Sought *sought = g_hash_table_lookup(earlier, ended->head.job);
    if (!sought || ended->uid != sought->uid || ended->submitted_us <= sought->after_us ||
        ended->submitted_us >= sought->before_us)
        return FALSE;
    sought->after_us = ended->submitted_us;
    if (--sought->count == 0)
        g_hash_table_remove(earlier, ended->head.job);
    return TRUE;
}

void earlier_attempts_give_up(EarlierAttempts *earlier, gint64 round_us, gint64 patience_us, Outbox *outbox)
{
    GHashTableIter iterator;
    const char *id;
    const Sought *sought;
    g_hash_table_iter_init(&iterator, earlier);
    while (g_hash_table_iter_next(&iterator, (gpointer *)&id, (gpointer *)&sought)) {
        if (ABS(round_us - sought->round_us) < patience_us)
            continue;
        if (sought->is_loss)
            outbox_add_gap(outbox, id, "attempts-missed",
                           "an attempt began and was requeued between two looks at the queue");
        g_hash_table_iter_remove(&iterator);
    }
}
