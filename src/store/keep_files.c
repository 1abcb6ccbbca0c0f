#include "store/keep_files.h"

#include "store/facts.h"

enum {
    CALL_WEIGHT = 4096 /* in bytes */
};

/* The more, the sooner kept. It never falls from one record of a key to the next. */
typedef gint64 Weigh(const void *record);

/* Records that give the same text are alike. */
typedef char *Liken(const void *record);

static gint64 earliness(const void *file)
{
    return -MAX(((const FileRecord *)file)->number, 0);
}

static gint64 bytes_read(const void *file)
{
    return ((const FileRecord *)file)->use.read_bytes;
}

static gint64 metadata_calls(const void *file)
{
    return ((const FileRecord *)file)->use.metadata_calls;
}

static gint64 burden(const void *file)
{
    const FileUse *use = &((const FileRecord *)file)->use;
    gint64 calls = known_sum(known_sum(use->reads, use->writes), use->metadata_calls);
    return known_sum(CLAMP(calls, 0, G_MAXINT64 / CALL_WEIGHT) * CALL_WEIGHT,
                     known_sum(use->read_bytes, use->write_bytes));
}

static gint64 last_read(const void *file)
{
    return bytes_read(file) > 0 ? ((const FileRecord *)file)->last_used_us : UNKNOWN;
}

/* Search paths make plenty of files that are not found, so those come behind the other failures. */
static gint64 failure(const void *file)
{
    const FileUse *use = &((const FileRecord *)file)->use;
    return (file_use_errors(use) > 0) +
           (known_sum(known_sum(use->no_space, use->over_quota), use->denied) > 0);
}

static gint64 lateness(const void *record)
{
    return ((const Record *)record)->time_us;
}

static const char *path_of(const Record *record)
{
    const char *path = record->kind == RECORD_FILE ? ((const FileRecord *)record)->path
                                                   : ((const FailedCallRecord *)record)->path;
    return path ? path : "";
}

static char *by_path(const void *record)
{
    return g_strdup(path_of(record));
}

static char *by_stay(const void *record)
{
    const Record *head = record;
    return g_strdup_printf("%" G_GINT64_FORMAT " %s", head->first_seen_us, head->node);
}

static int compare_keys(const Record *a, const Record *b)
{
    int order = FIRST_DIFFERENCE(g_strcmp0(path_of(a), path_of(b)), g_strcmp0(a->node, b->node),
                                 compare_numbers(a->first_seen_us, b->first_seen_us));
    if (a->kind == RECORD_FILE) {
        const FileRecord *x = (const FileRecord *)a, *y = (const FileRecord *)b;
        return FIRST_DIFFERENCE(order, compare_numbers(x->run, y->run), g_strcmp0(x->mount, y->mount));
    }
    const FailedCallRecord *x = (const FailedCallRecord *)a, *y = (const FailedCallRecord *)b;
    return FIRST_DIFFERENCE(order, compare_numbers(x->pid, y->pid),
                            compare_numbers(x->process_number, y->process_number));
}

static int heaviest_first(const void *first, const void *second, void *weigh)
{
    const Record *a = *(void *const *)first, *b = *(void *const *)second;
    int order = compare_numbers((*(Weigh **)weigh)(b), (*(Weigh **)weigh)(a));
    return order ? order : compare_keys(a, b);
}

/* Sorts the records, and spares the heaviest of each kind, up to `count`. Returns how many it spared. */
static guint spare_leaders(GHashTable *surplus, GPtrArray *records, Weigh *weigh, Liken *liken, guint count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_sort_with_data(records, heaviest_first, (void *)&weigh);
    for (guint i = 0; i < records->len && g_hash_table_size(seen) < count; i++) {
        if (g_hash_table_add(seen, liken(records->pdata[i])))
            g_hash_table_remove(surplus, records->pdata[i]);
    }
    return g_hash_table_size(seen);
}

/* One record of each path comes before any repeat, or a wide job's first file would crowd out the rest. */
static void spare(GHashTable *surplus, GPtrArray *records, Weigh *weigh, guint count)
{
    guint left = count - spare_leaders(surplus, records, weigh, by_path, count);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < records->len && left > 0; i++) {
        if (!g_hash_table_add(seen, (void *)path_of(records->pdata[i]))) {
            g_hash_table_remove(surplus, records->pdata[i]);
            left--;
        }
    }
}

static void spare_files(GHashTable *surplus, GPtrArray *files)
{
    Weigh *const of_each_stay[KEEP_FILES_OF_EACH_STAY] = {bytes_read, burden, metadata_calls, last_read};
    guint stays = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(of_each_stay); i++)
        stays = spare_leaders(surplus, files, of_each_stay[i], by_stay, G_MAXUINT);
    spare(surplus, files, earliness, KEEP_FIRST_FILES);
    spare(surplus, files, burden,
          KEEP_HEAVIEST_FILES - MIN(KEEP_FILES_OF_EACH_STAY * stays, KEEP_HEAVIEST_FILES / 2));
    spare(surplus, files, failure, KEEP_FAILED_FILES);
}

GHashTable *keep_surplus_files(const RecordBatch *files)
{
    GHashTable *surplus = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) plain = g_ptr_array_new();
    g_autoptr(GPtrArray) directories = g_ptr_array_new();
    for (guint i = 0; i < files->len; i++) {
        FileRecord *file = files->pdata[i];
        g_ptr_array_add(file->is_directory > 0 ? directories : plain, file);
        g_hash_table_add(surplus, file);
    }
    spare_files(surplus, plain);
    spare(surplus, directories, burden, KEEP_DIRECTORIES);
    return surplus;
}

GHashTable *keep_surplus_failed_calls(const RecordBatch *calls)
{
    static const guint fifths[] = {[CALL_EXEC] = 1, [CALL_OPEN] = 3, [CALL_WRITE] = 1};
    GHashTable *surplus = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < calls->len; i++)
        g_hash_table_add(surplus, calls->pdata[i]);
    for (guint kind = 0; kind < G_N_ELEMENTS(fifths); kind++) {
        g_autoptr(GPtrArray) alike = g_ptr_array_new();
        for (guint i = 0; i < calls->len; i++) {
            if (((const FailedCallRecord *)calls->pdata[i])->call == kind)
                g_ptr_array_add(alike, calls->pdata[i]);
        }
        spare(surplus, alike, lateness, KEEP_FAILED_CALLS / 5 * fifths[kind]);
    }
    return surplus;
}
