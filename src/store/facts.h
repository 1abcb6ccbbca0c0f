/* Which records can be kept as facts, and which of two with one key holds. */
#pragma once

#include "record/record.h"

/* Whether it does, and is of a kind that a node sends. */
gboolean fact_belongs_to_stay(const Record *record);

/* Whether this release knows its kind, and it has all that its key needs. */
gboolean fact_has_key(const void *record);

/* Whether `record` replaces `held`, which has the same key. Content settles a tie in time, so that the order
 * of arrival never does. */
gboolean fact_outranks(const void *record, const void *held);

/* Above 0 if the record outranks any with its key and that time, below 0 if none, and 0 if more must be
 * known. */
int fact_order_by_time(const void *record, gint64 held_us);

/* Such a state outranks any that does not, whatever their times. */
gboolean fact_tells_an_end(const Record *record);

/* The time that ties a record to one use of its id, however late it was sent. */
gint64 fact_anchor(const Record *record);

static inline int compare_numbers(gint64 a, gint64 b)
{
    return (a > b) - (a < b);
}

/* The first of the comparisons that is not 0. */
#define FIRST_DIFFERENCE(...)                                                                                \
    first_difference((const int[]){__VA_ARGS__}, sizeof((const int[]){__VA_ARGS__}) / sizeof(int))
int first_difference(const int *comparisons, gsize count);
