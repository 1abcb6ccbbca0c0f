#include "capture/preload/collector.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "capture/preload/drop_directory.h"
#include "capture/preload/witness.h"

/* How long a note waits for its cgroup, its job's owner or its process to become known. */
static const gint64 waiting_us = 3 * SECOND_US;

/* What one user can make the collector hold: a full file, and one that was taken while it was being written.
 */
static const gint64 most_inbox_bytes = 2 * (gint64)DROP_MOST_BYTES;

struct Collector {
    const CaptureSettings *settings;
    DropDirectory *drop;
    Witness *witness;
    GHashTable *inboxes; /* uid to Inbox */
    GHashTable *groups;  /* "HIERARCHY:PATH" to GroupId */
};

static void inbox_free(void *data)
{
    g_list_free_full(((Inbox *)data)->notes.head, g_free);
    g_free(data);
}

static Inbox *inbox_of(void *context, guint32 uid)
{
    Collector *collector = context;
    Inbox *inbox = g_hash_table_lookup(collector->inboxes, GUINT_TO_POINTER(uid));
    if (!inbox) {
        inbox = g_new0(Inbox, 1);
        inbox->allowance_bytes = most_inbox_bytes;
        g_hash_table_insert(collector->inboxes, GUINT_TO_POINTER(uid), inbox);
    }
    return inbox;
}

Collector *collector_new(const CaptureSettings *settings, int inotify, GError **error)
{
    DropDirectory *drop = drop_directory_open(settings->launched ? NULL : settings->drop_directory,
                                              settings->endings, inotify, error);
    if (!drop)
        return NULL;
    Collector *collector = g_new(Collector, 1);
    *collector = (Collector){settings, drop, witness_new(&settings->listener),
                             g_hash_table_new_full(NULL, NULL, NULL, inbox_free),
                             g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    return collector;
}

void collector_free(Collector *collector)
{
    drop_directory_close(collector->drop);
    witness_free(collector->witness);
    g_hash_table_unref(collector->inboxes);
    g_hash_table_unref(collector->groups);
    g_free(collector);
}

const char *collector_directory(const Collector *collector)
{
    return drop_directory_path(collector->drop);
}

void collector_add_cgroup(Collector *collector, const CgroupEvent *event)
{
    GroupId *group = g_new(GroupId, 1);
    *group = event->group;
    g_hash_table_replace(collector->groups,
                         g_strdup_printf("%d:%s", cgroup_hierarchy_number(event->hierarchy), event->path),
                         group);
}

/* For a line such as "6:freezer:/slurm/uid_1000/job_1/step_0", which it overwrites. */
static GroupId group_of_line(const Collector *collector, char *line)
{
    char *controllers = strchr(line, ':'), *path = controllers ? strchr(controllers + 1, ':') : NULL;
    if (!path)
        return 0;
    memmove(controllers, path, strlen(path) + 1);
    for (char *end = line + strlen(line); end; end = strrchr(line, '/')) {
        *end = '\0';
        const GroupId *group = g_hash_table_lookup(collector->groups, line);
        if (group)
            return *group;
    }
    return 0;
}

static GroupId claimed_group(const Collector *collector, guint32 uid, const Note *note)
{
    if (collector->settings->launched)
        return LAUNCHED_GROUP;
    g_auto(GStrv) lines = g_strsplit(note->parts[PART_CGROUPS], "\n", -1);
    GroupId group = witness_find_lineage(collector->witness, uid, &note->head);
    for (char **line = lines; *line && !group; line++)
        group = group_of_line(collector, *line);
    return group;
}

/* Until the owner is known, the kernel's word that the user has a process there will do. */
static gboolean is_users(const Collector *collector, guint32 uid, GroupId group)
{
    const CaptureListener *listener = &collector->settings->listener;
    gint64 owner = group == LAUNCHED_GROUP ? geteuid() : listener->group_owner(listener->context, group);
    return owner == UNKNOWN ? uid != 0 && witness_has_seen(collector->witness, uid, group) : owner == uid;
}

static void report_losses(const Collector *collector, guint32 uid, gint64 count)
{
    const CaptureListener *listener = &collector->settings->listener;
    if (collector->settings->launched)
        listener->events_lost(listener->context, LAUNCHED_GROUP, count);
    GHashTableIter groups;
    g_hash_table_iter_init(&groups, collector->groups);
    for (const GroupId *group; g_hash_table_iter_next(&groups, NULL, (void **)&group);) {
        if (is_users(collector, uid, *group))
            listener->events_lost(listener->context, *group, count);
    }
}

/* The process's next note is the failure. Both then say no more than that bytes were written. */
static void withdraw_failed_execs(GQueue *notes)
{
    g_autoptr(GHashTable) announced = g_hash_table_new(NULL, NULL);
    for (GList *item = notes->head; item; item = item->next) {
        NoteHead *head = &((Note *)item->data)->head;
        NoteHead *exec = g_hash_table_lookup(announced, GINT_TO_POINTER(head->pid));
        if (exec && head->kind == NOTE_EXEC_FAILED && exec->pid_namespace == head->pid_namespace)
            exec->kind = NOTE_EXEC_FAILED;
        if (head->kind == NOTE_EXEC)
            g_hash_table_insert(announced, GINT_TO_POINTER(head->pid), head);
    }
}

static void empty_inbox(Collector *collector, guint32 uid, Inbox *inbox, GroupId ending)
{
    gint64 now_us = clock_boot_us();
    withdraw_failed_execs(&inbox->notes);
    inbox->allowance_bytes = most_inbox_bytes;
    for (guint left = inbox->notes.length; left > 0; left--) {
        Note *note = g_queue_pop_head(&inbox->notes);
        GroupId group = claimed_group(collector, uid, note);
        group = group && is_users(collector, uid, group) ? group : 0;
        gboolean overdue = now_us - note->read_us > waiting_us;
        gboolean last_chance = overdue || (ending && (!group || group == ending));
        if (witness_take(collector->witness, uid, note, group, last_chance) || overdue) {
            g_free(note);
        } else {
            inbox->allowance_bytes -= (gint64)note->size;
            g_queue_push_tail(&inbox->notes, note);
        }
    }
    if (inbox->losses)
        report_losses(collector, uid, inbox->losses);
    inbox->losses = 0;
}

static gboolean ends_with_exec(G_GNUC_UNUSED void *uid, void *inbox, G_GNUC_UNUSED void *unused)
{
    const Note *last = g_queue_peek_tail(&((Inbox *)inbox)->notes);
    return last && last->head.kind == NOTE_EXEC;
}

/* The note of an exec's failure follows the exec's own at once, and gets a moment to do so. */
static void collect(Collector *collector, GroupId ending)
{
    drop_directory_take(collector->drop, inbox_of, collector);
    if (g_hash_table_find(collector->inboxes, ends_with_exec, NULL)) {
        g_usleep(20 * MILLISECOND_US);
        drop_directory_take(collector->drop, inbox_of, collector);
    }
    GHashTableIter inboxes;
    g_hash_table_iter_init(&inboxes, collector->inboxes);
    for (void *uid, *inbox; g_hash_table_iter_next(&inboxes, &uid, &inbox);) {
        empty_inbox(collector, GPOINTER_TO_UINT(uid), inbox, ending);
        if (((Inbox *)inbox)->notes.length == 0)
            g_hash_table_iter_remove(&inboxes);
    }
}

void collector_drain(Collector *collector)
{
    collect(collector, 0);
}

static gboolean is_group(G_GNUC_UNUSED void *key, void *value, void *group)
{
    return *(const GroupId *)value == *(const GroupId *)group;
}

void collector_remove_cgroup(Collector *collector, GroupId group)
{
    if (!g_hash_table_find(collector->groups, is_group, &group))
        return;
    collect(collector, group);
    g_hash_table_foreach_remove(collector->groups, is_group, &group);
}

void collector_join_sweep(Collector *collector, GArray *events, gint64 began_us)
{
    witness_learn(collector->witness, events, began_us);
    collect(collector, 0);
    witness_correct(collector->witness, events);
}

gboolean collector_knows(const Collector *collector, int pid)
{
    return witness_knows(collector->witness, geteuid(), pid);
}

void collector_discount(const Collector *collector, Usage *usage)
{
    witness_discount(collector->witness, usage);
}
