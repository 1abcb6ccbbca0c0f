#include "capture/proc_reader.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/proc_errand.h"

enum {
    FORKED_WITHOUT_EXEC = 0x40
};

/* The fields of /proc/PID/stat, counted from 1. */
enum {
    STAT_STATE = 3,
    STAT_PARENT,
    STAT_FLAGS = 9,
    STAT_MINOR_FAULTS,
    STAT_MAJOR_FAULTS = 12,
    STAT_THREADS = 20,
    STAT_START = 22,
    STAT_END_CODE = 27,
    STAT_START_STACK,
    STAT_PROCESSOR = 39
};

typedef struct Request Request;
struct Request {
    int pid;
    void (*read)(Request *request, int directory);
    gboolean found;
    ProcessEvent event;
    Description *description;
    GBytes *libraries;
    GArray *threads;
    Pedigree *pedigree;
    char *cgroups;
};

gboolean proc_parse_stat(char *text, guint64 *fields, gsize count)
{
    char *at = strrchr(text, ')');
    if (!at || strlen(at) < strlen(") S 1"))
        return FALSE;
    at += strlen(") S");
    for (gsize i = STAT_PARENT; i < count; i++)
        fields[i] = g_ascii_strtoull(at, &at, 10);
    return TRUE;
}

static gboolean read_stat(int directory, ProcessEvent *event, int pid)
{
    char text[1024];
    guint64 fields[STAT_PROCESSOR + 1];
    file_read_small(directory, "stat", text, sizeof text);
    if (!proc_parse_stat(text, fields, G_N_ELEMENTS(fields)))
        return FALSE;
    event->delays.counts[DELAY_MINOR_FAULTS] = (gint64)fields[STAT_MINOR_FAULTS];
    event->delays.counts[DELAY_MAJOR_FAULTS] = (gint64)fields[STAT_MAJOR_FAULTS];
    event->threads = (gint64)fields[STAT_THREADS];
    event->processor = (gint64)fields[STAT_PROCESSOR];
    event->process = process_id(pid, (gint64)fields[STAT_START]);
    event->parent = process_id((gint64)fields[STAT_PARENT], 0);
    event->forked = (fields[STAT_FLAGS] & FORKED_WITHOUT_EXEC) != 0;
    event->image = fields[STAT_START_STACK] ? fields[STAT_END_CODE] ^ fields[STAT_START_STACK] : 0;
    return TRUE;
}

static gint64 status_bytes(const char *status, const char *name)
{
    gint64 kibibytes = text_find_number(status, name, UNKNOWN);
    return kibibytes < 0 || kibibytes > G_MAXINT64 / KIB ? UNKNOWN : kibibytes * KIB;
}

void proc_add_io(Usage *usage, const char *text)
{
    usage_add(usage, &(Usage){
                         .cpu_us = UNKNOWN,
                         .all_read_bytes = text_find_number(text, "rchar:", UNKNOWN),
                         .all_write_bytes = text_find_number(text, "wchar:", UNKNOWN),
                         .block_read_bytes = text_find_number(text, "read_bytes:", UNKNOWN),
                         .block_write_bytes = text_find_number(text, "write_bytes:", UNKNOWN),
                     });
}

/* The line has a pid for each level of namespaces, the innermost last. */
static void read_inner_pid(int directory, const char *status, ProcessEvent *event)
{
    const char *line = strstr(status, "\nNSpid:\t");
    const char *outer = line ? line + strlen("\nNSpid:\t") : "";
    const char *inner = memrchr(outer, '\t', strcspn(outer, "\n"));
    struct stat namespace;
    if (!inner || fstatat(directory, "ns/pid", &namespace, 0) != 0)
        return;
    event->inner_pid = g_ascii_strtoull(inner, NULL, 10);
    event->pid_namespace = namespace.st_ino;
}

static void read_usage(Request *request, int directory)
{
    ProcessEvent *event = &request->event;
    clockid_t clock;
    struct timespec cpu;
    if (clock_getcpuclockid(request->pid, &clock) == 0 && clock_gettime(clock, &cpu) == 0)
        event->usage.cpu_us = cpu.tv_sec * SECOND_US + cpu.tv_nsec / 1000;
    request->threads = proc_threads_read(request->pid);
    g_autoptr(GBytes) status = file_read(directory, "status", MIB);
    /* Last, so that it vouches that the pid was this process's all along. */
    request->found = status && read_stat(directory, event, request->pid);
    if (!request->found)
        return;
    const char *text = g_bytes_get_data(status, NULL);
    event->uid = text_find_number(text, "Uid:", UNKNOWN);
    read_inner_pid(directory, text, event);
    event->memory = (ProcessMemory){status_bytes(text, "RssAnon:"),
                                    status_bytes(text, "RssShmem:"),
                                    status_bytes(text, "RssFile:"),
                                    status_bytes(text, "VmHWM:"),
                                    UNKNOWN,
                                    status_bytes(text, "VmSize:")};
}

static char *read_link(int directory, const char *name)
{
    char path[PATH_MAX + 1];
    ssize_t length = readlinkat(directory, name, path, sizeof path - 1);
    if (length < 0)
        return NULL;
    path[length] = '\0';
    if (g_str_has_suffix(path, " (deleted)"))
        path[length - strlen(" (deleted)")] = '\0';
    return g_strdup(path);
}

static GBytes *read_list(int directory, const char *name, gsize limit)
{
    g_autoptr(GBytes) bytes = file_read(directory, name, limit);
    return bytes ? list_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : NULL;
}

static gboolean parse_identity(GBytes *status, Identity *identity)
{
    const char *text = status ? g_bytes_get_data(status, NULL) : "";
    char *at = strstr(text, "\nGroups:\t");
    if (!at)
        return FALSE;
    *identity = (Identity){text_find_number(text, "Uid:", -1), text_find_number(text, "Gid:", -1)};
    for (at += strlen("\nGroups:\t"); g_ascii_isdigit(*at) && identity->group_count < MOST_GROUPS;
         at += *at == ' ')
        identity->groups[identity->group_count++] = g_ascii_strtoull(at, &at, 10);
    return TRUE;
}

static gboolean read_identity(int directory, Identity *identity)
{
    g_autoptr(GBytes) status = file_read(directory, "status", MIB);
    struct stat mounts;
    if (!parse_identity(status, identity) || fstatat(directory, "ns/mnt", &mounts, 0) != 0)
        return FALSE;
    identity->mount_namespace = mounts.st_ino;
    return TRUE;
}

/* The flag of an exec is read before the program, which is then never the older of the two. */
static void read_pedigree(Request *request, int directory)
{
    Pedigree *pedigree = request->pedigree = g_new0(Pedigree, 1);
    request->found = read_stat(directory, &request->event, request->pid);
    g_autoptr(GBytes) status = file_read(directory, "status", MIB);
    if (!(request->found &= parse_identity(status, &pedigree->identity)))
        return;
    pedigree->process = request->event.process;
    pedigree->parent_pid = process_id_pid(request->event.parent);
    pedigree->forked = request->event.forked;
    pedigree->has_exited =
        request->event.threads <= 1 && strstr(g_bytes_get_data(status, NULL), "\nState:\tZ");
    if (pedigree->identity.uid == 0)
        pedigree->executable = read_link(directory, "exe");
}

void pedigree_free(Pedigree *pedigree)
{
    if (pedigree)
        g_free(pedigree->executable);
    g_free(pedigree);
}

static char *read_cgroups_text(int directory)
{
    char cgroups[PATH_MAX];
    file_read_small(directory, "cgroup", cgroups, sizeof cgroups);
    return g_strdup(cgroups);
}

/* A process that is exiting shows as in the top cgroups. */
static void read_cgroups(Request *request, int directory)
{
    request->cgroups = read_cgroups_text(directory);
    request->found = read_stat(directory, &request->event, request->pid) && request->event.image;
}

/* A line is "START-END rwxp OFFSET DEVICE INODE PATH". */
static void read_libraries(Request *request, int directory)
{
    g_autoptr(GBytes) maps = file_read(directory, "maps", 16 * MIB);
    GString *libraries = g_string_new(NULL);
    char *rest = maps ? (char *)g_bytes_get_data(maps, NULL) : NULL;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        const char *rights = strchr(line, ' '), *path = strchr(line, '/');
        if (rights && path > rights + 3 && rights[3] == 'x' && !g_str_has_suffix(path, " (deleted)"))
            list_append(libraries, path);
    }
    request->libraries = g_string_free_to_bytes(libraries);
    g_autoptr(GBytes) status = file_read(directory, "status", MIB);
    request->found = maps && status && read_stat(directory, &request->event, request->pid);
    if (request->found)
        request->event.uid = text_find_number(g_bytes_get_data(status, NULL), "Uid:", UNKNOWN);
}

static void read_description(Request *request, int directory)
{
    Description *description = request->description = g_new0(Description, 1);
    Program *program = &description->program;
    program->executable = read_link(directory, "exe");
    program->directory = read_link(directory, "cwd");
    const char *slash = program->executable ? strrchr(program->executable, '/') : NULL;
    gsize most_bytes = slash && link_name_is_tool(slash + 1) ? MOST_LINK_ARGUMENT_BYTES : MOST_ARGUMENT_BYTES;
    program->arguments = read_list(directory, "cmdline", most_bytes);
    program->cut = program->arguments && g_bytes_get_size(program->arguments) >= most_bytes;
    description->environment = read_list(directory, "environ", MOST_ENVIRONMENT_BYTES);
    description->cgroups = read_cgroups_text(directory);
    request->found = program->executable && read_identity(directory, &description->identity) &&
                     read_stat(directory, &request->event, request->pid);
}

void description_free(Description *description)
{
    if (!description)
        return;
    g_free((char *)description->program.executable);
    g_free((char *)description->program.directory);
    g_bytes_unref(description->program.arguments);
    g_bytes_unref(description->environment);
    g_free(description->cgroups);
    g_free(description);
}

static void request_free(Request *request)
{
    description_free(request->description);
    g_bytes_unref(request->libraries);
    g_clear_pointer(&request->threads, g_array_unref);
    pedigree_free(request->pedigree);
    g_free(request->cgroups);
    g_free(request);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Request, request_free)

static void serve(void *request, int directory)
{
    ((Request *)request)->read(request, directory);
}

/* Returns NULL if the process is stuck. */
static Request *ask(int pid, void (*read)(Request *, int))
{
    Request *request = g_new(Request, 1);
    *request = (Request){.pid = pid, .read = read, .event = process_event_new(EVENT_ALIVE)};
    request->event.time_us = clock_boot_us();
    return proc_errand_run(pid, serve, request, (GDestroyNotify)request_free) ? request : NULL;
}

ProcResult proc_follow_usage(int pid, ThreadLedger *ledger, ProcessEvent *event)
{
    g_autoptr(Request) request = ask(pid, read_usage);
    if (!request)
        return PROC_STUCK;
    *event = request->event;
    if (!request->found)
        return PROC_ABSENT;
    thread_ledger_sum(ledger, request->threads, event);
    return PROC_READ;
}

ProcResult proc_read_usage(int pid, ProcessEvent *event)
{
    return proc_follow_usage(pid, NULL, event);
}

Description *proc_describe(ProcessId process)
{
    g_autoptr(Request) request = ask(process_id_pid(process), read_description);
    if (!request || !request->found || request->event.process != process)
        return NULL;
    return g_steal_pointer(&request->description);
}

char *proc_read_cgroups(ProcessId process)
{
    g_autoptr(Request) request = ask(process_id_pid(process), read_cgroups);
    if (!request || !request->found || request->event.process != process)
        return NULL;
    return g_steal_pointer(&request->cgroups);
}

ProcResult proc_read_pedigree(int pid, Pedigree **pedigree)
{
    g_autoptr(Request) request = ask(pid, read_pedigree);
    if (!request || !request->found)
        return request ? PROC_ABSENT : PROC_STUCK;
    *pedigree = g_steal_pointer(&request->pedigree);
    return PROC_READ;
}

GBytes *proc_read_libraries(ProcessId process, gint64 *uid)
{
    g_autoptr(Request) request = ask(process_id_pid(process), read_libraries);
    if (!request || !request->found || request->event.process != process)
        return NULL;
    *uid = request->event.uid;
    return g_steal_pointer(&request->libraries);
}
