#include "record/job.h"

Job *job_new(void)
{
    Job *job = g_new(Job, 1);
    *job = (Job){
        .attempts = 1,
        .usage = {UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN},
        .peak_memory_bytes = UNKNOWN,
        .read_bytes = UNKNOWN,
        .write_bytes = UNKNOWN,
        .finding_codes = UNKNOWN,
        .first_failure = UNKNOWN,
        .nodes = record_batch_new(),
        .executables = record_batch_new(),
        .gaps = record_batch_new(),
        .processes = record_batch_new(),
        .environments = record_batch_new(),
        .samples = record_batch_new(),
        .uses = record_batch_new(),
        .packages = record_batch_new(),
        .mounts = record_batch_new(),
        .gpus = record_batch_new(),
        .files = record_batch_new(),
        .failed_calls = record_batch_new(),
        .error_outputs = record_batch_new(),
        .links = record_batch_new(),
    };
    return job;
}

void job_free(Job *job)
{
    record_unref(job->state);
    record_unref(job->submission);
    g_ptr_array_unref(job->nodes);
    g_ptr_array_unref(job->executables);
    g_ptr_array_unref(job->gaps);
    g_ptr_array_unref(job->processes);
    g_ptr_array_unref(job->environments);
    g_ptr_array_unref(job->samples);
    g_ptr_array_unref(job->uses);
    g_ptr_array_unref(job->packages);
    g_ptr_array_unref(job->links);
    g_ptr_array_unref(job->mounts);
    g_ptr_array_unref(job->gpus);
    g_ptr_array_unref(job->files);
    g_ptr_array_unref(job->failed_calls);
    g_ptr_array_unref(job->error_outputs);
    g_free(job);
}

gboolean job_has_gap(const Job *job, const char *cause)
{
    for (guint i = 0; i < job->gaps->len; i++) {
        if (g_strcmp0(((const GapRecord *)job->gaps->pdata[i])->cause, cause) == 0)
            return TRUE;
    }
    return FALSE;
}
