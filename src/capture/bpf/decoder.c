#include "capture/bpf/decoder.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/list.h"

G_STATIC_ASSERT((int)ARGUMENT_BYTES == (int)MOST_ARGUMENT_BYTES);
G_STATIC_ASSERT((int)ENVIRONMENT_BYTES == (int)MOST_ENVIRONMENT_BYTES);
G_STATIC_ASSERT((int)GROUP_IDS == (int)MOST_GROUPS);
G_STATIC_ASSERT(LAUNCHED_KEY == LAUNCHED_GROUP);

/* A process of which some or all threads have ended. */
typedef struct {
    guint64 key;
    Usage ended_threads; /* their I/O */
    gboolean swept;
    GList held; /* its `data` is set while `exit` waits in the decoder's queue */
    ProcessEvent exit;
    Delays ended_delays;
    struct Family *family; /* its parent's, while it is held */
} Ending;

/* A parent's exit must not overtake those of the children that ended before it, and whose `free` is late. */
typedef struct Family {
    ProcessId parent;
    guint held_children;
    Ending *waiting; /* the parent's; may be NULL */
} Family;

struct Decoder {
    CaptureListener listener;
    gint64 page_bytes;
    GHashTable *endings; /* key to Ending */
    GQueue held;         /* the earliest first */
    GString *executable, *directory;
    GHashTable *families; /* by parent */
};

Decoder *decoder_new(const CaptureListener *listener)
{
    Decoder *decoder = g_new(Decoder, 1);
    *decoder = (Decoder){*listener,
                         sysconf(_SC_PAGESIZE),
                         g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free),
                         G_QUEUE_INIT,
                         g_string_new(NULL),
                         g_string_new(NULL),
                         g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free)};
    return decoder;
}

void decoder_free(Decoder *decoder)
{
    g_hash_table_unref(decoder->endings);
    g_hash_table_unref(decoder->families);
    g_string_free(decoder->executable, TRUE);
    g_string_free(decoder->directory, TRUE);
    g_free(decoder);
}

static void report(const Decoder *decoder, const ProcessEvent *event)
{
    decoder->listener.process(decoder->listener.context, event);
}

static ProcessEvent identity_event(EventType type, const struct identity *identity)
{
    ProcessEvent event = process_event_new(type);
    event.group = identity->head.group;
    event.time_us = (gint64)(identity->head.time_ns / 1000);
    event.process = identity->process;
    event.parent = identity->parent;
    event.uid = (gint64)identity->uid;
    return event;
}

static Usage thread_io(const struct thread_message *thread)
{
    if (!(thread->identity.head.flags & FLAG_HAS_IO))
        return USAGE_UNKNOWN;
    return (Usage){UNKNOWN, (gint64)thread->io.all_read_bytes, (gint64)thread->io.all_write_bytes,
                   (gint64)thread->io.block_read_bytes, (gint64)thread->io.block_write_bytes};
}

static gint64 wait_us(gint64 wait_ns)
{
    return wait_ns < 0 ? UNKNOWN : wait_ns / 1000;
}

static Delays thread_delays(const struct thread_message *thread)
{
    const struct thread_delays *delays = &thread->delays;
    return (Delays){{delays->minor_faults, delays->major_faults, wait_us(delays->cpu_wait_ns),
                     wait_us(delays->io_wait_ns)}};
}

/* The kernel's counters are approximate, and can be below zero. */
static void read_memory(const Decoder *decoder, const struct thread_message *thread, ProcessEvent *event)
{
    ProcessMemory *memory = &event->memory;
    memory->lifetime_peak_bytes = thread->lifetime_peak_pages * decoder->page_bytes;
    if (!(thread->identity.head.flags & FLAG_HAS_MEMORY))
        return;
    event->image = thread->image;
    memory->anonymous_bytes = MAX(thread->anonymous_pages, 0) * decoder->page_bytes;
    memory->shared_bytes = MAX(thread->shared_pages, 0) * decoder->page_bytes;
    memory->file_bytes = MAX(thread->file_pages, 0) * decoder->page_bytes;
    memory->peak_bytes = MAX(thread->peak_pages * decoder->page_bytes,
                             memory->anonymous_bytes + memory->shared_bytes + memory->file_bytes);
}

/* The process with its ended threads, and without any that it has now. */
static ProcessEvent process_event(const Decoder *decoder, EventType type, const struct thread_message *thread)
{
    ProcessEvent event = identity_event(type, &thread->identity);
    const Ending *ending = g_hash_table_lookup(decoder->endings, &thread->key);
    if (ending) {
        event.usage = ending->ended_threads;
        event.delays = ending->ended_delays;
    }
    event.usage.cpu_us = (gint64)(thread->released_cpu_ns / 1000);
    event.forked = (thread->identity.head.flags & FLAG_FORKED) != 0;
    return event;
}

/* The I/O and the delays of a thread that is exiting come with its exit. */
static void add_thread(const Decoder *decoder, const struct thread_message *thread, ProcessEvent *event)
{
    Usage io = thread_io(thread);
    Delays delays = thread_delays(thread);
    if (!(thread->identity.head.flags & FLAG_EXITING)) {
        usage_add(&event->usage, &io);
        delays_add(&event->delays, &delays);
    }
    event->usage.cpu_us += (gint64)(thread->thread_cpu_ns / 1000);
    read_memory(decoder, thread, event);
}

static ProcessEvent thread_event(const Decoder *decoder, EventType type, const struct thread_message *thread)
{
    ProcessEvent event = process_event(decoder, type, thread);
    add_thread(decoder, thread, &event);
    return event;
}

static const char *assemble_path(GString *path, const char *names, gsize size)
{
    g_string_truncate(path, 0);
    for (const char *name = names; name < names + size; name += strlen(name) + 1) {
        if (g_str_equal(name, "/"))
            continue;
        g_string_prepend(path, name);
        g_string_prepend_c(path, '/');
    }
    return path->len ? path->str : "/";
}

static FileStamp read_stamp(const struct stamp *stamp)
{
    return (FileStamp){stamp->inode, stamp->size, stamp->modified_ns};
}

static void take_file(Decoder *decoder, EventType type, const struct file_message *message)
{
    ProcessEvent event = identity_event(type, &message->identity);
    if (!(message->identity.head.flags & FLAG_CUT))
        event.path = assemble_path(decoder->executable, message->path, message->path_size);
    event.stamp = read_stamp(&message->stamp);
    event.mount_namespace = message->mount_namespace;
    report(decoder, &event);
}

Program decoder_read_program(Decoder *decoder, const struct exec_message *message)
{
    const char *directory = message->data + message->executable_size;
    return (Program){
        .executable = assemble_path(decoder->executable, message->data, message->executable_size),
        .directory = assemble_path(decoder->directory, directory, message->directory_size),
        .arguments = list_new(directory + message->directory_size, message->arguments_size),
        .cut = (message->thread.identity.head.flags & FLAG_CUT) != 0,
        .stamp = read_stamp(&message->stamp),
    };
}

static void take_exec(Decoder *decoder, const struct exec_message *message)
{
    ProcessEvent event = thread_event(decoder, EVENT_EXEC, &message->thread);
    event.program = decoder_read_program(decoder, message);
    event.files_unwatched = (message->thread.identity.head.flags & FLAG_FILES_UNWATCHED) != 0;
    report(decoder, &event);
    g_bytes_unref(event.program.arguments);
}

static void take_environment(Decoder *decoder, const struct environment_message *message)
{
    g_autoptr(GBytes) environment = list_new(message->data, message->size);
    ProcessEvent event = identity_event(EVENT_ENVIRONMENT, &message->identity);
    Identity identity = {message->identity.uid, message->gid, message->mount_namespace, message->group_count};
    memcpy(identity.groups, message->groups, message->group_count * sizeof *message->groups);
    event.identity = &identity;
    event.environment = environment;
    event.environment_cut = (message->identity.head.flags & FLAG_CUT) != 0;
    report(decoder, &event);
}

/* The kernel also marks a process that was exiting anyway. */
static void note_out_of_memory(ProcessEvent *exit, const struct head *head)
{
    if (head->flags & FLAG_OUT_OF_MEMORY && WIFSIGNALED(exit->wait_status) &&
        WTERMSIG(exit->wait_status) == SIGKILL)
        exit->sender = (SignalSender){SENDER_OUT_OF_MEMORY, UNKNOWN};
}

static ProcessEvent exit_event(const Decoder *decoder, const struct exit_message *message)
{
    ProcessEvent event = thread_event(decoder, EVENT_EXIT, &message->thread);
    const struct sender *sender = &message->sender;
    event.wait_status = (int)message->wait_status;
    if (sender->flags & FLAG_SENT_BY_PROCESS)
        event.sender = (SignalSender){SENDER_PROCESS, sender->uid, sender->group, sender->process};
    else if (sender->flags & FLAG_SENT_BY_KERNEL)
        event.sender.kind = SENDER_KERNEL;
    note_out_of_memory(&event, &message->thread.identity.head);
    return event;
}

static void hold(Decoder *decoder, Ending *ending)
{
    Family *family = g_hash_table_lookup(decoder->families, &ending->exit.parent);
    if (!family) {
        family = g_new(Family, 1);
        *family = (Family){ending->exit.parent};
        g_hash_table_insert(decoder->families, &family->parent, family);
    }
    family->held_children++;
    ending->family = family;
    ending->held.data = ending;
    g_queue_push_tail_link(&decoder->held, &ending->held);
}

/* Threads that end together can each take themselves for the last. */
static void take_thread_exit(Decoder *decoder, const struct exit_message *message)
{
    const struct head *head = &message->thread.identity.head;
    Usage io = thread_io(&message->thread);
    Ending *ending = g_hash_table_lookup(decoder->endings, &message->thread.key);
    if (ending) {
        usage_add(&ending->ended_threads, &io);
    } else {
        ending = g_new(Ending, 1);
        *ending = (Ending){message->thread.key, io, TRUE, .ended_delays = DELAYS_UNKNOWN};
        g_hash_table_insert(decoder->endings, &ending->key, ending);
    }
    Delays delays = thread_delays(&message->thread);
    delays_add(&ending->ended_delays, &delays);
    if (!(head->flags & FLAG_LAST_THREAD))
        return;
    ending->exit = exit_event(decoder, message);
    if (!ending->held.data)
        hold(decoder, ending);
    if (head->flags & FLAG_GROUP_ENDING)
        decoder->listener.group_ending(decoder->listener.context, head->group);
}

/* Also releases each ancestor that has waited for this one alone. */
static void release(Decoder *decoder, Ending *ending)
{
    while (ending) {
        Family *family = ending->family, *own = g_hash_table_lookup(decoder->families, &ending->exit.process);
        if (own)
            own->waiting = NULL;
        g_queue_unlink(&decoder->held, &ending->held);
        report(decoder, &ending->exit);
        g_hash_table_remove(decoder->endings, &ending->key);
        if (--family->held_children)
            return;
        ending = family->waiting;
        g_hash_table_remove(decoder->families, &family->parent);
    }
}

static void take_free(Decoder *decoder, const struct free_message *message)
{
    Ending *ending = g_hash_table_lookup(decoder->endings, &message->key);
    if (!ending || !ending->held.data)
        return;
    ending->exit.usage.cpu_us = MAX(ending->exit.usage.cpu_us, (gint64)(message->cpu_ns / 1000));
    note_out_of_memory(&ending->exit, &message->head);
    Family *own = g_hash_table_lookup(decoder->families, &ending->exit.process);
    if (own)
        own->waiting = ending;
    else
        release(decoder, ending);
}

void decoder_take(Decoder *decoder, const struct head *message)
{
    ProcessEvent event;
    switch (message->type) {
    case MESSAGE_FORK:
        event = identity_event(EVENT_FORK, (const void *)message);
        report(decoder, &event);
        break;
    case MESSAGE_MOVE:
        event = thread_event(decoder, EVENT_MOVE, (const void *)message);
        report(decoder, &event);
        break;
    case MESSAGE_EXEC:
        take_exec(decoder, (const void *)message);
        break;
    case MESSAGE_ENVIRONMENT:
        take_environment(decoder, (const void *)message);
        break;
    case MESSAGE_LIBRARY:
    case MESSAGE_OPEN:
        take_file(decoder, message->type == MESSAGE_OPEN ? EVENT_OPEN : EVENT_LIBRARY, (const void *)message);
        break;
    case MESSAGE_ERROR_FILE:
        take_file(decoder, EVENT_ERROR_FILE, (const void *)message);
        break;
    case MESSAGE_THREAD_EXIT:
        take_thread_exit(decoder, (const void *)message);
        break;
    case MESSAGE_FREE:
        take_free(decoder, (const void *)message);
        break;
    }
}

void decoder_expire(Decoder *decoder, gint64 before_us)
{
    for (Ending *ending; (ending = g_queue_peek_head(&decoder->held)) && ending->exit.time_us < before_us;)
        release(decoder, ending);
}

/* Its exit was lost, or it has left its group. */
static gboolean is_abandoned(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *unused)
{
    Ending *ending = value;
    gboolean abandoned = !ending->swept && !ending->held.data;
    ending->swept = FALSE;
    return abandoned;
}

static void add_swept_thread(const Decoder *decoder, const struct thread_message *thread, ProcessEvent *event)
{
    add_thread(decoder, thread, event);
    if (!(thread->identity.head.flags & FLAG_HAS_MEMORY))
        return;
    event->threads = known_sum(event->threads, 1);
    event->memory.virtual_bytes = thread->virtual_pages * decoder->page_bytes;
    if (event->processor == UNKNOWN && thread->processor >= 0)
        event->processor = thread->processor;
}

GArray *decoder_fold(Decoder *decoder, const struct thread_message *threads, gsize count)
{
    GArray *events = g_array_new(FALSE, FALSE, sizeof(ProcessEvent));
    g_autoptr(GHashTable) positions = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (gsize i = 0; i < count; i++) {
        const struct thread_message *thread = &threads[i];
        Ending *ending = g_hash_table_lookup(decoder->endings, &thread->key);
        if (ending)
            ending->swept = TRUE;
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, &thread->key));
        if (!position) {
            ProcessEvent event = process_event(decoder, EVENT_ALIVE, thread);
            position = g_array_append_val(events, event)->len;
            g_hash_table_insert(positions, (void *)&thread->key, GUINT_TO_POINTER(position));
        }
        add_swept_thread(decoder, thread, &g_array_index(events, ProcessEvent, position - 1));
    }
    return events;
}

void decoder_end_sweep(Decoder *decoder, GArray *events)
{
    g_hash_table_foreach_remove(decoder->endings, is_abandoned, NULL);
    for (GList *item = decoder->held.head; item; item = item->next) {
        const ProcessEvent *exit = &((const Ending *)item->data)->exit;
        ProcessEvent event = process_event_new(EVENT_ALIVE);
        event.group = exit->group;
        event.time_us = exit->time_us;
        event.process = exit->process;
        event.parent = exit->parent;
        event.usage = exit->usage;
        event.delays = exit->delays;
        g_array_append_val(events, event);
    }
}
