#include "capture/preload/witness.h"

#include <limits.h>
#include <string.h>

#include "base/list.h"
#include "capture/preload/identities.h"

enum {
    SWEEPS_REMEMBERED = 2,
    NAMESPACE_SHIFT = 55
};

/* A process, as it knows itself. */
typedef struct {
    guint32 uid, pid_namespace, pid;
} Name;

typedef struct {
    gint64 all_read_bytes, all_write_bytes;
} OwnShare;

typedef struct {
    Name name;
    ProcessId id;
    gint64 start_ticks;
    GroupId group;
    guint sweep; /* the last that saw it, or that a note of it followed */
    gboolean ended;
    guint64 left_image; /* of the program that it has said it is leaving */
    OwnShare share;
} Known;

struct Witness {
    const CaptureListener *listener;
    guint32 pid_namespace;
    GHashTable *known; /* Name to Known */
    GHashTable *seen;  /* "UID GROUP" */
    Identities *identities;
    guint sweep;
    gint64 sweep_began_us;
    OwnShare share;
};

static guint hash_name(gconstpointer data)
{
    const Name *name = data;
    return (name->uid * 31 + name->pid_namespace) * 4194301 + name->pid;
}

static gboolean names_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Name)) == 0;
}

Witness *witness_new(const CaptureListener *listener)
{
    struct stat status;
    Witness *witness = g_new(Witness, 1);
    *witness = (Witness){listener, stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0,
                         g_hash_table_new_full(hash_name, names_equal, NULL, g_free),
                         g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), identities_new()};
    return witness;
}

void witness_free(Witness *witness)
{
    g_hash_table_unref(witness->known);
    g_hash_table_unref(witness->seen);
    identities_free(witness->identities);
    g_free(witness);
}

static Known *find(const Witness *witness, Name name)
{
    return g_hash_table_lookup(witness->known, &name);
}

static Known *remember(Witness *witness, Name name, gint64 start_ticks, ProcessId id, GroupId group)
{
    Known *known = find(witness, name);
    if (!known || known->start_ticks != start_ticks) {
        known = g_new(Known, 1);
        *known = (Known){name, id, start_ticks};
        g_hash_table_replace(witness->known, &known->name, known);
    }
    known->group = group;
    known->sweep = witness->sweep;
    return known;
}

static Name outer_name(const Witness *witness, const ProcessEvent *event)
{
    return (Name){event->uid, witness->pid_namespace, process_id_pid(event->process)};
}

static Name own_name(const Witness *witness, const ProcessEvent *event)
{
    return event->inner_pid ? (Name){event->uid, event->pid_namespace, event->inner_pid}
                            : outer_name(witness, event);
}

static char *sighting(guint32 uid, GroupId group)
{
    return g_strdup_printf("%u %" G_GUINT64_FORMAT, uid, group);
}

static gboolean is_forgotten(G_GNUC_UNUSED void *key, void *value, void *witness)
{
    return ((const Witness *)witness)->sweep - ((const Known *)value)->sweep > SWEEPS_REMEMBERED;
}

void witness_learn(Witness *witness, GArray *events, gint64 began_us)
{
    witness->sweep++;
    witness->sweep_began_us = began_us;
    g_hash_table_remove_all(witness->seen);
    for (guint i = 0; i < events->len; i++) {
        const ProcessEvent *event = &g_array_index(events, ProcessEvent, i);
        gint64 start_ticks = process_id_start_us(event->process) / TICK_US;
        remember(witness, outer_name(witness, event), start_ticks, event->process, event->group);
        remember(witness, own_name(witness, event), start_ticks, event->process, event->group);
        g_hash_table_add(witness->seen, sighting(event->uid, event->group));
    }
    g_hash_table_foreach_remove(witness->known, is_forgotten, witness);
}

gboolean witness_knows(const Witness *witness, guint32 uid, int pid)
{
    return find(witness, (Name){uid, witness->pid_namespace, pid}) != NULL;
}

GroupId witness_find_lineage(const Witness *witness, guint32 uid, const NoteHead *head)
{
    const Known *known = find(witness, (Name){uid, head->pid_namespace, head->pid});
    if (!known || known->start_ticks != head->start_ticks)
        known = find(witness, (Name){uid, head->pid_namespace, head->parent_pid});
    return known && group_is_lineage(known->group) ? known->group : 0;
}

gboolean witness_has_seen(const Witness *witness, guint32 uid, GroupId group)
{
    g_autofree char *key = sighting(uid, group);
    return g_hash_table_contains(witness->seen, key);
}

static void discount(const OwnShare *share, Usage *usage)
{
    if (usage->all_read_bytes != UNKNOWN)
        usage->all_read_bytes = MAX(usage->all_read_bytes - share->all_read_bytes, 0);
    if (usage->all_write_bytes != UNKNOWN)
        usage->all_write_bytes = MAX(usage->all_write_bytes - share->all_write_bytes, 0);
}

void witness_discount(const Witness *witness, Usage *usage)
{
    discount(&witness->share, usage);
}

void witness_correct(Witness *witness, GArray *events)
{
    for (guint i = events->len; i-- > 0;) {
        ProcessEvent *event = &g_array_index(events, ProcessEvent, i);
        Known *known = find(witness, own_name(witness, event));
        if (!known || known->id != event->process)
            continue;
        discount(&known->share, &event->usage);
        if (event->image == known->left_image)
            event->image = 0;
        known->left_image = 0;
        if (known->ended)
            g_array_remove_index_fast(events, i);
    }
}

static ProcessEvent event_new(EventType type, const Known *known, const Note *note)
{
    ProcessEvent event = process_event_new(type);
    event.claimed = TRUE;
    event.group = known->group;
    event.time_us = note->head.time_us;
    event.process = known->id;
    event.uid = known->name.uid;
    return event;
}

static void report(const Witness *witness, const ProcessEvent *event)
{
    witness->listener->process(witness->listener->context, event);
}

static GBytes *list_of(const Note *note, NotePart part)
{
    return list_new(note->parts[part], note->head.sizes[part]);
}

/* Does as the sweeps do with a file that has been deleted. */
static char *clean_path(const char *path)
{
    gsize length = strlen(path) - (g_str_has_suffix(path, " (deleted)") ? strlen(" (deleted)") : 0);
    return path[0] == '/' && length < PATH_MAX ? g_strndup(path, length) : NULL;
}

static void report_paths(const Witness *witness, EventType type, const Known *known, const Note *note)
{
    g_autoptr(GBytes) paths = list_of(note, PART_PATHS);
    for (const char *item = NULL; (item = list_next(paths, item));) {
        ProcessEvent event = event_new(type, known, note);
        g_autofree char *path = clean_path(item);
        event.path = path;
        if (path && !g_str_equal(item, note->parts[PART_EXECUTABLE]))
            report(witness, &event);
    }
}

static ProcessEvent introduction(const Witness *witness, EventType type, const Known *known, const Note *note)
{
    const NoteHead *head = &note->head;
    const Known *parent = find(witness, (Name){known->name.uid, head->pid_namespace, head->parent_pid});
    ProcessEvent event = event_new(type, known, note);
    event.parent =
        parent && parent->start_ticks <= known->start_ticks ? parent->id : process_id(head->parent_pid, 0);
    event.usage.cpu_us = head->cpu_us;
    event.memory.lifetime_peak_bytes = head->peak_bytes;
    return event;
}

static void report_program(const Witness *witness, Known *known, const Note *note)
{
    const NoteHead *head = &note->head;
    g_autofree char *executable = clean_path(note->parts[PART_EXECUTABLE]);
    g_autofree char *directory = clean_path(note->parts[PART_DIRECTORY]);
    g_autoptr(GBytes) arguments = list_of(note, PART_ARGUMENTS);
    if (!executable)
        return;
    ProcessEvent event = introduction(witness, EVENT_EXEC, known, note);
    event.image = head->kind == NOTE_START ? head->image : 0;
    event.program = (Program){executable,
                              directory,
                              arguments,
                              head->sizes[PART_ARGUMENTS] == NOTE_MOST_ARGUMENT_BYTES ||
                                  head->sizes[PART_ARGUMENTS] == MOST_LINK_ARGUMENT_BYTES,
                              {head->executable_inode, head->executable_size, head->executable_modified_ns}};
    known->left_image = head->kind == NOTE_EXEC ? head->image : 0;
    known->ended = FALSE;
    report(witness, &event);

    g_autoptr(GBytes) environment = list_of(note, PART_ENVIRONMENT);
    event = event_new(EVENT_ENVIRONMENT, known, note);
    event.identity = identities_find(witness->identities, &event, head->mount_namespace);
    event.environment = head->environment_left_out ? NULL : environment;
    event.cgroups = note->parts[PART_CGROUPS];
    event.environment_cut = head->sizes[PART_ENVIRONMENT] == NOTE_MOST_ENVIRONMENT_BYTES;
    report(witness, &event);
    report_paths(witness, EVENT_LIBRARY, known, note);
}

/* Without a status the process stays, for its parent's note or a sweep to end. */
static void report_end(const Witness *witness, Known *known, const Note *note)
{
    const NoteHead *head = &note->head;
    report_paths(witness, EVENT_LIBRARY, known, note);
    known->ended = head->wait_status != NOTE_UNKNOWN;
    ProcessEvent event = event_new(known->ended ? EVENT_EXIT : EVENT_ALIVE, known, note);
    event.wait_status = (int)head->wait_status;
    if (head->kind == NOTE_END) {
        event.usage = (Usage){head->cpu_us, head->all_read_bytes, head->all_write_bytes,
                              head->block_read_bytes, head->block_write_bytes};
        event.memory.lifetime_peak_bytes = head->peak_bytes;
        event.delays.counts[DELAY_MINOR_FAULTS] = head->minor_faults;
        event.delays.counts[DELAY_MAJOR_FAULTS] = head->major_faults;
        discount(&known->share, &event.usage);
    }
    report(witness, &event);
}

/* In another pid namespace only a sweep gives a process its id. One that no sweep found has ended, and gets
 * an id that no living process has. */
static Known *introduce(Witness *witness, Name name, const Note *note, GroupId group, gboolean last_chance)
{
    gint64 start_ticks = note->head.start_ticks;
    const Known *known = find(witness, name);
    const Known *parent = find(witness, (Name){name.uid, name.pid_namespace, note->head.parent_pid});
    gboolean is_new = !known || known->start_ticks != start_ticks;
    if (note->head.kind == NOTE_FORK)
        group = !is_new ? known->group : parent ? parent->group : group;
    ProcessId id = process_id(name.pid, start_ticks);
    if (name.pid_namespace != witness->pid_namespace) {
        if (is_new && !last_chance && note->head.time_us >= witness->sweep_began_us)
            return NULL;
        id ^= (guint64)(name.pid_namespace | 0x100) << NAMESPACE_SHIFT;
    }
    return group ? remember(witness, name, start_ticks, id, group) : NULL;
}

static Known *place(Witness *witness, guint32 uid, const Note *note, GroupId group, gboolean last_chance)
{
    const NoteHead *head = &note->head;
    Name name = {uid, head->pid_namespace, head->pid};
    if (head->kind == NOTE_START || head->kind == NOTE_FORK || head->kind == NOTE_EXEC)
        return introduce(witness, name, note, group, last_chance);
    Known *known = find(witness, name);
    return known && known->start_ticks * TICK_US <= head->time_us ? known : NULL;
}

static void add_share(Witness *witness, Known *writer, gint64 all_read_bytes, gint64 all_write_bytes)
{
    witness->share.all_read_bytes += all_read_bytes;
    witness->share.all_write_bytes += all_write_bytes;
    if (writer) {
        writer->share.all_read_bytes += all_read_bytes;
        writer->share.all_write_bytes += all_write_bytes;
    }
}

static void report_note(const Witness *witness, Known *known, const Note *note)
{
    NoteKind kind = note->head.kind;
    if (kind == NOTE_START || kind == NOTE_EXEC) {
        report_program(witness, known, note);
    } else if (kind == NOTE_FORK) {
        ProcessEvent event = introduction(witness, EVENT_FORK, known, note);
        report(witness, &event);
    } else if (kind == NOTE_OPEN || kind == NOTE_MAP) {
        report_paths(witness, kind == NOTE_OPEN ? EVENT_OPEN : EVENT_LIBRARY, known, note);
    } else if ((kind == NOTE_END || kind == NOTE_WAIT) && !known->ended) {
        report_end(witness, known, note);
    }
}

gboolean witness_take(Witness *witness, guint32 uid, const Note *note, GroupId group, gboolean last_chance)
{
    const NoteHead *head = &note->head;
    Known *known = place(witness, uid, note, group, last_chance);
    Known *writer =
        head->kind == NOTE_WAIT ? find(witness, (Name){uid, head->pid_namespace, head->parent_pid}) : known;
    gboolean is_foreign = head->pid_namespace != witness->pid_namespace;
    if (!known && (!writer || (is_foreign && !last_chance && head->time_us >= witness->sweep_began_us)))
        return FALSE;
    add_share(witness, writer, head->own_read_bytes, 0);
    if (known)
        report_note(witness, known, note);
    add_share(witness, writer, 0, (gint64)note->size);
    return TRUE;
}
