#include "capture/preload/library/notes.h"

#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "capture/link_names.h"
#include "capture/preload/library/drop.h"
#include "capture/preload/library/objects.h"
#include "capture/preload/library/system.h"

/* The fields of /proc/PID/stat, counted from 1. */
enum {
    STAT_PARENT = 4,
    STAT_START = 22,
    STAT_END_CODE = 27,
    STAT_START_STACK,
    STAT_ARGUMENTS = 48,
    STAT_ARGUMENTS_END,
    STAT_ENVIRONMENT,
    STAT_ENVIRONMENT_END,
    STAT_COUNT
};

static struct {
    bool wanted;
    long pid; /* a child of vfork or clone has another, and must change nothing here */
    int64_t pid_namespace;
    bool forked, ended;
    unsigned long long objects;
} self;

static Draft draft_new(NoteKind kind)
{
    struct timespec now = {0};
    SYSTEM(clock_gettime, CLOCK_BOOTTIME, &now);
    Draft draft = {{NOTE_MARK, kind, SYSTEM(getpid), self.pid_namespace}};
    NoteHead *head = &draft.head;
    head->time_us = now.tv_sec * 1000000 + now.tv_nsec / 1000;
    head->wait_status = head->cpu_us = head->peak_bytes = head->all_read_bytes = head->all_write_bytes =
        head->block_read_bytes = head->block_write_bytes = NOTE_UNKNOWN;
    head->minor_faults = head->major_faults = NOTE_UNKNOWN;
    return draft;
}

static void set_part(Draft *draft, NotePart part, const char *data, size_t size)
{
    draft->parts[part] = data;
    draft->head.sizes[part] = (int64_t)size;
}

/* Makes the next `size` bytes of the scratch space the part. */
static void keep_part(Draft *draft, NotePart part, Scratch *scratch, size_t size)
{
    set_part(draft, part, scratch->start + scratch->used, size);
    scratch->used += size;
}

static int64_t read_namespace(const char *link)
{
    char text[32];
    system_read_link(AT_FDCWD, link, text, sizeof text);
    return (int64_t)system_next_number(&(const char *){text});
}

static bool add_identity(Draft *draft, uint64_t fields[STAT_COUNT])
{
    char text[1024];
    draft->head.own_read_bytes += (int64_t)system_read_file("/proc/self/stat", text, sizeof text);
    const char *at = strrchr(text, ')');
    if (!at)
        return false;
    for (int field = STAT_PARENT; field < STAT_COUNT; field++)
        fields[field] = system_next_number(&at);
    draft->head.pid_namespace = read_namespace("/proc/self/ns/pid");
    draft->head.start_ticks = (int64_t)fields[STAT_START];
    draft->head.image = (int64_t)(fields[STAT_END_CODE] ^ fields[STAT_START_STACK]);
    draft->head.parent_pid = SYSTEM(getppid);
    return true;
}

static void add_usage(Draft *draft)
{
    struct rusage usage;
    if (SYSTEM(getrusage, RUSAGE_SELF, &usage) != 0)
        return;
    draft->head.cpu_us = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
                         usage.ru_stime.tv_usec;
    draft->head.peak_bytes = usage.ru_maxrss * 1024;
    draft->head.minor_faults = usage.ru_minflt;
    draft->head.major_faults = usage.ru_majflt;
}

/* The process's file counts the children that it has waited for, and a thread's leaves out other threads. */
static void add_io(Draft *draft)
{
    struct rusage children = {0};
    SYSTEM(getrusage, RUSAGE_CHILDREN, &children);
    char text[256];
    if (!system_read_file(children.ru_minflt ? "/proc/thread-self/io" : "/proc/self/io", text, sizeof text))
        return;
    const char *at = text;
    int64_t calls, *figures[] = {&draft->head.all_read_bytes,   &draft->head.all_write_bytes,  &calls, &calls,
                                 &draft->head.block_read_bytes, &draft->head.block_write_bytes};
    for (size_t i = 0; i < sizeof figures / sizeof *figures; i++)
        *figures[i] = (int64_t)system_next_number(&at);
}

static size_t read_path_of(int file, char *path)
{
    char link[40] = "/proc/self/fd/";
    system_format_number(link + strlen(link), file);
    return system_read_link(AT_FDCWD, link, path, PATH_MAX);
}

static void add_stamp(Draft *draft, int directory, const char *path)
{
    struct stat status;
    if (SYSTEM(newfstatat, directory, path, &status, AT_EMPTY_PATH) != 0)
        return;
    draft->head.executable_inode = (int64_t)status.st_ino;
    draft->head.executable_size = status.st_size;
    draft->head.executable_modified_ns =
        (int64_t)((uint64_t)status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec);
}

static void add_place(Draft *draft, Scratch *scratch)
{
    long size = SYSTEM(getcwd, scratch->start + scratch->used, PATH_MAX);
    keep_part(draft, PART_DIRECTORY, scratch, size > 0 ? size - 1 : 0);
    keep_part(draft, PART_CGROUPS, scratch,
              system_read_file("/proc/self/cgroup", scratch->start + scratch->used, PATH_MAX));
    draft->head.own_read_bytes += draft->head.sizes[PART_CGROUPS];
    draft->head.mount_namespace = read_namespace("/proc/self/ns/mnt");
}

/* Moves the paths of the mapped code to the front of the text, and returns where its last whole line ended.
 */
static char *take_code_paths(char *line, const char *text_end, char **paths_end)
{
    for (char *end; (end = memchr(line, '\n', text_end - line)); line = end + 1) {
        *end = '\0';
        const char *rights = strchr(line, ' '), *path = strchr(line, '/');
        if (!rights || !path || rights[3] != 'x')
            continue;
        memmove(*paths_end, path, end + 1 - path);
        *paths_end += end + 1 - path;
    }
    return line;
}

/* The kernel's names have their links resolved, and the loader's do not. */
static void add_libraries(Draft *draft, Scratch *scratch)
{
    long file = SYSTEM(openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    char *paths = scratch->start + scratch->used, *paths_end = paths;
    for (long length, rest = 0; (length = SYSTEM(read, file, paths_end + rest,
                                                 paths + NOTE_MOST_PATHS_BYTES - paths_end - rest)) > 0;) {
        const char *text_end = paths_end + rest + length;
        const char *unfinished = take_code_paths(paths_end, text_end, &paths_end);
        rest = text_end - unfinished;
        memmove(paths_end, unfinished, rest);
        draft->head.own_read_bytes += length;
    }
    SYSTEM(close, file);
    keep_part(draft, PART_PATHS, scratch, paths_end - paths);
}

/* The kernel reads these, so a program that has unmapped or overwritten them comes to no harm. */
static void add_range(Draft *draft, NotePart part, const uint64_t bounds[2], uint64_t most)
{
    uint64_t size = bounds[1] - bounds[0];
    set_part(draft, part, (const char *)bounds[0], size < most ? size : most);
}

static void add_list(Draft *draft, NotePart part, Scratch *scratch, char *const *items, size_t most)
{
    size_t size = 0;
    for (; items && *items && size < most; items++) {
        size_t length = strlen(*items) + 1;
        length = length < most - size ? length : most - size;
        memcpy(scratch->start + scratch->used + size, *items, length);
        size += length;
    }
    keep_part(draft, part, scratch, size);
}

/* Right after the executable has been kept, while a NUL follows it. */
static size_t most_argument_bytes(const Draft *draft)
{
    const char *slash = strrchr(draft->parts[PART_EXECUTABLE], '/');
    return slash && link_name_is_tool(slash + 1) ? MOST_LINK_ARGUMENT_BYTES : NOTE_MOST_ARGUMENT_BYTES;
}

bool notes_start(char *const *environment)
{
    Scratch scratch;
    uint64_t fields[STAT_COUNT];
    if (!drop_start(environment))
        return false;
    Draft draft = draft_new(NOTE_START);
    if (!add_identity(&draft, fields) || !scratch_open(&scratch, 3 * PATH_MAX + NOTE_MOST_PATHS_BYTES))
        return false;
    self.pid = draft.head.pid;
    self.pid_namespace = draft.head.pid_namespace;
    self.objects = objects_count();
    add_usage(&draft);
    keep_part(&draft, PART_EXECUTABLE, &scratch,
              system_read_link(AT_FDCWD, "/proc/self/exe", scratch.start, PATH_MAX));
    add_range(&draft, PART_ARGUMENTS, &fields[STAT_ARGUMENTS], most_argument_bytes(&draft));
    add_stamp(&draft, AT_FDCWD, "/proc/self/exe");
    add_place(&draft, &scratch);
    add_libraries(&draft, &scratch);
    add_range(&draft, PART_ENVIRONMENT, &fields[STAT_ENVIRONMENT], NOTE_MOST_ENVIRONMENT_BYTES);
    drop_write(&draft);
    scratch_close(&scratch);
    return self.wanted = true;
}

void notes_stop(void)
{
    if (self.wanted && self.pid == SYSTEM(getpid))
        self.wanted = false;
}

bool notes_are_wanted(void)
{
    return self.wanted;
}

void notes_forked(void)
{
    uint64_t fields[STAT_COUNT];
    if (!self.wanted)
        return;
    Draft draft = draft_new(NOTE_FORK);
    if (!add_identity(&draft, fields))
        return;
    add_usage(&draft);
    self.pid = draft.head.pid;
    self.pid_namespace = draft.head.pid_namespace;
    self.forked = true;
    self.ended = false;
    drop_write(&draft);
}

void notes_opened(int file, const char *path)
{
    Scratch scratch;
    if (!self.wanted || !drop_watches(path) || !scratch_open(&scratch, PATH_MAX))
        return;
    Draft draft = draft_new(NOTE_OPEN);
    keep_part(&draft, PART_PATHS, &scratch, read_path_of(file, scratch.start) + 1);
    drop_write(&draft);
    scratch_close(&scratch);
}

void notes_exec(int file, char *const *arguments, char *const *environment)
{
    Scratch scratch;
    uint64_t fields[STAT_COUNT];
    Draft draft = draft_new(NOTE_EXEC);
    if (!add_identity(&draft, fields) ||
        !scratch_open(&scratch, 3 * PATH_MAX + MOST_LINK_ARGUMENT_BYTES + NOTE_MOST_ENVIRONMENT_BYTES))
        return;
    add_usage(&draft);
    keep_part(&draft, PART_EXECUTABLE, &scratch, read_path_of(file, scratch.start));
    add_list(&draft, PART_ARGUMENTS, &scratch, arguments, most_argument_bytes(&draft));
    add_stamp(&draft, file, "");
    add_place(&draft, &scratch);
    add_list(&draft, PART_ENVIRONMENT, &scratch, environment, NOTE_MOST_ENVIRONMENT_BYTES);
    drop_write(&draft);
    scratch_close(&scratch);
}

void notes_exec_failed(void)
{
    Draft draft = draft_new(NOTE_EXEC_FAILED);
    drop_write(&draft);
}

void notes_end(int wait_status, bool orderly)
{
    if (!self.wanted || self.ended || self.pid != SYSTEM(getpid))
        return;
    self.ended = true;
    Scratch scratch;
    Draft draft = draft_new(NOTE_END);
    /* In a fork, a thread that no longer exists may hold the loader's lock. */
    bool may_have_loaded = !self.forked && (!orderly || objects_count() != self.objects);
    bool with_libraries = may_have_loaded && scratch_open(&scratch, NOTE_MOST_PATHS_BYTES);
    if (with_libraries)
        add_libraries(&draft, &scratch);
    draft.head.wait_status = wait_status;
    add_io(&draft);
    add_usage(&draft);
    drop_write(&draft);
    if (with_libraries)
        scratch_close(&scratch);
}

void notes_waited(int pid, int wait_status)
{
    if (!self.wanted)
        return;
    Draft draft = draft_new(NOTE_WAIT);
    draft.head.parent_pid = draft.head.pid;
    draft.head.pid = pid;
    draft.head.wait_status = wait_status;
    drop_write(&draft);
}
