#include "gpu/lineage.h"

#include <string.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/text.h"

/* The kernel's fixed inode for the first pid namespace. */
#define HOST_PID_NAMESPACE 0xEFFFFFFCU

/* In /proc/PID/stat, counted from the field behind the name. */
enum {
    PARENT_FIELD = 1,
    START_FIELD = 19
};

static gboolean has_gpu_open(guint pid)
{
    g_autofree char *directory = g_strdup_printf("/proc/%u/fd", pid);
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    for (const char *name; files && (name = g_dir_read_name(files));) {
        g_autofree char *link = g_build_filename(directory, name, NULL);
        g_autofree char *path = g_file_read_link(link, NULL);
        if (path && strstr(path, "/dev/nvidia"))
            return TRUE;
    }
    return FALSE;
}

/* The driver may give the host's pids to a caller in another namespace, where they name other processes. */
static gboolean may_be_meant(guint pid)
{
    struct stat namespace;
    return (stat("/proc/self/ns/pid", &namespace) == 0 && namespace.st_ino == HOST_PID_NAMESPACE) ||
           has_gpu_open(pid);
}

void lineage_trace(GpuProcess *process, guint pid)
{
    gint64 next = may_be_meant(pid) ? pid : 0;
    for (int i = 0; next > 0 && i < LINEAGE_LENGTH; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d/stat", (int)next);
        char text[1024];
        file_read_small(AT_FDCWD, path, text, sizeof text);
        const char *name_end = strrchr(text, ')');
        g_auto(GStrv) fields = g_strsplit(name_end && name_end[1] ? name_end + 2 : "", " ", START_FIELD + 2);
        GpuPid found = {(int)next};
        if (g_strv_length(fields) <= START_FIELD ||
            !text_to_integer(fields[START_FIELD], &found.start_ticks) ||
            !text_to_integer(fields[PARENT_FIELD], &next))
            return;
        process->lineage[i] = found;
        process->is_mps_server |= i == 0 && strstr(text, " (nvidia-cuda-mps) ");
    }
}
