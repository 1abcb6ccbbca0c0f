/* Who may see what. */
#pragma once

#include <glib.h>

/* Who asks. Someone else's job looks the same as no job, and only administrators see one with no owner. */
typedef struct {
    gint64 uid;
    gboolean administrator;
} Viewer;
