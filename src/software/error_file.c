#include "software/error_file.h"

#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "software/user_file.h"

enum {
    START_FIELD = 22,
    GRACE_MS = 1000, /* for the agent to ask, once the process has ended */
};

static int held = -1;
static char *held_path;
static guint64 held_inode;
static ErrorFileQuestion writer; /* its pid is 0 unless it is waited for */
static ErrorOutputRecord *saved; /* as the file was when the process had ended */

static gboolean is_same_process(const ErrorFileQuestion *question)
{
    char text[1024];
    g_autofree char *path = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/stat", question->pid);
    const char *at = file_read_small(AT_FDCWD, path, text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
    for (int field = 2; at && field < START_FIELD; field++)
        at = strchr(at + 1, ' ');
    return question->start_ticks == UNKNOWN || (at && g_ascii_strtoll(at, NULL, 10) == question->start_ticks);
}

static void hold_by_name(const char *path, guint64 inode)
{
    struct stat status;
    held = user_file_open(path);
    if (held >= 0 && (fstat(held, &status) != 0 || status.st_ino != inode))
        descriptor_clear(&held);
    held_path = held >= 0 ? g_strdup(path) : NULL;
}

/* The link leads to the file in whatever mount namespace it is, and asks for the user's right to read it. */
static void hold_by_process(const ErrorFileQuestion *question)
{
    g_autofree char *link = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/fd/2", question->pid);
    g_autofree char *path = g_file_read_link(link, NULL);
    held = path ? user_file_open(link) : -1;
    if (is_same_process(question))
        held_path = g_steal_pointer(&path);
    else
        descriptor_clear(&held);
}

static const char *after_first(const char *text, const char *end, const char *borders)
{
    for (const char *at = text; at + 1 < end; at++) {
        if (*at && strchr(borders, *at))
            return at + 1;
    }
    return NULL;
}

const char *error_file_safe_start(const char *text, gsize size)
{
    static const char key_end[] = "PRIVATE KEY-----";
    const char *end = text + size, *key = memmem(text, size, key_end, strlen(key_end));
    if (key && !memmem(text, key - text, "-----BEGIN", strlen("-----BEGIN")))
        text = key;
    const char *start = after_first(text, end, "\n\r");
    return start ? start : end;
}

/* The byte before the tail shows whether that begins with a whole line. */
static GBytes *read_tail(gint64 from_bytes, gint64 size_bytes)
{
    char text[ERROR_OUTPUT_BYTES + 1];
    from_bytes = from_bytes <= size_bytes ? from_bytes : 0;
    gboolean cut = size_bytes - from_bytes > ERROR_OUTPUT_BYTES;
    gint64 offset = cut ? size_bytes - (gint64)sizeof text : from_bytes;
    ssize_t length = pread(held, text, size_bytes - offset, offset);
    if (length < 0)
        return NULL;
    const char *start = cut ? error_file_safe_start(text, length) : text;
    return g_bytes_new(start, text + length - start);
}

static gboolean describe_held(const ErrorFileQuestion *question, ErrorOutputRecord *output)
{
    struct stat status;
    output->path = g_strdup(held_path);
    if (held < 0 || fstat(held, &status) != 0)
        return held < 0 && held_path &&
               (!g_str_has_prefix(held_path, "/") || g_str_has_prefix(held_path, "/dev/"));
    held_inode = status.st_ino;
    output->size_bytes = status.st_size;
    if (question->wants_tail)
        output->tail = read_tail(question->from_bytes, status.st_size);
    return !question->wants_tail || output->tail;
}

gboolean error_file_inspect(const char *path, const ErrorFileQuestion *question, RecordBatch *answer)
{
    if (saved) {
        g_ptr_array_add(answer, record_ref(saved));
        return !question->wants_tail || saved->tail;
    }
    if (held < 0) {
        g_autofree char *earlier_path = g_steal_pointer(&held_path);
        if (held_inode && earlier_path)
            hold_by_name(earlier_path, held_inode);
        if (held < 0 && question->inode)
            hold_by_name(path, question->inode);
        if (held < 0)
            hold_by_process(question);
    }
    writer = held >= 0 ? *question : (ErrorFileQuestion){0};
    ErrorOutputRecord *output = record_new(RECORD_ERROR_OUTPUT);
    g_ptr_array_add(answer, output);
    return describe_held(question, output);
}

/* -1 before Linux 5.3. */
static int open_process(G_GNUC_UNUSED gint64 pid)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, (pid_t)pid, 0);
#else
    return -1;
#endif
}

/* The links are the kernel's own, so this asks no file system. */
static gboolean writes_elsewhere(void)
{
    g_autofree char *own_link = g_strdup_printf("/proc/self/fd/%d", held);
    g_autofree char *own = g_file_read_link(own_link, NULL);
    for (int stream = STDOUT_FILENO; stream <= STDERR_FILENO; stream++) {
        g_autofree char *link = g_strdup_printf("/proc/%" G_GINT64_FORMAT "/fd/%d", writer.pid, stream);
        g_autofree char *path = g_file_read_link(link, NULL);
        if (!own || !path || g_str_equal(path, own) ||
            (stream == STDERR_FILENO && (*path != '/' || g_str_has_prefix(path, "/dev/"))))
            return FALSE;
    }
    return TRUE;
}

static void save_and_let_go(void)
{
    writer.wants_tail = TRUE;
    if (held >= 0)
        describe_held(&writer, saved = record_new(RECORD_ERROR_OUTPUT));
    descriptor_clear(&held);
}

gboolean error_file_wait(int socket, int longest_ms)
{
    static int wait_ms = GRACE_MS / 2;
    static gboolean wrote_elsewhere;
    if (!writer.pid)
        return FALSE;
    auto_descriptor process = open_process(writer.pid);
    struct pollfd events[] = {{socket, POLLIN}, {process, POLLIN}};
    if (is_same_process(&writer) && poll(events, G_N_ELEMENTS(events), wait_ms) <= 0) {
        wait_ms = MIN(2 * wait_ms, longest_ms);
        gboolean elsewhere = held >= 0 && writes_elsewhere();
        if (elsewhere && wrote_elsewhere)
            descriptor_clear(&held);
        wrote_elsewhere = elsewhere;
        return TRUE;
    }
    if (poll(events, 1, GRACE_MS) <= 0) {
        save_and_let_go();
        writer.pid = 0;
    }
    return FALSE;
}
