/* The collector's side of the drop directory. Whoever owns a file wrote what is in it, whatever its name. */
#pragma once

#include "capture/preload/note_reader.h"

typedef struct DropDirectory DropDirectory;

/* For all users of the machine, or with a NULL `path` a new one for this user alone. One collector at a time
 * has a directory. `inotify` becomes readable when a file is filling up. `endings` may be NULL. */
DropDirectory *drop_directory_open(const char *path, const char *const *endings, int inotify, GError **error);

/* Removes it, which leaves the library idle. */
void drop_directory_close(DropDirectory *drop);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DropDirectory, drop_directory_close)

/* Removes one that a killed collector has left behind. */
void drop_directory_remove_stale(const char *path);

const char *drop_directory_path(const DropDirectory *drop);

/* One user's notes. */
typedef struct {
    GQueue notes;
    gint64 losses;
    gint64 allowance_bytes; /* of what may still be read */
} Inbox;

/* Moves what has been written to the inboxes that `inbox_of` gives. */
void drop_directory_take(DropDirectory *drop, Inbox *(*inbox_of)(void *context, guint32 uid), void *context);
