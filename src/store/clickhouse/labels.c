#include "store/clickhouse/private.h"
#include "store/sqlite/counter.h"

enum {
    MOST_REMEMBERED = 1 << 18
};

struct Labels {
    House *house;
    const Viewer *viewer;
    const Labeller *labeller;
    Tally *tally;
    GHashTable *known; /* by all that they depend on */
    GString *key;
};

static void key_free(void *key)
{
    g_string_free(key, TRUE);
}

Labels *labels_new(House *house, const Viewer *viewer, const Labeller *labeller, Tally *tally)
{
    Labels *labels = g_new(Labels, 1);
    *labels = (Labels){house,
                       viewer,
                       labeller,
                       tally,
                       g_hash_table_new_full((GHashFunc)g_string_hash, (GEqualFunc)g_string_equal, key_free,
                                             (GDestroyNotify)g_ptr_array_unref),
                       g_string_new(NULL)};
    return labels;
}

void labels_free(Labels *labels)
{
    g_hash_table_unref(labels->known);
    g_string_free(labels->key, TRUE);
    g_free(labels);
}

const char *labels_column(Topic topic)
{
    static const char *const columns[TOPIC_COUNT] = {"''", "libraries", "modules", "packages", "build_ids"};
    return columns[topic];
}

/* For TOPIC_COMPILERS, the links must be in the workspace. */
static GPtrArray *label(Labels *labels, const Cohort *cohort, ByteReader program, ByteReader list)
{
    g_autofree char *path = unpack_text(&program), *system_package = unpack_text(&program),
                    *system_version = unpack_text(&program);
    g_autoptr(GBytes) items = list.left > 0 ? g_bytes_new(list.next, list.left) : NULL;
    UsesRecord uses = {.path = path,
                       system_package,
                       system_version,
                       .build_ids = items,
                       .libraries = items,
                       .modules = items};
    g_autoptr(Counter) counter =
        counter_new(labels->house->workspace->database, labels->viewer, labels->labeller, labels->tally);
    return counter_label_program(counter, cohort, &(Program){NULL, &uses, items});
}

const GPtrArray *labels_next(Labels *labels, const Cohort *cohort, ByteReader *programs, ByteReader *lists)
{
    ByteReader program = *programs, list = {0};
    for (int i = 0; i < 3; i++)
        g_free(unpack_text(programs));
    if (labels->labeller->topic != TOPIC_PROGRAMS) {
        guint64 size = byte_reader_varint(lists);
        list.next = byte_reader_take(lists, size);
        list.left = list.next ? size : 0;
    }
    if (programs->failed || lists->failed)
        client_damaged(&labels->house->client, "a job's programs cannot be unpacked");
    GString *key = g_string_truncate(labels->key, 0);
    row_put_bytes(key, program.next, program.left - programs->left);
    row_put_bytes(key, list.next, list.left);
    pack_text(key, labels->labeller->by_owner ? cohort->user : NULL);
    pack_text(key, labels->labeller->by_owner ? cohort->account : NULL);
    GPtrArray *found = g_hash_table_lookup(labels->known, key);
    if (found)
        return found;
    if (g_hash_table_size(labels->known) >= MOST_REMEMBERED)
        g_hash_table_remove_all(labels->known);
    found = label(labels, cohort, program, list);
    g_hash_table_insert(labels->known, g_string_new_len(key->str, (gssize)key->len), found);
    return found;
}
