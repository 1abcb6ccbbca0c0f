#include "capture/descriptor_scan.h"

#include <linux/kcmp.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/proc_reader.h"

typedef struct {
    dev_t device;
    char file_system[32];
} Device;

typedef struct {
    GHashTable *files;
    GHashTable *devices; /* by mount id; NULL for one that is in no list */
    ProcessId process;   /* this and the rest are of the one being read */
    int directory;
    gboolean has_usage, has_mounts;
    Usage usage;
} Scan;

static void open_file_free(void *data)
{
    OpenFile *file = data;
    g_free(file->path);
    g_free(file->file_system);
    g_array_unref(file->openings);
    g_free(file);
}

/* A line is "ID PARENT MAJOR:MINOR ... - TYPE ...". Ids are unique over all namespaces. */
static void read_mounts(Scan *scan, int directory, const char *path)
{
    g_autoptr(GBytes) text = file_read(directory, path, 16 * MIB);
    char *rest = text ? (char *)g_bytes_get_data(text, NULL) : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *type = strstr(line, " - "), *at = line;
        gsize id = g_ascii_strtoull(at, &at, 10);
        if (!type || !(at = strchr(at + 1, ' ')))
            continue;
        Device *device = g_new(Device, 1);
        guint64 major = g_ascii_strtoull(at, &at, 10);
        device->device = makedev(major, g_ascii_strtoull(at + 1, NULL, 10));
        type += strlen(" - ");
        g_strlcpy(device->file_system, strsep(&type, " "), sizeof device->file_system);
        g_hash_table_insert(scan->devices, GSIZE_TO_POINTER(id), device);
    }
}

/* A container can hold files that were opened outside it. */
static const Device *find_device(Scan *scan, gint64 mount_id)
{
    void *key = GSIZE_TO_POINTER(mount_id);
    if (g_hash_table_size(scan->devices) == 0)
        read_mounts(scan, AT_FDCWD, "/proc/self/mountinfo");
    if (!g_hash_table_contains(scan->devices, key) && !scan->has_mounts) {
        read_mounts(scan, scan->directory, "mountinfo");
        scan->has_mounts = TRUE;
    }
    if (!g_hash_table_contains(scan->devices, key))
        g_hash_table_insert(scan->devices, key, NULL);
    return g_hash_table_lookup(scan->devices, key);
}

/* Root must not touch a user's file. Anyone else asks only for what the kernel has cached. Returns FALSE for
 * what is known to be no regular file. */
static gboolean read_status(int directory, const char *link, OpenFile *file)
{
    struct statx status;
    if (geteuid() == 0 ||
        statx(directory, link, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_SIZE | STATX_MTIME, &status) != 0)
        return TRUE;
    file->size_bytes = (gint64)status.stx_size;
    file->modified_us = status.stx_mtime.tv_sec * SECOND_US + status.stx_mtime.tv_nsec / 1000;
    return S_ISREG(status.stx_mode);
}

static OpenFile *file_for(Scan *scan, const char *link, const char *path, int flags, const Device *device)
{
    g_autofree char *key =
        g_strdup_printf("%" G_GUINT64_FORMAT " %o %s", (guint64)device->device, flags, path);
    OpenFile *file = g_hash_table_lookup(scan->files, key);
    OpenFile fresh = {
        .flags = flags, .device = device->device, .size_bytes = UNKNOWN, .modified_us = UNKNOWN};
    if (file || !read_status(scan->directory, link, &fresh))
        return file;
    file = g_new(OpenFile, 1);
    *file = fresh;
    file->path = g_strdup(path);
    file->file_system = g_strdup(device->file_system);
    file->openings = g_array_new(FALSE, FALSE, sizeof(Opening));
    g_hash_table_insert(scan->files, g_steal_pointer(&key), file);
    return file;
}

/* 0 for the same opening, 1 or 2 for their order, and -1 where the kernel does not say. */
static long compare_openings(int pid, int descriptor, int other_pid, int other_descriptor)
{
    return syscall(SYS_kcmp, pid, other_pid, KCMP_FILE, descriptor, other_descriptor);
}

/* Two that cannot be told apart count as one, which never counts a byte twice. So do all that append, since
 * each one's offset is the file's end. */
static Opening *opening_for(OpenFile *file, ProcessId process, int descriptor)
{
    int pid = process_id_pid(process);
    guint low = 0, high = file->openings->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        Opening *other = &g_array_index(file->openings, Opening, middle);
        long order =
            file->flags & O_APPEND
                ? 0
                : compare_openings(pid, descriptor, process_id_pid(other->process), other->descriptor);
        if (order == 1)
            high = middle;
        else if (order == 2)
            low = middle + 1;
        else
            return other;
    }
    Opening opening = {process, descriptor, .holders = USAGE_UNKNOWN};
    opening.inherited = compare_openings(pid, descriptor, getpid(), descriptor) == 0;
    g_array_insert_val(file->openings, low, opening);
    return &g_array_index(file->openings, Opening, low);
}

static void count_holder(Scan *scan, Opening *opening)
{
    char text[512];
    if (!scan->has_usage && file_read_small(scan->directory, "io", text, sizeof text) > 0)
        proc_add_io(&scan->usage, text);
    scan->has_usage = TRUE;
    if (opening->counted != scan->process)
        usage_add(&opening->holders, &scan->usage);
    opening->counted = scan->process;
}

/* A container's /dev is a plain tmpfs, so its devices can be known only by their place. */
static gboolean read_path(int directory, const char *link, char path[PATH_MAX])
{
    ssize_t length = readlinkat(directory, link, path, PATH_MAX - 1);
    path[MAX(length, 0)] = '\0';
    if (g_str_has_suffix(path, " (deleted)"))
        path[length - strlen(" (deleted)")] = '\0';
    return path[0] == '/' && (!g_str_has_prefix(path, "/dev/") || g_str_has_prefix(path, "/dev/shm/"));
}

/* The link is read twice, since the number may meanwhile have gone to another file. */
static void read_descriptor(Scan *scan, const char *name)
{
    char link[32], details[32], path[PATH_MAX], again[PATH_MAX], text[256];
    g_snprintf(link, sizeof link, "fd/%s", name);
    g_snprintf(details, sizeof details, "fdinfo/%s", name);
    if (!read_path(scan->directory, link, path) ||
        file_read_small(scan->directory, details, text, sizeof text) <= 0 ||
        !read_path(scan->directory, link, again) || !g_str_equal(path, again))
        return;
    const char *flags_line = strstr(text, "flags:");
    int flags = flags_line ? (int)g_ascii_strtoull(flags_line + strlen("flags:"), NULL, 8) : O_PATH;
    if (flags & O_PATH || (flags & O_DIRECTORY && (flags & O_ACCMODE) == O_RDONLY))
        return;
    const Device *device = find_device(scan, text_find_number(text, "mnt_id:", 0));
    OpenFile *file = device ? file_for(scan, link, path, flags & (O_ACCMODE | O_APPEND), device) : NULL;
    if (!file)
        return;
    Opening *opening = opening_for(file, scan->process, (int)g_ascii_strtoll(name, NULL, 10));
    opening->offset = MAX(opening->offset, text_find_number(text, "pos:", 0));
    count_holder(scan, opening);
}

/* The open directory stays with the process that it was opened for, even if its pid is used again. */
static gboolean is_same_process(int directory, ProcessId process)
{
    char text[1024];
    guint64 up_to_start[23];
    return file_read_small(directory, "stat", text, sizeof text) > 0 &&
           proc_parse_stat(text, up_to_start, G_N_ELEMENTS(up_to_start)) &&
           process_id(process_id_pid(process), (gint64)up_to_start[G_N_ELEMENTS(up_to_start) - 1]) == process;
}

/* Returns FALSE if it has more than `most` descriptors. */
static gboolean read_process(Scan *scan, ProcessId process, guint most)
{
    g_autofree char *path = g_strdup_printf("/proc/%d", process_id_pid(process));
    g_autofree char *descriptors = g_strconcat(path, "/fd", NULL);
    auto_descriptor directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || !is_same_process(directory, process))
        return TRUE;
    *scan = (Scan){scan->files, scan->devices, process, directory, .usage = USAGE_UNKNOWN};
    g_autoptr(GDir) listing = g_dir_open(descriptors, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (most-- == 0)
            return FALSE;
        read_descriptor(scan, name);
    }
    return TRUE;
}

GHashTable *descriptor_scan(const GArray *processes, gboolean *cut)
{
    g_autoptr(GHashTable) devices = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Scan scan = {g_hash_table_new_full(g_str_hash, g_str_equal, g_free, open_file_free), devices};
    guint count = MIN(processes->len, MOST_SCANNED_PROCESSES);
    *cut = count < processes->len;
    for (guint i = 0; i < count; i++)
        *cut |= !read_process(&scan, g_array_index(processes, ProcessId, i),
                              MIN(MOST_SCANNED_DESCRIPTORS / count, MOST_PROCESS_DESCRIPTORS));
    return scan.files;
}
