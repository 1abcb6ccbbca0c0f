/* The files of /proc, /sys and cgroups, and the names that schedulers give to cgroups. */
#include "base/cgroup.h"
#include "capture/cgroup_tree.h"
#include "capture/descriptor_scan.h"
#include "capture/proc_reader.h"
#include "fuzz.h"
#include "recorder/host.h"
#include "sample/cgroup_counters.h"
#include "sample/device_filter.h"
#include "sample/rapl.h"
#include "sample/traffic.h"
#include "scheduler/gridengine/active_job.h"
#include "scheduler/htcondor/layout.h"
#include "scheduler/login_cgroups.h"
#include "scheduler/lsf/lsf.h"
#include "scheduler/pbs/cgroups.h"
#include "scheduler/slurm/cgroups.h"

/* The largest that there can be. Its CPU clock is the one thing that would not come from the input. */
#define PID 4194303

static gboolean process(Input input)
{
    input_make_files(input);
    ProcessEvent event;
    if (proc_read_usage(PID, &event) != PROC_READ)
        return FALSE;
    g_autoptr(Pedigree) pedigree = NULL;
    proc_read_pedigree(PID, &pedigree);
    g_autoptr(Description) description = proc_describe(event.process);
    g_autoptr(GBytes) libraries = proc_read_libraries(event.process, &event.uid);
    g_autofree char *cgroups = proc_read_cgroups(event.process);
    for (CgroupHierarchy hierarchy = 0; cgroups && hierarchy < CGROUP_HIERARCHY_COUNT; hierarchy++)
        g_free(cgroup_path_in(cgroups, hierarchy));
    g_autoptr(GArray) processes = g_array_new(FALSE, FALSE, sizeof(ProcessId));
    gboolean cut;
    g_autoptr(GHashTable) files = descriptor_scan(g_array_append_val(processes, event.process), &cut);
    return description && libraries && g_hash_table_size(files) > 0;
}

static gboolean cgroup_files(Input input)
{
    input_make_files(input);
    g_array_unref(cgroup_list_pids("/job", TRUE));
    g_free(slurm_name_job("/job", "/proc"));
    return cgroup_counters_read(&(CgroupMounts){TRUE, "", ""}, "/job").cpu_us != UNKNOWN ||
           cgroup_counters_read(&(CgroupMounts){FALSE, "", ""}, "/job").cpu_us != UNKNOWN;
}

static gboolean node_counters(Input input)
{
    input_make_files(input);
    g_autoptr(GPtrArray) rows = traffic_rows_new();
    for (const TrafficType *const *type = traffic_types; *type; type++)
        (*type)->read("/", rows);
    g_autoptr(Rapl) rapl = rapl_open("/");
    for (gint64 second = 1; rapl && second <= 2; second++)
        rapl_read(rapl, second * G_USEC_PER_SEC);
    node_busy_us("/");
    return rows->len > 0;
}

static gboolean cpuinfo(Input input)
{
    input_save(input, "/proc/cpuinfo");
    g_autofree char *model = host_find_processor(input.text);
    Frequencies *frequencies = frequencies_new("");
    gint64 khz = frequencies_khz(frequencies, 1);
    frequencies_free(frequencies);
    return model && khz != UNKNOWN;
}

static gboolean mountinfo(Input input)
{
    g_autoptr(MountTable) table = mount_table_new(fuzz_default_config(), input_save(input, "/mounts"), NULL);
    const GPtrArray *mounts = mount_table_list(table);
    for (guint i = 0; i < mounts->len; i++) {
        const Mount *mount = mounts->pdata[i];
        g_autofree char *path = g_strconcat(mount->path, "/file", NULL);
        mount_table_find(table, mount->number, path);
    }
    return mounts->len > 0;
}

static gboolean device_filter(Input input)
{
    g_autoptr(GBytes) program = input_exact_bytes(input);
    return device_filter_judge(g_bytes_get_data(program, NULL), input.size / sizeof(struct bpf_insn), 1) !=
           DEVICE_UNKNOWN;
}

/* A job's counters are read from these cgroups, so they must be the process's own or above it. */
static gboolean check_place(gboolean found, JobPlace *place, const char *path)
{
    if (found && *path == '/' && !strstr(path, "//")) {
        REQUIRE(g_str_has_prefix(path, place->job_path));
        REQUIRE(!place->step_path || g_str_has_prefix(path, place->step_path));
    }
    job_place_clear(place);
    *place = (JobPlace){0};
    return found;
}

static gboolean cgroup_name(Input input)
{
    const char *path = input.text;
    JobPlace place = {0};
    gboolean found = check_place(slurm_locate(path, NULL, &place), &place, path);
    found |= check_place(slurm_locate(path, "n1", &place), &place, path);
    found |= check_place(lsf_locate("a", path, &place), &place, path);
    found |= check_place(login_cgroups_locate("/user.slice", path, &place), &place, path);
    for (gboolean is_torque = FALSE; is_torque <= TRUE; is_torque++) {
        CgroupAnchor anchors[PBS_ANCHOR_ROOM] = {0};
        pbs_set_anchors(anchors, &(PbsConf){is_torque});
        found |= check_place(pbs_locate(anchors, path, &place), &place, path);
    }
    g_autofree char *slot = condor_slot_cgroup("htcondor", path);
    g_autofree char *scope = active_path_find_cgroup(&(ActivePath){NULL, 7, 1}, path);
    REQUIRE(!slot || g_str_has_prefix(path, slot));
    REQUIRE(!scope || g_str_has_prefix(path, scope));
    return found;
}

FUZZ_TARGET("kernel", {"process", process}, {"cgroup-files", cgroup_files}, {"node-counters", node_counters},
            {"cpuinfo", cpuinfo}, {"mountinfo", mountinfo}, {"device-filter", device_filter},
            {"cgroup-name", cgroup_name})
