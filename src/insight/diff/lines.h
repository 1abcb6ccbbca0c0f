/* Two texts as a unified diff. The texts are any bytes, and the time is near linear in their size. */
#pragma once

#include <glib.h>

enum {
    LONGEST_LINE_DIFF = 1 << 20 /* bytes */
};

typedef struct {
    GBytes *text; /* empty if they are equal */
    gboolean cut; /* at LONGEST_LINE_DIFF */
    guint added, removed;
} LineDiff;

LineDiff *line_diff_new(GBytes *before, const char *before_label, GBytes *after, const char *after_label);
void line_diff_free(LineDiff *diff);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineDiff, line_diff_free)
