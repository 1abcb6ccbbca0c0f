#include "scheduler/recent_jobs.h"

#include <string.h>

#include "record/wire.h"

#define MOST_JOBS 100000

struct RecentJobs {
    GQueue states;     /* the oldest first */
    GHashTable *links; /* into those, by job */
};

void *recent_jobs_new(void)
{
    RecentJobs *jobs = g_new(RecentJobs, 1);
    *jobs = (RecentJobs){.links = g_hash_table_new(g_str_hash, g_str_equal)};
    return jobs;
}

static void drop(RecentJobs *jobs, GList *link)
{
    Record *state = link->data;
    g_hash_table_remove(jobs->links, state->job);
    g_queue_delete_link(&jobs->states, link);
    record_unref(state);
}

void recent_jobs_free(void *data)
{
    RecentJobs *jobs = data;
    while (jobs->states.head)
        drop(jobs, jobs->states.head);
    g_hash_table_unref(jobs->links);
    g_free(jobs);
}

const JobStateRecord *recent_jobs_find(const RecentJobs *jobs, const char *job)
{
    const GList *link = g_hash_table_lookup(jobs->links, job);
    return link ? link->data : NULL;
}

void recent_jobs_forget(RecentJobs *jobs, const char *job)
{
    GList *link = g_hash_table_lookup(jobs->links, job);
    if (link)
        drop(jobs, link);
}

void recent_jobs_put(RecentJobs *jobs, const JobStateRecord *state)
{
    g_queue_push_tail(&jobs->states, record_ref(state));
    recent_jobs_forget(jobs, state->head.job);
    g_hash_table_insert(jobs->links, state->head.job, jobs->states.tail);
    if (jobs->states.length > MOST_JOBS)
        drop(jobs, jobs->states.head);
}

/* A record cannot be read back without a cluster and a time. */
void recent_jobs_save(void *data, GString *text)
{
    const RecentJobs *jobs = data;
    for (const GList *link = jobs->states.head; link; link = link->next) {
        JobStateRecord whole = *(const JobStateRecord *)link->data;
        whole.head.cluster = whole.head.cluster ? whole.head.cluster : (char *)"unknown";
        whole.head.time_us = MAX(whole.head.time_us, 0);
        wire_encode(&whole, text);
    }
}

void recent_jobs_restore(void *jobs, const char *text)
{
    for (const char *end; (end = strchr(text, '\n')); text = end + 1) {
        auto_record Record *record = wire_decode(text, end - text, NULL);
        if (record && record->kind == RECORD_JOB_STATE && record->job)
            recent_jobs_put(jobs, (const JobStateRecord *)record);
    }
}
