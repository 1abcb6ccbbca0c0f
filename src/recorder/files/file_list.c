#include "recorder/files/file_list.h"

#include <string.h>

enum {
    BUSIEST_FILES = 3,
    BUSY_FILES_PER_DOUBLING = 100,
    DROPPED_INDEX_BITS = 17, /* of 64-bit words: a mebibyte */
};

static const GapText files_not_kept = {
    "files-not-kept", "at least this many files have no record; they count in their directories and mounts"};

struct FileList {
    Stay *stay;
    GHashTable *set; /* the kept and the candidates */
    GPtrArray *kept;
    guint first_count, failed_count, busy_count;
    gint64 unkept_count; /* of the job's own */
    gint64 dropped_rank; /* the highest of any candidate that was dropped for its rank */
    guint64 *dropped;    /* a Bloom filter of the dropped candidates; NULL until there is one */
    gboolean closed;
};

FileList *file_list_new(Stay *stay)
{
    FileList *list = g_new(FileList, 1);
    *list = (FileList){stay, entry_set_new(), g_ptr_array_new()};
    return list;
}

void file_list_free(FileList *list)
{
    g_hash_table_unref(list->set);
    g_ptr_array_unref(list->kept);
    g_free(list->dropped);
    g_free(list);
}

static guint64 *dropped_word(const FileList *list, const EntryKey *key)
{
    return &list->dropped[key->hash >> (64 - DROPPED_INDEX_BITS)];
}

static guint64 dropped_bits(const EntryKey *key)
{
    guint64 bits = 0;
    for (int shift = 0; shift < 24; shift += 6)
        bits |= G_GUINT64_CONSTANT(1) << (key->hash >> shift & 63);
    return bits;
}

static gboolean may_have_dropped(const FileList *list, const EntryKey *key)
{
    return list->dropped && (*dropped_word(list, key) & dropped_bits(key)) == dropped_bits(key);
}

static gint64 rank_of(const Entry *entry)
{
    return known_sum(entry->head_start, entry->weight);
}

static gint heaviest_first(gconstpointer a, gconstpointer b)
{
    gint64 first = (*(Entry *const *)a)->weight, second = (*(Entry *const *)b)->weight;
    return (first < second) - (first > second);
}

static gint highest_rank_first(gconstpointer a, gconstpointer b)
{
    gint64 first = rank_of(*(Entry *const *)a), second = rank_of(*(Entry *const *)b);
    return (first < second) - (first > second);
}

/* Those without a number, and those whose number is `least_number` or more. */
static GPtrArray *list_by_weight(const FileList *list, gint64 least_number)
{
    GPtrArray *entries = g_ptr_array_sized_new(g_hash_table_size(list->set));
    GHashTableIter all;
    g_hash_table_iter_init(&all, list->set);
    for (Entry *entry; g_hash_table_iter_next(&all, (void **)&entry, NULL);) {
        if (!entry->number || entry->number >= least_number)
            g_ptr_array_add(entries, entry);
    }
    g_ptr_array_sort(entries, heaviest_first);
    return entries;
}

/* The heaviest stay, and so do those of the highest rank. A newcomer's rank starts at that of the last to be
 * dropped, as in the Space-Saving algorithm, so a file that grows slowly but steadily is not lost in a crowd.
 */
static void thin_candidates(FileList *list)
{
    g_autoptr(GPtrArray) candidates = list_by_weight(list, G_MAXINT64);
    g_ptr_array_remove_range(candidates, 0, KEEP_HEAVIEST_FILES);
    g_ptr_array_sort(candidates, highest_rank_first);
    g_ptr_array_remove_range(candidates, 0, MOST_CANDIDATES / 4);
    list->dropped_rank = MAX(list->dropped_rank, rank_of(candidates->pdata[0]));
    if (!list->dropped)
        list->dropped = g_new0(guint64, 1 << DROPPED_INDEX_BITS);
    for (guint i = 0; i < candidates->len; i++) {
        Entry *entry = candidates->pdata[i];
        *dropped_word(list, &entry->key) |= dropped_bits(&entry->key);
        g_hash_table_remove(list->set, entry);
    }
}

static Entry *follow(FileList *list, const EntryKey *key)
{
    if (g_hash_table_size(list->set) - list->kept->len >= MOST_CANDIDATES)
        thin_candidates(list);
    Entry *entry = entry_set_add(list->set, key);
    entry->head_start = list->dropped_rank;
    entry->estimated = may_have_dropped(list, key);
    return entry;
}

/* The numbers up to KEEP_FIRST_FILES are for the first files, which take none of the heaviest ones' places.
 */
static void keep(FileList *list, Entry *entry, gboolean as_first)
{
    g_ptr_array_add(list->kept, entry);
    entry->number = as_first ? ++list->first_count : KEEP_FIRST_FILES + list->kept->len - list->first_count;
    list->unkept_count -= entry->is_own;
}

/* Programs look for many files that need not exist, so those get only half of the failed files' places. */
static void consider(FileList *list, Entry *entry, gboolean is_software)
{
    const FileUse *use = &entry->use;
    if (!entry->is_own && (use->write_bytes > 0 || (!is_software && file_was_opened(use)))) {
        entry->is_own = TRUE;
        list->unkept_count += !may_have_dropped(list, &entry->key);
    }
    gboolean was_refused = file_was_refused(use);
    gboolean has_failed = was_refused || (use->not_found > 0 && !is_software);
    if (entry->is_own && list->first_count < KEEP_FIRST_FILES) {
        keep(list, entry, TRUE);
    } else if (has_failed && list->failed_count < KEEP_FAILED_FILES / (was_refused ? 1 : 2)) {
        list->failed_count++;
        keep(list, entry, FALSE);
    }
}

void file_list_add(FileList *list, const MountTotals *mount, const FileEvent *event, gboolean is_software)
{
    EntryKey key = entry_key(mount, event->path, strlen(event->path));
    Entry *entry = g_hash_table_lookup(list->set, &key);
    if (!entry)
        entry = follow(list, &key);
    entry_count(entry, event);
    if (!entry->number)
        consider(list, entry, is_software);
}

void file_list_close(FileList *list)
{
    g_autoptr(GPtrArray) entries = list_by_weight(list, KEEP_FIRST_FILES + 1);
    guint places = KEEP_HEAVIEST_FILES;
    for (guint i = 0; i < entries->len && places; i++) {
        Entry *entry = entries->pdata[i];
        if (entry->weight < BUSY_WEIGHT && !entry->is_own)
            continue;
        places--;
        if (!entry->number)
            keep(list, entry, FALSE);
    }
    list->closed = TRUE;
}

/* The bar rises, so that a long job's last places are left for its heaviest files. */
static void keep_if_worth_it(FileList *list, Entry *entry)
{
    if (entry->number || list->closed || list->busy_count >= MOST_BUSY_FILES ||
        entry->weight < BUSY_WEIGHT << (list->busy_count / BUSY_FILES_PER_DOUBLING))
        return;
    list->busy_count++;
    keep(list, entry, FALSE);
}

void file_list_queue(FileList *list, gboolean all)
{
    Entry *busiest[BUSIEST_FILES];
    guint count = entry_set_take_busiest(list->set, busiest, G_N_ELEMENTS(busiest));
    for (guint i = 0; i < count; i++) {
        keep_if_worth_it(list, busiest[i]);
        entry_queue(busiest[i], list->stay);
    }
    entries_queue(list->kept, list->stay, all);
    if (all)
        stay_report_gap(list->stay, &files_not_kept, MAX(list->unkept_count, 0));
}
