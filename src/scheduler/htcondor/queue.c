#include "scheduler/htcondor/queue.h"

#include <string.h>

#include "base/text.h"
#include "scheduler/htcondor/attributes.h"

typedef enum {
    ENTRY_NEW = 101,
    ENTRY_DESTROY,
    ENTRY_SET,
    ENTRY_DELETE,
    ENTRY_BEGIN,
    ENTRY_COMMIT,
    ENTRY_HEADER,
} Operation;

#define CLUSTER_AD (-1) /* in place of a job's number within its cluster */

typedef struct {
    gint64 cluster;
    gint64 proc;
} Key;

typedef struct {
    Operation operation;
    Key key;
    char *name;
    char *expression;
} Entry;

typedef struct {
    Key key;
    ClassAd *ad;
    gboolean changed;
    gboolean told; /* so that what is set from now on was not submitted */
} Item;

struct CondorQueue {
    QueueListener listener;
    void *data;
    GHashTable *items;
    GPtrArray *changed;  /* Item */
    GArray *transaction; /* Entry; NULL outside one */
};

static guint hash_key(gconstpointer pointer)
{
    const Key *key = pointer;
    return (guint)key->cluster * 65599 + (guint)key->proc;
}

static gboolean keys_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(Key)) == 0;
}

static void item_free(void *item)
{
    classad_unref(((Item *)item)->ad);
    g_free(item);
}

static void entry_clear(void *pointer)
{
    Entry *entry = pointer;
    g_free(entry->name);
    g_free(entry->expression);
}

CondorQueue *condor_queue_new(QueueListener listener, void *data)
{
    CondorQueue *queue = g_new(CondorQueue, 1);
    *queue = (CondorQueue){listener, data, g_hash_table_new_full(hash_key, keys_equal, NULL, item_free),
                           g_ptr_array_new()};
    return queue;
}

void condor_queue_free(CondorQueue *queue)
{
    g_clear_pointer(&queue->transaction, g_array_unref);
    g_ptr_array_unref(queue->changed);
    g_hash_table_unref(queue->items);
    g_free(queue);
}

static int lowest_first(gconstpointer first, gconstpointer second)
{
    const Key *a = &(*(Item *const *)first)->key, *b = &(*(Item *const *)second)->key;
    gint64 difference = a->cluster != b->cluster ? a->cluster - b->cluster : a->proc - b->proc;
    return (difference > 0) - (difference < 0);
}

/* A rotated log mixes the clusters, whose jobs can share a submission only if they are told in a row. */
void condor_queue_settle(CondorQueue *queue)
{
    g_ptr_array_sort(queue->changed, lowest_first);
    for (guint i = 0; i < queue->changed->len; i++) {
        Item *item = queue->changed->pdata[i];
        item->changed = FALSE;
        item->told = TRUE;
        queue->listener(queue->data, item->ad);
    }
    g_ptr_array_set_size(queue->changed, 0);
}

static Item *add_item(CondorQueue *queue, Key key, ClassAd *parent)
{
    Item *item = g_new(Item, 1);
    *item = (Item){key, classad_new(parent)};
    g_hash_table_insert(queue->items, &item->key, item);
    return item;
}

/* A rotated log lists the ads in no order, so a job may come before its cluster. */
static Item *find_or_add(CondorQueue *queue, Key key)
{
    Key cluster_key = {key.cluster, CLUSTER_AD};
    Item *cluster = g_hash_table_lookup(queue->items, &cluster_key);
    if (!cluster)
        cluster = add_item(queue, cluster_key, NULL);
    Item *item = g_hash_table_lookup(queue->items, &key);
    return item ? item : add_item(queue, key, cluster->ad);
}

static void play(CondorQueue *queue, const Entry *entry)
{
    Item *item = entry->operation == ENTRY_NEW ? find_or_add(queue, entry->key)
                                               : g_hash_table_lookup(queue->items, &entry->key);
    if (item && entry->operation == ENTRY_DESTROY) {
        condor_queue_settle(queue);
        g_hash_table_remove(queue->items, &entry->key);
    } else if (item && entry->name && !job_ad_wants(entry->name)) {
        if (!item->told)
            classad_set_aside(item->ad, entry->name, entry->expression);
    } else if (item && entry->name && classad_set(item->ad, entry->name, entry->expression) &&
               !item->changed && item->key.proc != CLUSTER_AD) {
        item->changed = TRUE;
        g_ptr_array_add(queue->changed, item);
    }
}

/* A transaction that another follows without its end was never made. */
static void begin(CondorQueue *queue)
{
    condor_queue_settle(queue);
    g_clear_pointer(&queue->transaction, g_array_unref);
    queue->transaction = g_array_new(FALSE, FALSE, sizeof(Entry));
    g_array_set_clear_func(queue->transaction, entry_clear);
}

/* Ads are destroyed last, since that tells the listener of all changes so far. */
static void commit(CondorQueue *queue)
{
    g_autoptr(GArray) entries = g_steal_pointer(&queue->transaction);
    for (int destroying = FALSE; entries && destroying <= TRUE; destroying++) {
        for (guint i = 0; i < entries->len; i++) {
            const Entry *entry = &g_array_index(entries, Entry, i);
            if ((entry->operation == ENTRY_DESTROY) == destroying)
                play(queue, entry);
        }
    }
    condor_queue_settle(queue);
}

/* "12.3" is a job, and "012.-1" its cluster. */
static gboolean parse_key(char *text, Key *key)
{
    const char *cluster = strsep(&text, ".");
    return cluster && text && text_to_integer(cluster, &key->cluster) && text_to_integer(text, &key->proc);
}

static gboolean is_needed(const Entry *entry)
{
    return !entry->name || job_ad_wants(entry->name) ||
           (entry->expression && attributes_include(entry->name));
}

/* Cluster 0 holds the queue's own ads and those of users. Job sets are below CLUSTER_AD. */
static gboolean take_entry(CondorQueue *queue, Operation operation, char *rest)
{
    Entry entry = {operation};
    if (!parse_key(strsep(&rest, " "), &entry.key))
        return FALSE;
    if (operation == ENTRY_SET || operation == ENTRY_DELETE) {
        entry.name = strsep(&rest, " ");
        entry.expression = operation == ENTRY_SET && rest ? g_strstrip(rest) : NULL;
        if (!entry.name || (operation == ENTRY_SET && !entry.expression))
            return FALSE;
    }
    if (entry.key.cluster <= 0 || entry.key.proc < CLUSTER_AD || !is_needed(&entry))
        return TRUE;
    if (queue->transaction) {
        entry.name = g_strdup(entry.name);
        entry.expression = g_strdup(entry.expression);
        g_array_append_val(queue->transaction, entry);
    } else {
        play(queue, &entry);
    }
    return TRUE;
}

gboolean condor_queue_apply(CondorQueue *queue, char *line)
{
    gint64 operation;
    if (!text_to_integer(strsep(&line, " "), &operation) || operation < ENTRY_NEW || operation > ENTRY_HEADER)
        return FALSE;
    if (operation == ENTRY_BEGIN)
        begin(queue);
    else if (operation == ENTRY_COMMIT)
        commit(queue);
    else if (operation != ENTRY_HEADER)
        return take_entry(queue, (Operation)operation, line);
    return TRUE;
}

gboolean condor_queue_is_settled(const CondorQueue *queue)
{
    return queue->changed->len == 0;
}

gboolean condor_queue_has(const CondorQueue *queue, const char *number)
{
    g_autofree char *text = g_strdup(number);
    Key key;
    return parse_key(text, &key) && g_hash_table_contains(queue->items, &key);
}
