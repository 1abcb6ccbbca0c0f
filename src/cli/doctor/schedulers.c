/* From the scheduler to the hooks. No scheduler is started, so nothing is recorded. */
#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/timerfd.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/format.h"
#include "record/json.h"
#include "recorder/watchlist.h"

/* Ends with a zeroed entry. With `faults`, one that cannot be opened gets a line and is counted there. */
static Scheduler *open_schedulers(Checkup *checkup, guint *faults)
{
    PipelineSettings pipeline = checkup_pipeline(checkup, NULL);
    SchedulerSettings settings = {pipeline.config, pipeline.node, checkup->data_directory};
    GArray *schedulers = g_array_new(TRUE, TRUE, sizeof(Scheduler));
    for (const SchedulerType *const *type = scheduler_types; *type; type++) {
        g_autoptr(GError) error = NULL;
        Scheduler scheduler = {*type, (*type)->open(&settings, &error)};
        checkup->subject = (*type)->name;
        if (scheduler.self)
            g_array_append_val(schedulers, scheduler);
        else if (error && faults && ++*faults)
            checkup_blame(
                checkup, CHECK_BROKEN,
                page_printf(checkup->call->page, "correct that, or the keys in [%s]", (*type)->name), error);
    }
    checkup->subject = NULL;
    return (Scheduler *)g_array_free(schedulers, FALSE);
}

/* Anyone can give a process such a name, so only root's and the caller's count. */
static gboolean is_running(const char *daemon)
{
    g_autoptr(GDir) processes = daemon ? g_dir_open("/proc", 0, NULL) : NULL;
    g_autofree char *start = g_strdup_printf("Name:\t%.15s\n", daemon ? daemon : "");
    for (const char *name; processes && (name = g_dir_read_name(processes));) {
        char status[1024];
        g_autofree char *path = g_build_filename("/proc", name, "status", NULL);
        if (!g_ascii_isdigit(*name) || file_read_small(AT_FDCWD, path, status, sizeof status) <= 0 ||
            !g_str_has_prefix(status, start))
            continue;
        gint64 uid = text_find_number(status, "Uid:", UNKNOWN);
        if (uid == 0 || uid == geteuid())
            return TRUE;
    }
    return FALSE;
}

static gboolean runs_jobs(Checkup *checkup, const Scheduler *scheduler, const HostRole *role)
{
    return scheduler->type->auxiliary || checkup_pipeline(checkup, NULL).node ||
           is_running(role->node_daemon);
}

static gboolean try_queue(const Checkup *checkup, const Scheduler *scheduler, GError **error)
{
    auto_descriptor timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    struct itimerspec time = {
        .it_value = {checkup->timeout_us / SECOND_US, checkup->timeout_us % SECOND_US * 1000}};
    timerfd_settime(timer, 0, &time, NULL);
    if (!scheduler->type->try_queue || scheduler->type->try_queue(scheduler->self, timer, error))
        return TRUE;
    g_prefix_error(error, "the queue was not read in %s: ", checkup->timeout);
    return FALSE;
}

static const char *name_role(Page *page, const Scheduler *scheduler, const HostRole *role, gboolean is_node)
{
    if (scheduler->type->auxiliary)
        return "a host whose logins are recorded";
    if (role->is_controller)
        return is_node ? "the controller and a compute node" : "the controller";
    return is_node ? "a compute node"
                   : page_printf(page, "a login node, since no %s runs here", role->node_daemon);
}

static void note_any(Checkup *checkup, const char *fact, gboolean value)
{
    checkup_note(checkup, fact, value || checkup_knows(checkup, fact));
}

static void judge_scheduler(Checkup *checkup, const Scheduler *scheduler)
{
    g_auto(HostRole) role = scheduler_describe(scheduler);
    g_autoptr(GError) error = NULL;
    const char *cluster = scheduler->type->cluster(scheduler->self);
    const json_t *recorded = json_object_get(checkup_vitals(checkup), "clusters");
    gboolean is_node = runs_jobs(checkup, scheduler, &role);
    note_any(checkup, FACT_CONTROLLER, role.is_controller);
    note_any(checkup, FACT_RUNS_JOBS, is_node);
    note_any(checkup, FACT_LOGINS, scheduler->type->auxiliary);
    note_any(checkup, FACT_SENDS_SPOOL, is_node && role.node_sends_spool);
    if (role.is_controller || is_node)
        json_array_append_new(json_object_get(checkup->facts, "clusters"), json_string(cluster));
    if (!scheduler->type->auxiliary)
        json_put_text(checkup->facts, "cluster", cluster);
    checkup->subject = scheduler->type->name;
    if (role.is_controller && !try_queue(checkup, scheduler, &error))
        checkup_blame(checkup, CHECK_BROKEN, NULL, error);
    else if (recorded && !field_is(recorded, scheduler->type->name, cluster))
        checkup_say(
            checkup, CHECK_BROKEN,
            "read the agent's log, name the scheduler's configuration in jobtrail's, and restart the agent",
            "the running agent does not record the cluster %s", cluster);
    else
        checkup_say(checkup, CHECK_OK, NULL, "in the cluster %s, this is %s", cluster,
                    name_role(checkup->call->page, scheduler, &role, is_node));
}

static gboolean skip_on_server(Checkup *checkup)
{
    if (checkup_knows(checkup, FACT_SERVERS_DATA))
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this is a server's data directory");
    return checkup_knows(checkup, FACT_SERVERS_DATA);
}

void check_scheduler(Checkup *checkup)
{
    checkup_note(checkup, "scheduler", TRUE);
    if (skip_on_server(checkup))
        return;
    json_put_array(checkup->facts, "clusters");
    guint faults = 0;
    g_autofree Scheduler *schedulers = open_schedulers(checkup, &faults);
    for (const Scheduler *scheduler = schedulers; scheduler->type; scheduler++)
        judge_scheduler(checkup, scheduler);
    if (schedulers->type)
        return;
    gboolean agent_has_one = json_object_size(json_object_get(checkup_vitals(checkup), "clusters")) > 0;
    PipelineSettings settings = checkup_pipeline(checkup, NULL);
    checkup_note(checkup, "scheduler", faults == 0 && !agent_has_one);
    if (faults > 0)
        return;
    if (agent_has_one)
        checkup_say(checkup, CHECK_UNCHECKED,
                    "name its configuration in jobtrail's, or run this in the agent's environment",
                    "the agent has found a scheduler that this command cannot");
    else if (!checkup_vitals(checkup) && pipeline_server_url(&settings))
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this host has none, and only asks the server");
    else
        checkup_say(checkup, CHECK_BROKEN,
                    "name its configuration in the scheduler's section of jobtrail's, or use jobtrail run",
                    "no scheduler is configured on this host, so no batch job is recorded");
}

static void judge_source(Checkup *checkup, const SchedulerSource *source)
{
    if (!source->path) {
        checkup_say(checkup, CHECK_BROKEN, source->advice, "the scheduler names no place for %s",
                    source->holds);
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *parent = g_path_get_dirname(source->path);
    auto_descriptor file = open(source->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        fail_errno(&error, "cannot read %s from %s", source->holds, source->path);
    if (!error)
        checkup_say(checkup, CHECK_OK, NULL, "%s can be read from %s", source->holds, source->path);
    else if (errno == EACCES)
        checkup_blame(checkup, CHECK_BROKEN,
                      "export it to this host's root, or run the agent as the scheduler's user", error);
    else if (error->code == ERROR_NOT_FOUND && source->comes_late && g_file_test(parent, G_FILE_TEST_IS_DIR))
        checkup_say(checkup, CHECK_OK, NULL, "%s will come from %s, once a job has ended", source->holds,
                    source->path);
    else
        checkup_blame(checkup, CHECK_BROKEN, source->advice, error);
}

void check_spool(Checkup *checkup)
{
    if (skip_on_server(checkup))
        return;
    g_autofree Scheduler *schedulers = open_schedulers(checkup, NULL);
    for (const Scheduler *scheduler = schedulers; scheduler->type; scheduler++) {
        g_auto(HostRole) role = scheduler_describe(scheduler);
        checkup->subject = scheduler->type->name;
        for (guint i = 0; i < role.sources->len; i++)
            judge_source(checkup, &g_array_index(role.sources, SchedulerSource, i));
        if (role.sources->len == 0)
            checkup_say(checkup, CHECK_SKIPPED, NULL, "this host has none to read");
    }
    if (!schedulers->type)
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this host has no scheduler");
}

static gboolean is_mounted(CgroupHierarchy hierarchy)
{
    struct statfs status;
    return statfs(cgroup_mount(hierarchy), &status) == 0 &&
           (status.f_type == CGROUP_SUPER_MAGIC || status.f_type == CGROUP2_SUPER_MAGIC);
}

static gboolean counts_memory(void)
{
    char controllers[512];
    g_autofree char *path = g_build_filename(cgroup_mount(CGROUP_UNIFIED), "cgroup.controllers", NULL);
    if (!cgroup_is_unified())
        return is_mounted(CGROUP_MEMORY);
    return file_read_small(AT_FDCWD, path, controllers, sizeof controllers) > 0 &&
           strstr(controllers, "memory");
}

static void judge_cgroups(Checkup *checkup, const Scheduler *scheduler, const HostRole *role)
{
    const CgroupAnchor *anchors = scheduler->type->anchors ? scheduler->type->anchors(scheduler->self) : NULL;
    const CgroupAnchor *unmounted = anchors;
    while (unmounted && unmounted->text && is_mounted(unmounted->hierarchy))
        unmounted++;
    if (role->no_cgroups)
        checkup_say(checkup, CHECK_BROKEN, role->no_cgroups,
                    "jobs get no cgroups, so their processes are not recorded");
    else if (!anchors || !anchors->text)
        checkup_say(checkup, CHECK_SKIPPED, NULL, "its jobs are known by descent, and need none");
    else if (unmounted->text)
        checkup_say(checkup, CHECK_BROKEN,
                    "mount it, or give the agent's container the host's /sys/fs/cgroup",
                    "%s is no cgroup file system, so no job is found", cgroup_mount(unmounted->hierarchy));
    else if (!counts_memory())
        checkup_say(checkup, CHECK_WARNING, "enable the memory controller",
                    "cgroups count no memory here, so that of jobs is estimated");
    else
        checkup_say(checkup, CHECK_OK, NULL, "jobs are looked for in %s", cgroup_mount(anchors->hierarchy));
}

static gboolean skip_without_jobs(Checkup *checkup)
{
    if (skip_on_server(checkup))
        return TRUE;
    if (!checkup_knows(checkup, FACT_RUNS_JOBS))
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this host runs no jobs");
    return !checkup_knows(checkup, FACT_RUNS_JOBS);
}

void check_cgroups(Checkup *checkup)
{
    if (skip_without_jobs(checkup))
        return;
    g_autofree Scheduler *schedulers = open_schedulers(checkup, NULL);
    for (const Scheduler *scheduler = schedulers; scheduler->type; scheduler++) {
        g_auto(HostRole) role = scheduler_describe(scheduler);
        checkup->subject = scheduler->type->name;
        if (runs_jobs(checkup, scheduler, &role))
            judge_cgroups(checkup, scheduler, &role);
    }
}

/* They are never drained or told of a job, and go with this process. */
static gboolean try_hooks(Checkup *checkup, char **lack, GError **error)
{
    g_autofree Scheduler *schedulers = open_schedulers(checkup, NULL);
    Watchlist watchlist;
    CaptureSettings settings = {0};
    watchlist_init(&watchlist, schedulers);
    watchlist_apply(&watchlist, &settings);
    checkup_extend(checkup, MINUTE_US);
    void *source = bpf_capture.open(&settings, error);
    if (source) {
        *lack = bpf_capture.describe_lack(source, &(gboolean){FALSE});
        bpf_capture.close(source);
    }
    watchlist_clear(&watchlist);
    return source != NULL;
}

static void judge_hooks(Checkup *checkup, const char *lack, const char *all_well)
{
    if (lack)
        checkup_say(checkup, CHECK_WARNING, "start the agent with JOBTRAIL_DEBUG=1 for the kernel's reasons",
                    "%s", lack);
    else
        checkup_say(checkup, CHECK_OK, NULL, "%s", all_well);
}

void check_bpf(Checkup *checkup)
{
    if (skip_without_jobs(checkup))
        return;
    const json_t *vitals = checkup_vitals(checkup);
    const char *wanted = config_text(checkup_pipeline(checkup, NULL).config, "capture", "source");
    const char *advice = "run the agent as root, on a kernel with BTF";
    g_autofree char *lack = NULL;
    g_autoptr(GError) error = NULL;
    if (field_is(vitals, "capture", bpf_capture.name))
        judge_hooks(checkup, json_get_text(vitals, "lack"), "the agent's hooks are loaded");
    else if (json_get_text(vitals, "passed_over"))
        fail(&error, ERROR_FAILED, "%s", json_get_text(vitals, "passed_over"));
    else if (g_str_equal(wanted, procfs_capture.name))
        checkup_say(checkup, CHECK_SKIPPED, NULL,
                    "source in [capture] is procfs, so short processes are missed");
    else if (geteuid() != 0)
        checkup_say(checkup, CHECK_UNCHECKED, "run this as root", "only root can try the hooks");
    else if (try_hooks(checkup, &lack, &error))
        judge_hooks(checkup, lack, "the kernel takes the hooks");
    if (!error)
        return;
    gboolean falls_back = !g_str_equal(wanted, bpf_capture.name);
    g_prefix_error(&error, "%s, because ",
                   falls_back ? "short processes are missed" : "the agent cannot start");
    checkup_blame(checkup, falls_back ? CHECK_WARNING : CHECK_BROKEN, advice, error);
}
