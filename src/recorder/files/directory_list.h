/* A stay's totals by directory. Each call with a path counts in exactly one: the nearest that has a record.
 */
#pragma once

#include "recorder/files/entry.h"

typedef struct DirectoryList DirectoryList;

DirectoryList *directory_list_new(Stay *stay);
void directory_list_free(DirectoryList *list);

/* `tree_length` is what software_tree_length gives. A probe is a failed search for a library, a module or a
 * command. */
void directory_list_add(DirectoryList *list, const MountTotals *mount, const FileEvent *event,
                        gsize tree_length, gboolean is_probe);

/* Queues the new and the busiest, and if `all`, every one that has changed. */
void directory_list_queue(DirectoryList *list, gboolean all);
