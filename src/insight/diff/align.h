/* Finds what two sequences have in common. */
#pragma once

#include <glib.h>

typedef struct {
    int count;
    int *symbols; /* from 0 */
    guint8 *kept; /* starts zeroed */
} Sequence;

/* Marks a common subsequence as kept. It is long, but not always the longest: the work is bounded. */
void sequences_align(const Sequence *a, const Sequence *b, int symbol_count);
