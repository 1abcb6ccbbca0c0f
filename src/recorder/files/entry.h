/* The running totals of one file or directory: what a FileRecord describes. */
#pragma once

#include "recorder/files/mount_totals.h"

typedef struct {
    const MountTotals *mount;
    const char *path;
    gsize length; /* of the path, which in a key alone may go on beyond it */
    guint64 hash;
} EntryKey;

typedef struct {
    EntryKey key;
    gint64 number; /* 0 while it is to have no record */
    FileUse use;
    gint64 size_bytes, modified_us;
    gint64 first_used_us, last_used_us;
    gint64 weight;
    gint64 recent_weight; /* since the last report */
    gint64 head_start;    /* what it may have weighed before it was followed */
    gboolean is_directory, estimated;
    gboolean is_own; /* an input or output: neither software, nor only asked about */
    gboolean sent, changed;
} Entry;

/* Less than this between two reports is no load worth telling of at once. */
#define BUSY_WEIGHT (G_GINT64_CONSTANT(1) << 20)

EntryKey entry_key(const MountTotals *mount, const char *path, gsize length);

/* A set of Entries that owns them, and is searched with an EntryKey. */
GHashTable *entry_set_new(void);
Entry *entry_set_add(GHashTable *set, const EntryKey *key);

/* Its bytes, with a price for each call. */
gint64 file_weigh(const FileUse *use);

void entry_count(Entry *entry, const FileEvent *event);

/* As opposed to only asked about. Sampling counts no calls, and sees nothing but open files. */
gboolean file_was_opened(const FileUse *use);

/* Whether a call failed other than for a missing file. */
gboolean file_was_refused(const FileUse *use);

/* Fills `busiest` with up to `count` of the set's busy entries, the busiest first, and starts all recent
 * weights again. Returns how many. */
guint entry_set_take_busiest(GHashTable *set, Entry **busiest, guint count);

/* Queues it, if it has a number and has changed. */
void entry_queue(Entry *entry, Stay *stay);

/* Queues the entries of the array that are new, and if `all`, those that have changed. */
void entries_queue(const GPtrArray *entries, Stay *stay, gboolean all);
