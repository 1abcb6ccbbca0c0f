/* The files of one log, for tail.c. */
#pragma once

#include "scheduler/tail.h"

typedef struct {
    char *path;
    gint64 inode;
    gint64 size;
    gint64 modified_us;
    gint64 rank; /* orders them before their times do */
} TailFile;

/* TailFile, the oldest first. Returns NULL with errno. */
GArray *tail_files_list(const char *path, TailNaming naming);
