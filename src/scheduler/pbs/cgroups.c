/* Torque:                  torque/ID[/Rn.tn]
 * OpenPBS 18 and 19:       PREFIX/ID, or PREFIX.slice/PREFIX-ID.slice with systemd's escapes
 * OpenPBS from 20:         PREFIX.service/jobid/ID
 * PBS Professional on v2:  PREFIX.service/jobs/NUMBER[.N] */
#include "scheduler/pbs/cgroups.h"

#include <string.h>

#include "scheduler/log_values.h"
#include "scheduler/pbs/attributes.h"
#include "scheduler/plain_cgroups.h"

void pbs_set_anchors(CgroupAnchor anchors[PBS_ANCHOR_ROOM], const PbsConf *conf)
{
    memset(anchors, 0, PBS_ANCHOR_ROOM * sizeof *anchors);
    if (conf->is_torque) {
        anchors[0] = (CgroupAnchor){.text = "torque", .match = ANCHOR_EXACT};
    } else if (conf->cgroup_prefix) {
        anchors[0] = (CgroupAnchor){.text = conf->cgroup_prefix, .match = ANCHOR_PREFIX};
    } else {
        anchors[0] = (CgroupAnchor){.text = "pbs_jobs", .match = ANCHOR_PREFIX};
        anchors[1] = (CgroupAnchor){.text = "pbspro", .match = ANCHOR_PREFIX};
    }
}

static char *job_named(const char *name)
{
    PbsId id;
    if (!name || g_str_has_suffix(name, ".orphan") || !pbs_id_parse(name, &id) || id.is_array)
        return NULL;
    return log_job_id(id.number, id.index);
}

static char *job_of_slice(const char *parent, const char *name)
{
    gsize prefix = strlen(parent) - strlen(".slice");
    if (strncmp(parent, name, prefix) != 0 || name[prefix] != '-' || !g_str_has_suffix(name, ".slice"))
        return NULL;
    g_autoptr(GString) id = g_string_new(NULL);
    const char *end = name + strlen(name) - strlen(".slice");
    for (const char *at = name + prefix + 1; at < end; at++) {
        gboolean escaped = g_str_has_prefix(at, "\\x") && g_ascii_isxdigit(at[2]) && g_ascii_isxdigit(at[3]);
        g_string_append_c(id, escaped ? (char)(g_ascii_xdigit_value(at[2]) * 16 + g_ascii_xdigit_value(at[3]))
                                      : *at);
        at += escaped ? 3 : 0;
    }
    return job_named(id->str);
}

static char *read_names(char *const *names, guint *count, gboolean *provisional)
{
    if (!names[1])
        return NULL;
    gboolean in_service = g_str_has_suffix(names[0], ".service");
    *count = in_service ? 3 : 2;
    if (!in_service)
        return g_str_has_suffix(names[0], ".slice") ? job_of_slice(names[0], names[1]) : job_named(names[1]);
    g_autofree char *job = job_named(names[2]);
    if (!job || (!g_str_equal(names[1], "jobid") && !g_str_equal(names[1], "jobs")))
        return NULL;
    const char *dot = strchr(names[2], '.');
    *provisional = g_str_equal(names[1], "jobs") && dot && log_number(dot + 1) != UNKNOWN;
    return *provisional ? g_strdup(names[2]) : g_steal_pointer(&job);
}

gboolean pbs_locate(const CgroupAnchor *anchors, const char *path, JobPlace *place)
{
    return plain_cgroups_locate(anchors, read_names, path, place);
}
