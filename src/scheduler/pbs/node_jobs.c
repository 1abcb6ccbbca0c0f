#include "scheduler/pbs/node_jobs.h"

#include "scheduler/log_values.h"
#include "scheduler/pbs/attributes.h"

#define MOST_JOBS 4096

struct PbsNodeJobs {
    GMutex lock;
    GHashTable *newer, *older; /* sets of ids, which change places when the first is full */
};

static GHashTable *set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

PbsNodeJobs *pbs_node_jobs_new(const char *spool)
{
    PbsNodeJobs *jobs = g_new(PbsNodeJobs, 1);
    *jobs = (PbsNodeJobs){.newer = set_new(), .older = set_new()};
    g_mutex_init(&jobs->lock);
    g_autoptr(GDir) listing = g_dir_open(spool, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        pbs_node_jobs_note(jobs, name);
    return jobs;
}

void pbs_node_jobs_free(PbsNodeJobs *jobs)
{
    g_hash_table_unref(jobs->newer);
    g_hash_table_unref(jobs->older);
    g_mutex_clear(&jobs->lock);
    g_free(jobs);
}

void pbs_node_jobs_note(PbsNodeJobs *jobs, const char *file_name)
{
    PbsId id;
    if (!pbs_id_parse(file_name, &id) || id.is_array)
        return;
    g_mutex_lock(&jobs->lock);
    if (g_hash_table_size(jobs->newer) >= MOST_JOBS) {
        g_hash_table_unref(jobs->older);
        jobs->older = jobs->newer;
        jobs->newer = set_new();
    }
    g_hash_table_add(jobs->newer, log_job_id(id.number, id.index));
    g_mutex_unlock(&jobs->lock);
}

static char *if_known(PbsNodeJobs *jobs, gint64 number, gint64 index)
{
    g_autofree char *id = log_job_id(number, index);
    g_mutex_lock(&jobs->lock);
    gboolean known = g_hash_table_contains(jobs->newer, id) || g_hash_table_contains(jobs->older, id);
    g_mutex_unlock(&jobs->lock);
    return known ? g_steal_pointer(&id) : NULL;
}

char *pbs_node_jobs_name(PbsNodeJobs *jobs, const char *cgroup_name)
{
    PbsId id;
    if (!pbs_id_parse(cgroup_name, &id))
        return NULL;
    char *job = if_known(jobs, id.number, UNKNOWN);
    gint64 place = log_number(id.server);
    return job || place <= 0 ? job : if_known(jobs, id.number, place - 1);
}
