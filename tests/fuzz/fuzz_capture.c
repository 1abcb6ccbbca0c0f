/* What the hooks, the preload library and the GPU child send.
 *
 * The hooks and the child come from the same build as their reader, which trusts their layout. So the input
 * fills in only what a job or a driver decides: names, arguments and the order of events. */
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "capture/bpf/decoder.h"
#include "capture/bpf/names.h"
#include "capture/preload/collector.h"
#include "capture/preload/note_reader.h"
#include "fuzz.h"
#include "sample/gpu_share.h"

enum {
    GROUP = 5
};

static void on_process(void *count, const ProcessEvent *event)
{
    ++*(guint *)count;
    touch_text(event->program.executable);
    touch_text(event->program.directory);
    touch_text(event->path);
    touch_text(event->cgroups);
    list_length(event->program.arguments);
    list_length(event->environment);
}

static void on_ending(G_GNUC_UNUSED void *count, G_GNUC_UNUSED GroupId group)
{
}

static void on_loss(G_GNUC_UNUSED void *context, G_GNUC_UNUSED GroupId group, gint64 count)
{
    REQUIRE(count > 0);
}

static gint64 owner_of(G_GNUC_UNUSED void *context, G_GNUC_UNUSED GroupId group)
{
    return geteuid();
}

static CaptureListener listener_for(guint *count)
{
    return (CaptureListener){on_process, .group_ending = on_ending, on_loss, owner_of, count};
}

/* A line is a message's type, its flags and its process, each as one byte, and then its text. */
static struct thread_message thread_of(const guchar *line)
{
    return (struct thread_message){
        .identity = {{line[0] % (MESSAGE_LAUNCHER_ENDED + 1), line[1] | (line[2] & 0x70) << 4, GROUP,
                      line[2]},
                     line[2] % 4 + 1},
        .key = line[2] % 4,
        .thread_cpu_ns = line[1],
    };
}

static void *with_tail(const void *head, gsize head_size, GBytes *tail)
{
    gsize size = g_bytes_get_size(tail);
    char *message = g_malloc(head_size + size);
    memcpy(message, head, head_size);
    if (size > 0)
        memcpy(message + head_size, g_bytes_get_data(tail, NULL), size);
    return message;
}

static void *message_of(const struct thread_message *thread, GBytes *names)
{
    guint32 size = g_bytes_get_size(names), first = size ? strlen(g_bytes_get_data(names, NULL)) + 1 : 0;
    switch (thread->identity.head.type) {
    case MESSAGE_EXEC:
        return with_tail(&(struct exec_message){*thread, .executable_size = first, 0, size - first},
                         offsetof(struct exec_message, data), names);
    case MESSAGE_ENVIRONMENT:
        return with_tail(&(struct environment_message){thread->identity, .size = size - (size > 0)},
                         offsetof(struct environment_message, data), names);
    case MESSAGE_LIBRARY:
    case MESSAGE_OPEN:
    case MESSAGE_ERROR_FILE:
        return with_tail(&(struct file_message){thread->identity, .path_size = size},
                         offsetof(struct file_message, path), names);
    case MESSAGE_FREE:
        return with_tail(&(struct free_message){thread->identity.head, thread->key},
                         sizeof(struct free_message), names);
    default:
        return with_tail(&(struct exit_message){*thread, {.flags = thread->identity.head.flags}, size},
                         sizeof(struct exit_message), names);
    }
}

static gboolean ring(Input input)
{
    guint count = 0;
    CaptureListener listener = listener_for(&count);
    Decoder *decoder = decoder_new(&listener);
    for (char *line; strlen(line = input_take_line(&input)) >= 3;) {
        struct thread_message thread = thread_of((guchar *)line);
        gsize size = strlen(line + 3);
        g_autoptr(GBytes) names = list_new(g_strdelimit(line + 3, " ", '\0'), size);
        g_autofree struct head *message = message_of(&thread, names);
        if (message->type != MESSAGE_THREAD) {
            decoder_take(decoder, message);
            continue;
        }
        g_autoptr(GArray) events = decoder_fold(decoder, &thread, 1);
        decoder_end_sweep(decoder, events);
    }
    decoder_expire(decoder, G_MAXINT64);
    decoder_free(decoder);
    return count > 0;
}

/* A line with the name that a process gave, and then its directory's names from the last to the first. */
static gboolean file_name(Input input)
{
    const char *name = input_take_line(&input);
    g_autoptr(GBytes) base = input_list(input);
    g_autofree char *data = with_tail(name, strlen(name) + 1, base);
    g_autofree char *path = names_join(data, strlen(name) + 1, g_bytes_get_size(base));
    REQUIRE(*path == '/');
    REQUIRE(input.size > 0 || (!strstr(path, "/../") && !strstr(path, "//")));
    return TRUE;
}

static void sweep(Collector *collector)
{
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(ProcessEvent));
    ProcessEvent alive = process_event_new(EVENT_ALIVE);
    alive.group = GROUP;
    alive.process = process_id(10, 100);
    alive.uid = geteuid();
    alive.time_us = FUZZ_BOOT_US;
    collector_join_sweep(collector, g_array_append_val(events, alive), FUZZ_BOOT_US);
}

/* The collector opens a file again through /proc/self/fd, where the jail gets a link for the next descriptor.
 */
static int open_notes(void)
{
    input_save((Input){0}, "/drop/0");
    g_mkdir_with_parents("/proc/self/fd", 0700);
    int file = open("/notes", O_WRONLY | O_CREAT | O_CLOEXEC, DROP_MODE), next = dup(file);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", next);
    REQUIRE(close(next) == 0 && symlink("/notes", link) == 0 && flock(file, LOCK_SH) == 0);
    return file;
}

/* Any user can write these. They come in two writes, with a sweep between. */
static gboolean notes(Input input)
{
    guint count = 0;
    CaptureSettings settings = {.listener = listener_for(&count), .drop_directory = "/drop"};
    Collector *collector = collector_new(&settings, -1, NULL);
    collector_add_cgroup(collector, &(CgroupEvent){GROUP, "/job", CGROUP_UNIFIED});
    int file = open_notes();
    file_write_all(file, input.text, input.size / 2);
    sweep(collector);
    file_write_all(file, input.text + input.size / 2, input.size - input.size / 2);
    close(file);
    collector_drain(collector);
    collector_remove_cgroup(collector, GROUP);
    collector_discount(collector, &(Usage){0});
    collector_free(collector);
    return count > 0;
}

static void sow_notes(GString *seed)
{
    const NoteKind kinds[] = {NOTE_START,       NOTE_OPEN, NOTE_MAP,  NOTE_FORK,  NOTE_EXEC,
                              NOTE_EXEC_FAILED, NOTE_EXEC, NOTE_WAIT, NOTE_START, NOTE_END};
    const char *const parts[PART_COUNT] = {"/lib/a.so", "a", "A=1", "/bin/a", "/w", "0::/job/step\n"};
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        gboolean is_child = i >= 3 && i <= 7;
        NoteHead head = {NOTE_MARK,      kinds[i],  10 + is_child,    .time_us = 2000000 + (gint64)i,
                         100 + is_child, (gint64)i, is_child ? 10 : 1};
        for (NotePart part = 0; part < PART_COUNT; part++)
            head.sizes[part] = (gint64)strlen(parts[part]) + (part <= PART_ENVIRONMENT);
        g_string_append_len(seed, (const char *)&head, sizeof head);
        for (NotePart part = 0; part < PART_COUNT; part++)
            g_string_append_len(seed, parts[part], head.sizes[part]);
        g_string_append_len(seed, (const char *)&(gint64){~NOTE_MARK}, sizeof(gint64));
    }
}

/* Three bytes for each process: its owner, its memory and its use. */
static gboolean gpu_reading(Input input)
{
    static const char job, other_job;
    const void *const choices[] = {&job, &other_job, &gpu_outsider, &gpu_unplaced};
    const void *owners[MOST_GPU_PROCESSES];
    const guchar *bytes = (guchar *)input.text;
    if (input.size < 2)
        return FALSE;
    GpuReading reading = {.is_split = bytes[0] & 1, .percent = bytes[1] > 100 ? UNKNOWN : bytes[1]};
    for (gsize at = 2; at + 3 <= input.size && reading.process_count < MOST_GPU_PROCESSES; at += 3) {
        owners[reading.process_count] = choices[bytes[at] % 4];
        reading.processes[reading.process_count++] =
            (GpuProcess){.memory_bytes = bytes[at + 1] > 200 ? UNKNOWN : bytes[at + 1],
                         .percent = bytes[at + 2] > 100 ? UNKNOWN : bytes[at + 2],
                         .is_mps_server = bytes[at] > 200};
    }
    GpuShare share =
        gpu_share(&reading, owners, &(GpuTenant){&job, (bytes[0] & 2) != 0, (bytes[0] & 4) != 0});
    REQUIRE(share.percent == UNKNOWN || (share.percent >= 0 && share.percent <= 100));
    return share.is_used;
}

FUZZ_TARGET("capture", {"ring", ring}, {"file-name", file_name}, {"notes", notes, sow_notes},
            {"gpu-reading", gpu_reading})
