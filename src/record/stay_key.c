#include "record/stay_key.h"

#include "record/record.h"

guint stay_key_hash(const void *record)
{
    const Record *head = record;
    return (head->job ? g_str_hash(head->job) : 0) ^ g_int64_hash(&head->first_seen_us);
}

gboolean stay_key_equal(const void *a, const void *b)
{
    const Record *first = a, *second = b;
    return first->first_seen_us == second->first_seen_us && g_strcmp0(first->job, second->job) == 0 &&
           g_strcmp0(first->node, second->node) == 0 && g_strcmp0(first->cluster, second->cluster) == 0;
}
