#include "recorder/files/entry.h"

#include <string.h>

/* A call costs a file server about as much as moving a page. */
enum {
    CALL_WEIGHT = 4096
};

EntryKey entry_key(const MountTotals *mount, const char *path, gsize length)
{
    guint64 hash = length;
    for (gsize at = 0; at < length; at += sizeof hash) {
        guint64 word = 0;
        memcpy(&word, path + at, MIN(sizeof word, length - at));
        hash = (hash ^ word) * G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    hash *= G_GUINT64_CONSTANT(0xd6e8feb86659fd93);
    return (EntryKey){mount, path, length, hash ^ hash >> 32};
}

static guint key_hash(const void *key)
{
    return (guint)((const EntryKey *)key)->hash;
}

static gboolean key_equal(const void *first, const void *second)
{
    const EntryKey *a = first, *b = second;
    return a->mount == b->mount && a->length == b->length && memcmp(a->path, b->path, a->length) == 0;
}

GHashTable *entry_set_new(void)
{
    return g_hash_table_new_full(key_hash, key_equal, g_free, NULL);
}

Entry *entry_set_add(GHashTable *set, const EntryKey *key)
{
    Entry *entry = g_malloc(sizeof *entry + key->length + 1);
    char *path = memcpy(entry + 1, key->path, key->length);
    path[key->length] = '\0';
    *entry = (Entry){*key, .use = file_use_unknown(), .size_bytes = UNKNOWN, .modified_us = UNKNOWN,
                     .first_used_us = G_MAXINT64};
    entry->key.path = path;
    g_hash_table_add(set, entry);
    return entry;
}

gint64 file_weigh(const FileUse *use)
{
    gint64 calls = known_sum(known_sum(use->reads, use->writes), known_max(use->metadata_calls, use->opens));
    gint64 bytes = known_sum(use->read_bytes, use->write_bytes);
    return known_sum(CLAMP(calls, 0, G_MAXINT64 / CALL_WEIGHT) * CALL_WEIGHT, bytes);
}

void entry_count(Entry *entry, const FileEvent *event)
{
    gint64 weight = file_weigh(&event->use);
    if (!entry->is_directory && entry->use.read_bytes <= 0 && event->size_bytes != UNKNOWN) {
        entry->size_bytes = event->size_bytes;
        entry->modified_us = event->modified_us;
    }
    file_use_add(&entry->use, &event->use);
    entry->weight = known_sum(entry->weight, weight);
    entry->recent_weight = known_sum(entry->recent_weight, weight);
    entry->first_used_us = MIN(entry->first_used_us, event->time_us);
    entry->last_used_us = MAX(entry->last_used_us, event->time_us);
    entry->estimated |= event->estimated || event->apportioned;
    entry->changed = TRUE;
}

gboolean file_was_opened(const FileUse *use)
{
    return use->opens != 0 || use->reads > 0 || use->writes > 0 || use->mappings > 0 || use->read_bytes > 0;
}

gboolean file_was_refused(const FileUse *use)
{
    return file_use_errors(use) > MAX(use->not_found, 0);
}

guint entry_set_take_busiest(GHashTable *set, Entry **busiest, guint count)
{
    guint found = 0;
    GHashTableIter entries;
    g_hash_table_iter_init(&entries, set);
    for (Entry *entry; g_hash_table_iter_next(&entries, (void **)&entry, NULL);) {
        Entry *loser = entry;
        for (guint i = 0; loser && loser->recent_weight >= BUSY_WEIGHT && i < count; i++) {
            if (i < found && busiest[i]->recent_weight >= loser->recent_weight)
                continue;
            Entry *displaced = i < found ? busiest[i] : NULL;
            busiest[i] = loser;
            loser = displaced;
            found += !displaced;
        }
        if (loser)
            loser->recent_weight = 0;
    }
    for (guint i = 0; i < found; i++)
        busiest[i]->recent_weight = 0;
    return found;
}

void entry_queue(Entry *entry, Stay *stay)
{
    if (!entry->number || !entry->changed)
        return;
    FileRecord *record = record_new(RECORD_FILE);
    record->run = stay->host->run;
    record->mount = g_strdup(entry->key.mount->totals->path);
    record->path = g_strdup(entry->key.path);
    record->is_directory = entry->is_directory;
    record->number = entry->number;
    record->use = entry->use;
    record->size_bytes = entry->size_bytes;
    record->modified_us = entry->modified_us;
    record->first_used_us = stay_real_us(stay, entry->first_used_us);
    record->last_used_us = stay_real_us(stay, entry->last_used_us);
    record->estimated = entry->estimated;
    stay_queue(stay, record);
    entry->sent = TRUE;
    entry->changed = FALSE;
}

void entries_queue(const GPtrArray *entries, Stay *stay, gboolean all)
{
    for (guint i = 0; i < entries->len; i++) {
        Entry *entry = entries->pdata[i];
        if (all || !entry->sent)
            entry_queue(entry, stay);
    }
}
