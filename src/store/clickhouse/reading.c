/* Reads entries: from ClickHouse, or from the rows that were just sent to it. */
#include <string.h>

#include "store/clickhouse/entries.h"
#include "store/facts.h"

enum {
    FEW_IDS = 32
};

/* ClickHouse takes some 10 microseconds to parse an item of a list, and does so on each shard again. */
char *sql_among_ids(const GPtrArray *ids)
{
    if (ids->len <= FEW_IDS) {
        g_autofree char *list = sql_texts(ids);
        return g_strconcat("id IN ", list, NULL);
    }
    GString *sql = g_string_new("id IN (SELECT arrayJoin(splitByChar('\\0', ");
    for (guint i = 0; i < ids->len; i++) {
        gsize quote = sql->len;
        sql_put_text(sql, "", ids->pdata[i]);
        if (i > 0)
            memcpy(sql->str + quote - 1, "\\0", 2); /* in place of the two quotes */
    }
    return g_string_free(g_string_append(sql, ")) AS wanted)"), FALSE);
}

char *entries_of(const GPtrArray *ids, guint parts)
{
    g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(gint64));
    for (gint64 part = 0; part < PART_COUNT; part++) {
        if (parts & PART(part))
            g_array_append_val(numbers, part);
    }
    g_autofree char *wanted_ids = sql_among_ids(ids), *wanted_parts = sql_numbers(numbers);
    return g_strdup_printf("part IN %s AND %s", wanted_parts, wanted_ids);
}

static void read_place(Answer *answer, Entry *entry)
{
    *entry = (Entry){answer_text(answer)};
    entry->node = answer_text(answer);
    entry->part = answer_number(answer);
    entry->month = answer_number(answer);
    entry->kind = answer_number(answer);
    entry->key = answer_number(answer);
    entry->anchor_us = answer_number(answer);
}

/* Returns whether the entry is sound. */
static gboolean take_value(Answer *answer, Entry *entry, ByteReader value)
{
    entry->body = entry->value = value;
    entry->tells_an_end = unpack_number(&entry->body);
    entry->time_us = unpack_number(&entry->body);
    entry->revision = unpack_number(&entry->body);
    answer->reader.failed |= entry->body.failed || entry->part < 0 || entry->part >= PART_COUNT;
    return !answer->reader.failed;
}

/* An id is on one shard, so each shard's groups are final. */
#define OF_EACH_ENTRY                                                                                        \
    " FROM @records WHERE %s GROUP BY id, part, month, kind, key SETTINGS distributed_group_by_no_merge = 1"

GArray *entries_select(Client *client, const char *condition, Answer *answer)
{
    *answer = client_ask(
        client, "SELECT id, any(node), part, month, kind, key, min(anchor_us), maxMerge(value)" OF_EACH_ENTRY,
        condition);
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    for (Entry entry; answer_next(answer);) {
        read_place(answer, &entry);
        if (take_value(answer, &entry, answer_bytes(answer)))
            g_array_append_val(entries, entry);
    }
    return entries;
}

/* The reverse of insertion_add. */
static gboolean read_sent(Answer *sent, Entry *entry)
{
    read_place(sent, entry);
    entry->first_us = answer_number(sent);
    entry->last_us = answer_number(sent);
    entry->job_us = answer_number(sent);
    entry->revision = answer_number(sent);
    guint32 size;
    memcpy(&size, byte_reader_take(&sent->reader, sizeof size), sizeof size);
    size = GUINT32_FROM_LE(size);
    return take_value(sent, entry, (ByteReader){byte_reader_take(&sent->reader, size), size - 1});
}

static guint entry_hash(const void *entry)
{
    return g_str_hash(((const Entry *)entry)->id) + (guint)((const Entry *)entry)->key;
}

static gboolean same_entry(const void *first, const void *second)
{
    const Entry *a = first, *b = second;
    return a->key == b->key && a->kind == b->kind && a->part == b->part && a->month == b->month &&
           g_str_equal(a->id, b->id);
}

static gboolean outranks(ByteReader a, ByteReader b)
{
    return FIRST_DIFFERENCE(memcmp(a.next, b.next, MIN(a.left, b.left)), (a.left > b.left)) > 0;
}

static void merge_repeats(GArray *entries)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(entry_hash, same_entry);
    Entry *all = (Entry *)entries->data;
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++) {
        Entry *held = g_hash_table_lookup(seen, &all[i]);
        if (!held) {
            all[kept] = all[i];
            g_hash_table_add(seen, &all[kept++]);
            continue;
        }
        gint64 anchor_us = MIN(held->anchor_us, all[i].anchor_us);
        if (outranks(all[i].value, held->value))
            *held = all[i];
        held->anchor_us = anchor_us;
    }
    g_array_set_size(entries, kept);
}

GArray *entries_recall(Answer *sent, GHashTable *ids, guint parts)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(Entry));
    answer_rewind(sent);
    for (Entry entry; answer_next(sent);) {
        if (read_sent(sent, &entry) && parts & PART(entry.part) && g_hash_table_contains(ids, entry.id))
            g_array_append_val(entries, entry);
    }
    merge_repeats(entries);
    return entries;
}

GHashTable *digests_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

guint64 *digests_find(GHashTable *digests, const char *id)
{
    guint64 *sum = g_hash_table_lookup(digests, id);
    if (!sum)
        g_hash_table_insert(digests, g_strdup(id), sum = g_new0(guint64, 1));
    return sum;
}

guint64 entry_digest(const Entry *entry)
{
    return entry->key ^ bytes_digest(entry->value);
}

void entries_digest(Client *client, const char *condition, GHashTable *digests)
{
    g_auto(Answer) answer = client_ask(
        client, "SELECT id, bitXor(key, reinterpretAsInt64(SHA256(maxMerge(value))))" OF_EACH_ENTRY,
        condition);
    while (answer_next(&answer)) {
        guint64 *sum = digests_find(digests, answer_text(&answer));
        *sum += answer_number(&answer);
    }
}
