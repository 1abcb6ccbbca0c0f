#include "recorder/shortlist.h"

enum {
    LIGHTEST = KEEP_HEAVIEST_PROCESSES - 1
};

void shortlist_clear(Shortlist *shortlist)
{
    g_autoptr(RecordBatch) unsent = record_batch_new();
    shortlist_take(shortlist, unsent);
}

gboolean shortlist_is_heavy(const Shortlist *shortlist, gint64 cpu_us)
{
    return cpu_us > shortlist->heaviest[LIGHTEST].cpu_us;
}

/* One that is both failed and heavy stays on each list, so that neither can lose it for the other. */
void shortlist_offer(Shortlist *shortlist, const ProcessRecord *process)
{
    if (process_record_failed(process)) {
        g_queue_push_tail(&shortlist->failed, record_copy(process));
        if (shortlist->failed.length > KEEP_FAILED_PROCESSES)
            record_unref(g_queue_pop_head(&shortlist->failed));
    }
    if (!shortlist_is_heavy(shortlist, process->usage.cpu_us))
        return;
    record_unref(shortlist->heaviest[LIGHTEST].unsent);
    int place = LIGHTEST;
    for (; place > 0 && shortlist->heaviest[place - 1].cpu_us < process->usage.cpu_us; place--)
        shortlist->heaviest[place] = shortlist->heaviest[place - 1];
    shortlist->heaviest[place].cpu_us = process->usage.cpu_us;
    shortlist->heaviest[place].unsent = record_copy(process);
}

void shortlist_take(Shortlist *shortlist, RecordBatch *batch)
{
    while (shortlist->failed.length)
        g_ptr_array_add(batch, g_queue_pop_head(&shortlist->failed));
    for (int place = 0; place <= LIGHTEST; place++) {
        if (shortlist->heaviest[place].unsent)
            g_ptr_array_add(batch, g_steal_pointer(&shortlist->heaviest[place].unsent));
    }
}
