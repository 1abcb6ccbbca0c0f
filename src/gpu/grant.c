#include "gpu/grant.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cgroup.h"
#include "base/files.h"
#include "sample/device_filter.h"

#define DEVICES_MOUNT "/sys/fs/cgroup/devices"

/* devices.list says "a *:* rwm" whatever is denied, so only a member can tell. It joins no other controller,
 * and so is not charged, counted, frozen or killed with the job. */
static gboolean join_devices(const char *cgroup)
{
    g_autofree char *path = g_build_filename(DEVICES_MOUNT, cgroup, "tasks", NULL);
    auto_descriptor tasks = open(path, O_WRONLY | O_CLOEXEC);
    return tasks >= 0 && file_write_all(tasks, "0", 1);
}

/* Unlike open, this does not reach the driver. */
static DeviceVerdict try_node(const char *node)
{
    if (access(node, R_OK | W_OK) == 0)
        return DEVICE_ALLOWED;
    return errno == EPERM ? DEVICE_DENIED : DEVICE_UNKNOWN;
}

static DeviceVerdict ask_filters(const GPtrArray *filters, dev_t device)
{
    DeviceVerdict verdict = DEVICE_ALLOWED;
    for (guint i = 0; verdict == DEVICE_ALLOWED && i < filters->len; i++) {
        gsize size;
        const struct bpf_insn *program = g_bytes_get_data(filters->pdata[i], &size);
        verdict = device_filter_judge(program, size / sizeof *program, device);
    }
    return verdict;
}

GpuGrant grant_find(const char *root, const GpuQuestion *question)
{
    GpuGrant unknown = {question->token}, grant = unknown;
    g_autofree char *directory = g_strconcat(cgroup_mount(CGROUP_UNIFIED), question->cgroup, NULL);
    g_autoptr(GPtrArray) filters = question->unified ? device_filters_load(directory) : NULL;
    if (question->unified ? !filters : !join_devices(question->cgroup))
        return unknown;
    for (int minor = 0; minor < MOST_GPUS; minor++) {
        g_autofree char *node = g_strdup_printf("%s/dev/nvidia%d", root, minor);
        struct stat status;
        if (stat(node, &status) != 0 || !S_ISCHR(status.st_mode))
            continue;
        DeviceVerdict verdict = filters ? ask_filters(filters, status.st_rdev) : try_node(node);
        if (verdict == DEVICE_UNKNOWN)
            return unknown;
        grant.is_known = TRUE;
        grant.minors |= (guint64)(verdict == DEVICE_ALLOWED) << minor;
    }
    return grant;
}
