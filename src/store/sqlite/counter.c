#include "store/sqlite/counter.h"

enum {
    MOST_PLAIN = 1 << 22, /* programs with higher ids are kept by Key */

    /* Programs are numbered as they come, so a report that needs several of a run tends to need the rest. */
    RUN_PROGRAMS = 256,
    RUN_LOOKUPS = 8,
};

/* All that a member's labels depend on. The texts are the counter's own. */
typedef struct {
    gint64 program;
    gint64 list;
    const char *user;
    const char *account;
} Key;

struct Counter {
    Database *database;
    const Viewer *viewer;
    const Labeller *labeller;
    Tally *tally;
    GHashTable *labels; /* by Key */
    GStringChunk *texts;
    GPtrArray *plain; /* the labels that depend on a program alone, by its id */
};

static guint key_hash(const void *pointer)
{
    const Key *key = pointer;
    return (guint)key->program + 1000003 * (guint)key->list + 31 * g_direct_hash(key->user) +
           g_direct_hash(key->account);
}

static gboolean key_equal(const void *first, const void *second)
{
    const Key *a = first, *b = second;
    return a->program == b->program && a->list == b->list && a->user == b->user && a->account == b->account;
}

static void unref_labels(void *labels)
{
    if (labels)
        g_ptr_array_unref(labels);
}

Counter *counter_new(Database *database, const Viewer *viewer, const Labeller *labeller, Tally *tally)
{
    Counter *counter = g_new(Counter, 1);
    *counter = (Counter){database, viewer, labeller, tally};
    counter->labels = g_hash_table_new_full(key_hash, key_equal, g_free, unref_labels);
    counter->texts = g_string_chunk_new(4096);
    counter->plain = g_ptr_array_new_with_free_func(unref_labels);
    return counter;
}

void counter_free(Counter *counter)
{
    g_hash_table_unref(counter->labels);
    g_string_chunk_free(counter->texts);
    g_ptr_array_unref(counter->plain);
    g_free(counter);
}

Cohort cohort_read(sqlite3_stmt *query)
{
    return (Cohort){column_text(query, 0),
                    column_number(query, 1),
                    column_text(query, 2),
                    column_text(query, 3),
                    column_text(query, 4),
                    column_number(query, 5),
                    UNKNOWN};
}

static GPtrArray *label(Counter *counter, const Cohort *cohort, Use use)
{
    g_autoptr(GBytes) compilers = NULL;
    if (counter->labeller->topic == TOPIC_COMPILERS)
        use.items = compilers = links_compilers(counter->database, counter->viewer, use.items);
    if (counter->labeller->by_owner) {
        use.user = cohort->user;
        use.account = cohort->account;
    }
    return tally_label(counter->tally, &use);
}

static GPtrArray *label_stored(Counter *counter, const Cohort *cohort, const Key *key)
{
    Database *database = counter->database;
    g_autoptr(GBytes) items = key->list ? lists_get(database, key->list) : NULL;
    sqlite3_stmt *query =
        database_query(database, "SELECT path, system_package, system_version FROM programs WHERE id = ?",
                       VALUES(NUMBER(key->program)));
    if (database_next(database, query) && (items || !key->list))
        return label(
            counter, cohort,
            (Use){column_text(query, 0), column_text(query, 1), column_text(query, 2), .items = items});
    database_damaged(database, "a roll-up names a program or a list that is missing");
    return g_ptr_array_new();
}

static const char *owner_text(Counter *counter, const char *text)
{
    return counter->labeller->by_owner && text ? g_string_chunk_insert_const(counter->texts, text) : NULL;
}

/* Reads the rest of that program's run in one scan, if enough of it was looked up. */
static void label_ahead(Counter *counter, gint64 program)
{
    gint64 first = program - program % RUN_PROGRAMS, end = MIN(first + RUN_PROGRAMS, counter->plain->len);
    int known = 0;
    for (gint64 id = first; id < end; id++)
        known += counter->plain->pdata[id] != NULL;
    if (known != RUN_LOOKUPS)
        return;
    sqlite3_stmt *query = database_query(
        counter->database,
        "SELECT path, system_package, system_version, id FROM programs WHERE id >= ? AND id < ?",
        VALUES(NUMBER(first), NUMBER(end)));
    while (database_next(counter->database, query)) {
        void **labels = &counter->plain->pdata[column_number(query, 3)];
        if (!*labels)
            *labels = tally_label(
                counter->tally, &(Use){column_text(query, 0), column_text(query, 1), column_text(query, 2)});
    }
}

/* Where a program's labels are kept, or NULL if it has no such place. */
static void **find_plain(Counter *counter, gint64 program)
{
    if (counter->labeller->topic != TOPIC_PROGRAMS || counter->labeller->by_owner)
        return NULL;
    if (counter->plain->len == 0) {
        gint64 last = database_run(counter->database, "SELECT max(id) FROM programs", NO_VALUES);
        g_ptr_array_set_size(counter->plain, (int)CLAMP(last, 0, MOST_PLAIN) + 1);
    }
    return program >= 0 && program < counter->plain->len ? &counter->plain->pdata[program] : NULL;
}

const GPtrArray *counter_label_member(Counter *counter, const Cohort *cohort, const Member *member)
{
    void **plain = find_plain(counter, member->ids[TOPIC_PROGRAMS]);
    if (plain && !*plain) {
        *plain = label_stored(counter, cohort, &(Key){member->ids[TOPIC_PROGRAMS]});
        label_ahead(counter, member->ids[TOPIC_PROGRAMS]);
    }
    if (plain)
        return *plain;
    Topic topic = counter->labeller->topic;
    Key key = {member->ids[TOPIC_PROGRAMS], topic == TOPIC_PROGRAMS ? 0 : member->ids[topic],
               owner_text(counter, cohort->user), owner_text(counter, cohort->account)};
    GPtrArray *labels = g_hash_table_lookup(counter->labels, &key);
    if (!labels) {
        Key *kept = g_new(Key, 1);
        *kept = key;
        labels = label_stored(counter, cohort, kept);
        g_hash_table_insert(counter->labels, kept, labels);
    }
    return labels;
}

GPtrArray *counter_label_program(Counter *counter, const Cohort *cohort, const Program *program)
{
    const UsesRecord *uses = program->uses;
    return label(counter, cohort,
                 (Use){uses->path, uses->system_package, uses->system_version,
                       .items = program_items(program, counter->labeller->topic)});
}
