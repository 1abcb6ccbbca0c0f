/* An environment as its difference from another. The result is exact: order and duplicates survive. */
#pragma once

#include <glib.h>

/* An environment, indexed so that many others can be compared with it. */
typedef struct DifferenceBase DifferenceBase;

DifferenceBase *difference_base_new(GBytes *environment);
void difference_base_free(DifferenceBase *base);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DifferenceBase, difference_base_free)
GBytes *difference_base_content(const DifferenceBase *base);

/* NULL if it would take more than `limit` bytes. */
GBytes *difference_make(const DifferenceBase *base, GBytes *environment, gsize limit);

/* NULL if the difference is damaged, or would give more than `limit` bytes. */
GBytes *difference_apply(GBytes *base, GBytes *difference, gsize limit);
