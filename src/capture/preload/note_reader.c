#include "capture/preload/note_reader.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "capture/event.h"

static const gint64 mark = NOTE_MARK, end_mark = ~NOTE_MARK;

/* Far above any real figure. */
static const gint64 most_cpu_us = G_GINT64_CONSTANT(1) << 50, most_bytes = G_GINT64_CONSTANT(1) << 53;
static const gint64 most_faults = G_GINT64_CONSTANT(1) << 44;

static const gint64 most_part_bytes[PART_COUNT] = {
    [PART_PATHS] = NOTE_MOST_PATHS_BYTES,
    [PART_ARGUMENTS] = MOST_LINK_ARGUMENT_BYTES,
    [PART_ENVIRONMENT] = NOTE_MOST_ENVIRONMENT_BYTES,
    [PART_EXECUTABLE] = PATH_MAX,
    [PART_DIRECTORY] = PATH_MAX,
    [PART_CGROUPS] = PATH_MAX,
};

static gboolean is_within(gint64 value, gint64 least, gint64 most)
{
    return value >= least && value <= most;
}

/* Returns 0 for a head that no writer would make. */
static gsize size_of_note(const NoteHead *head, gint64 now_us)
{
    const gint64 most_pid = (1 << PID_BITS) - 1;
    if (head->mark != mark || !is_within(head->kind, NOTE_OPEN, NOTE_KIND_END - 1) ||
        !is_within(head->pid, 1, most_pid) || !is_within(head->parent_pid, 0, most_pid) ||
        !is_within(head->pid_namespace, 0, G_MAXUINT32) ||
        !is_within(head->start_ticks, 0, now_us / TICK_US) ||
        !is_within(head->wait_status, NOTE_UNKNOWN, G_MAXUINT16) ||
        !is_within(head->own_read_bytes, 0, G_MAXINT32))
        return 0;
    gsize size = sizeof *head + sizeof end_mark;
    for (NotePart part = 0; part < PART_COUNT; part++) {
        if (!is_within(head->sizes[part], 0, most_part_bytes[part]))
            return 0;
        size += head->sizes[part];
    }
    return size;
}

static void keep_in_range(gint64 *figure, gint64 most)
{
    if (!is_within(*figure, 0, most))
        *figure = UNKNOWN;
}

static void keep_figures_in_range(NoteHead *head, gint64 now_us)
{
    head->time_us = head->time_us > 0 ? CLAMP(head->time_us, head->start_ticks * TICK_US, now_us) : now_us;
    keep_in_range(&head->cpu_us, most_cpu_us);
    keep_in_range(&head->peak_bytes, most_bytes);
    keep_in_range(&head->all_read_bytes, most_bytes);
    keep_in_range(&head->all_write_bytes, most_bytes);
    keep_in_range(&head->block_read_bytes, most_bytes);
    keep_in_range(&head->block_write_bytes, most_bytes);
    keep_in_range(&head->minor_faults, most_faults);
    keep_in_range(&head->major_faults, most_faults);
}

static Note *note_new(const NoteHead *head, const char *parts, gsize size, gint64 now_us)
{
    Note *note = g_malloc(sizeof *note + size - sizeof *head - sizeof end_mark + PART_COUNT);
    *note = (Note){*head, .size = size, .read_us = now_us};
    keep_figures_in_range(&note->head, now_us);
    char *copy = (char *)(note + 1);
    for (NotePart part = 0; part < PART_COUNT; part++) {
        note->parts[part] = memcpy(copy, parts, head->sizes[part]);
        parts += head->sizes[part];
        copy += head->sizes[part];
        *copy++ = '\0';
    }
    return note;
}

NotesRead notes_read(const char *data, gsize size, gboolean finished, GQueue *notes)
{
    gint64 now_us = clock_boot_us();
    NotesRead result = {0};
    for (gboolean in_damage = FALSE; result.used < size;) {
        const char *at = data + result.used;
        gsize left = size - result.used, note_size = sizeof(NoteHead);
        NoteHead head;
        if (left >= sizeof head)
            note_size = size_of_note(memcpy(&head, at, sizeof head), now_us);
        if (note_size > left && !finished)
            break;
        if (note_size > sizeof head && note_size <= left &&
            memcmp(at + note_size - sizeof end_mark, &end_mark, sizeof end_mark) == 0) {
            g_queue_push_tail(notes, note_new(&head, at + sizeof head, note_size, now_us));
            result.used += note_size;
            in_damage = FALSE;
            continue;
        }
        const char *next = memmem(at + 1, left - 1, &mark, sizeof mark);
        result.used = next ? (gsize)(next - data) : size;
        result.damaged += !in_damage;
        in_damage = TRUE;
    }
    return result;
}
