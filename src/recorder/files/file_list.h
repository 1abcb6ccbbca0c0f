/* A stay's totals by file: the first, the failed and the heaviest, in fixed memory. */
#pragma once

#include "recorder/files/entry.h"

enum {
    MOST_CANDIDATES = 4096, /* files that are followed in case they turn out heavy */
    MOST_BUSY_FILES = 1600, /* that get a record early, for being busy */
};

typedef struct FileList FileList;

FileList *file_list_new(Stay *stay);
void file_list_free(FileList *list);

/* A library or module that is only read gets a record only if it is heavy. */
void file_list_add(FileList *list, const MountTotals *mount, const FileEvent *event, gboolean is_software);

/* Gives the heaviest their records, when no more calls will come. */
void file_list_close(FileList *list);

/* Queues the new and the busiest, and if `all`, every one that has changed. */
void file_list_queue(FileList *list, gboolean all);
