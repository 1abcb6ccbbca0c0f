/* The logs, spools and configuration of Torque and OpenPBS. */
#include "scheduler/pbs/accounting.h"
#include "scheduler/pbs/conf.h"
#include "scheduler/pbs/job_file.h"
#include "scheduler/pbs/openpbs_spool.h"
#include "scheduler/pbs/torque_spool.h"
#include "schedulers.h"

static gboolean accounting(Input input)
{
    return read_accounting(&pbs_accounting, input);
}

static gboolean job_file(Input input)
{
    g_autoptr(GBytes) content = input_bytes(input);
    g_autoptr(PbsAttributes) attributes = pbs_job_file_parse(content);
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->environment = attributes ? pbs_job_file_environment(attributes) : NULL;
    return submission->environment && check_record(submission);
}

static gboolean torque_spool(Input input)
{
    gboolean understood = read_spool(&torque_spool_layout, NULL, input);
    auto_record JobStateRecord *job = record_new(RECORD_JOB_STATE);
    if (g_str_has_suffix(input.text, ".SC")) {
        g_autofree char *id = g_strndup(input.text, strlen(input.text) - strlen(".SC"));
        torque_spool_vouch("/spool", id, job);
    }
    return check_record(job) && understood;
}

static gboolean openpbs_spool(Input input)
{
    OpenPbsNode node = {"node1", (CgroupAnchor[]){{CGROUP_MEMORY, "pbspro"}, {0}},
                        pbs_node_jobs_new("/spool")};
    gboolean understood = read_spool(&openpbs_spool_layout, &node, input);
    g_free(pbs_node_jobs_name(node.jobs, input.text));
    g_free(pbs_node_jobs_name(node.jobs, "12.1"));
    pbs_node_jobs_free(node.jobs);
    return understood;
}

static gboolean conf(Input input)
{
    input_make_files(input);
    g_autoptr(PbsConf) loaded = pbs_conf_load(fuzz_default_config(), NULL);
    return loaded != NULL;
}

FUZZ_TARGET("pbs", {"accounting", accounting}, {"job-file", job_file}, {"torque-spool", torque_spool},
            {"openpbs-spool", openpbs_spool}, {"conf", conf})
