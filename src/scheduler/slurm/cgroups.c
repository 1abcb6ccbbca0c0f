/* v1: .../slurm[_NODE]/uid_U/job_J/step_S[/task_T]
 * v2: .../[NODE_]slurmstepd.scope/{job_J,SLUID}/step_S/{slurm,user/task_T}
 *
 * T is the task's rank in the step only under v1's cpuacct. Elsewhere some releases count on each node from
 * 0. */
#include "scheduler/slurm/cgroups.h"

#include <string.h>

#include "base/files.h"
#include "base/list.h"
#include "base/text.h"

#define SCOPE "slurmstepd.scope"
#define DIGITS "0123456789"
#define SLUID_DIGITS 13

static const char *intern_joined(const char *first, const char *second)
{
    g_autofree char *joined = g_strconcat(first, second, NULL);
    return g_intern_string(joined);
}

CgroupAnchor *slurm_anchors_new(const SlurmConf *conf, gboolean unified, const char *node)
{
    CgroupAnchor *anchors = g_new0(CgroupAnchor, 3);
    if (!conf->cgroup_tracking && !conf->cgroup_gathering && !conf->cgroup_tasks)
        return anchors;
    CgroupHierarchy hierarchy = unified                  ? CGROUP_UNIFIED
                                : conf->cgroup_tracking  ? CGROUP_FREEZER
                                : conf->cgroup_gathering ? CGROUP_CPUACCT
                                                         : CGROUP_CPUSET;
    anchors[0] = (CgroupAnchor){hierarchy, unified ? SCOPE : "slurm", ANCHOR_EXACT};
    if (node)
        anchors[1] = (CgroupAnchor){hierarchy,
                                    unified ? intern_joined(node, "_" SCOPE) : intern_joined("slurm_", node),
                                    ANCHOR_EXACT};
    else if (unified)
        anchors[1] = (CgroupAnchor){hierarchy, "_" SCOPE, ANCHOR_SUFFIX};
    else
        anchors[1] = (CgroupAnchor){hierarchy, "slurm_", ANCHOR_PREFIX};
    return anchors;
}

/* What follows `prefix` in `name`, if anything does. */
static const char *after(const char *name, const char *prefix)
{
    return name && g_str_has_prefix(name, prefix) && name[strlen(prefix)] ? name + strlen(prefix) : NULL;
}

static const char *number_after(const char *name, const char *prefix)
{
    const char *number = after(name, prefix);
    return number && !number[strspn(number, DIGITS)] ? number : NULL;
}

static gboolean is_sluid(const char *name)
{
    return name && name[0] == 's' && strlen(name + 1) == SLUID_DIGITS &&
           strspn(name + 1, DIGITS "ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_DIGITS;
}

/* The path from the root down to and including `last`. */
static char *path_to(char *const *names, char *const *last)
{
    GString *path = g_string_new(NULL);
    for (; names <= last && *names; names++) {
        if (**names)
            g_string_append(g_string_append_c(path, '/'), *names);
    }
    return g_string_free(path, FALSE);
}

/* `last` is the name of the cgroup that holds the step's tasks. */
static void read_step(char *const *names, const char *step, char *const *last, JobPlace *place)
{
    place->step = g_strdup(step);
    place->step_path = path_to(names, last);
    if (g_str_equal(step, "extern"))
        return;
    place->task_variable = "SLURM_PROCID";
    place->has_one_task = g_str_equal(step, "batch") || g_str_equal(step, "interactive");
    place->task_cgroup = number_after(last[1], "task_") ? g_strdup(last[1]) : NULL;
    place->task = UNKNOWN;
}

static gboolean read_v1(char *const *names, char *const *anchor, JobPlace *place)
{
    const char *node = after(anchor[0], "slurm_");
    gint64 uid;
    if ((!node && !g_str_equal(anchor[0], "slurm")) ||
        !text_to_integer(number_after(anchor[1], "uid_"), &uid) || !number_after(anchor[2], "job_"))
        return FALSE;
    place->job = g_strdup(after(anchor[2], "job_"));
    place->node = g_strdup(node);
    place->uid = uid;
    place->job_path = path_to(names, anchor + 2);
    if (after(anchor[3], "step_"))
        read_step(names, after(anchor[3], "step_"), anchor + 3, place);
    if (place->task_cgroup && !text_to_integer(after(place->task_cgroup, "task_"), &place->task))
        place->task = UNKNOWN;
    return TRUE;
}

static gboolean read_v2(char *const *names, char *const *anchor, JobPlace *place)
{
    gboolean names_node = g_str_has_suffix(anchor[0], "_" SCOPE);
    if ((!names_node && !g_str_equal(anchor[0], SCOPE)) ||
        (!number_after(anchor[1], "job_") && !is_sluid(anchor[1])))
        return FALSE;
    place->provisional = is_sluid(anchor[1]);
    place->job = g_strdup(place->provisional ? anchor[1] : after(anchor[1], "job_"));
    if (names_node)
        place->node = g_strndup(anchor[0], strlen(anchor[0]) - strlen("_" SCOPE));
    place->job_path = path_to(names, anchor + 1);
    if (after(anchor[2], "step_") && g_strcmp0(anchor[3], "user") == 0)
        read_step(names, after(anchor[2], "step_"), anchor + 3, place);
    return TRUE;
}

/* Users can give any name to cgroups below their own task's, and below the one that systemd delegates to
 * them. So the job nearest the root holds, and the search ends at a user's manager. */
gboolean slurm_locate(const char *path, const char *node, JobPlace *place)
{
    *place = (JobPlace){.uid = UNKNOWN};
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name && !g_str_has_prefix(*name, "user@"); name++) {
        if (!read_v1(names, name, place) && !read_v2(names, name, place))
            continue;
        if (!node || !place->node || g_str_equal(node, place->node))
            return TRUE;
        job_place_clear(place);
        break;
    }
    return FALSE;
}

/* The title is "slurmstepd: [J.S]", perhaps with more before the closing bracket. Anyone can take that
 * title, so the process must be root's. */
static char *job_in_title(const char *proc, const char *pid)
{
    g_autofree char *path = g_build_filename(proc, pid, NULL);
    auto_descriptor process = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    char text[1024];
    if (process < 0 || file_read_small(process, "status", text, sizeof text) < 0 ||
        text_find_number(text, "Uid:", -1) != 0 || file_read_small(process, "cmdline", text, sizeof text) < 0)
        return NULL;
    const char *id = after(text, "slurmstepd: [");
    gsize length = id ? strspn(id, DIGITS) : 0;
    return length > 0 && id[length] == '.' ? g_strndup(id, length) : NULL;
}

static char *job_of_step(const char *directory, const char *step, const char *proc)
{
    g_autofree char *path = g_build_filename(directory, step, "slurm", "cgroup.procs", NULL);
    char text[1024];
    file_read_small(AT_FDCWD, path, text, sizeof text);
    g_auto(GStrv) pids = g_strsplit(text, "\n", -1);
    char *job = NULL;
    /* The last piece is empty, or a number that was cut short. */
    for (char **pid = pids; !job && pid[0] && pid[1]; pid++)
        job = job_in_title(proc, *pid);
    return job;
}

char *slurm_name_job(const char *directory, const char *proc)
{
    g_autoptr(GDir) steps = g_dir_open(directory, 0, NULL);
    char *job = NULL;
    for (const char *name; steps && !job && (name = g_dir_read_name(steps));) {
        if (after(name, "step_"))
            job = job_of_step(directory, name, proc);
    }
    return job;
}

/* Debian calls the program slurmstepd-wlm. Its child takes the user's uid before it becomes a task, and keeps
 * its title until then. The extern step's sleep may be one name of a multi-call binary, so its arguments
 * tell. */
gboolean slurm_owns_process(const char *step, gint64 uid, const char *executable, GBytes *arguments)
{
    const char *name = executable ? strrchr(executable, '/') : NULL;
    const char *first = list_next(arguments, NULL);
    if (name && g_str_has_prefix(name, "/slurmstepd"))
        return uid == 0 || (first && g_str_has_prefix(first, "slurmstepd: "));
    return uid == 0 && g_strcmp0(step, "extern") == 0 && list_length(arguments) == 2 &&
           (g_str_equal(first, "sleep") || g_str_has_suffix(first, "/sleep")) &&
           g_str_equal(list_next(arguments, first), "100000000");
}
