#include "server/roll.h"

#include <string.h>

#include "base/files.h"
#include "base/log.h"
#include "record/json.h"
#include "store/binding.h"

enum {
    MOST_NODES = 200000,
    MOST_CLOCKS = 1024,
    LONGEST_NAME = 255,
    MOST_NAMED_IN_LOG = 20,
};

#define FORGET_AFTER_US (7 * DAY_US)

/* Times are on the boot clock, which setting this host's does not move. */
typedef struct {
    gint64 heard_us;
    gboolean silent;
} Node;

struct Roll {
    char *path;
    LogFault fault;

    GMutex lock;
    GHashTable *nodes;
    GHashTable *clocks; /* from a cluster to its time when this host booted */
    gboolean changed;
};

static gint64 booted_us(void)
{
    return g_get_real_time() - clock_boot_us();
}

static Node *add_node(Roll *roll, const char *name)
{
    Node *node = g_new(Node, 1);
    *node = (Node){clock_boot_us()};
    g_hash_table_insert(roll->nodes, g_strdup(name), node);
    return node;
}

static void set_clock(Roll *roll, const char *cluster, gint64 base_us)
{
    gint64 *value = g_new(gint64, 1);
    *value = base_us;
    g_hash_table_insert(roll->clocks, g_strdup(cluster), value);
}

/* The file has null for a node that spoke, and for a silent one when it was last heard. */
Roll *roll_open(const char *path)
{
    Roll *roll = g_new(Roll, 1);
    *roll = (Roll){g_strdup(path), .nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                   .clocks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_mutex_init(&roll->lock);
    g_autoptr(json_t) saved = json_load_file(path, 0, NULL);
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(saved, "silent_since_us"), name, value)
    {
        Node *node = add_node(roll, name);
        if (json_is_integer(value))
            *node = (Node){time_bounded(json_integer_value(value)) - booted_us(), TRUE};
    }
    json_object_foreach(json_object_get(saved, "clocks_ahead_us"), name, value)
    {
        set_clock(roll, name, booted_us() + time_bounded(json_integer_value(value)));
    }
    return roll;
}

static char *describe(Roll *roll)
{
    json_t *nodes = json_object(), *clocks = json_object();
    gint64 base_us = booted_us();
    GHashTableIter entries;
    void *name, *value;
    for (g_hash_table_iter_init(&entries, roll->nodes); g_hash_table_iter_next(&entries, &name, &value);)
        json_put_number(nodes, name, ((Node *)value)->silent ? ((Node *)value)->heard_us + base_us : UNKNOWN);
    for (g_hash_table_iter_init(&entries, roll->clocks); g_hash_table_iter_next(&entries, &name, &value);)
        json_put_number(clocks, name, *(gint64 *)value - base_us);
    g_autoptr(json_t) saved = json_pack("{soso}", "silent_since_us", nodes, "clocks_ahead_us", clocks);
    return json_dumps(saved, JSON_COMPACT);
}

static void save(Roll *roll)
{
    g_mutex_lock(&roll->lock);
    g_autofree char *text = roll->changed ? describe(roll) : NULL;
    roll->changed = FALSE;
    g_mutex_unlock(&roll->lock);
    g_autoptr(GError) error = NULL;
    if (!text || file_replace(roll->path, text, strlen(text), FILE_ATOMIC, &error))
        return;
    log_fault(&roll->fault, "a restart would forget which nodes there are: %s", error->message);
    g_mutex_lock(&roll->lock);
    roll->changed = TRUE;
    g_mutex_unlock(&roll->lock);
}

void roll_close(Roll *roll)
{
    save(roll);
    g_hash_table_unref(roll->nodes);
    g_hash_table_unref(roll->clocks);
    g_mutex_clear(&roll->lock);
    g_free(roll->path);
    g_free(roll);
}

static gboolean is_name(const char *name)
{
    return *name && strlen(name) <= LONGEST_NAME && g_utf8_validate(name, -1, NULL);
}

void roll_note_node(Roll *roll, const char *cluster, const char *node)
{
    g_autofree char *name = cluster ? g_strconcat(cluster, "/", node, NULL) : g_strdup(node);
    g_mutex_lock(&roll->lock);
    Node *known = g_hash_table_lookup(roll->nodes, name);
    if (known) {
        known->heard_us = clock_boot_us();
    } else if (is_name(name) && g_hash_table_size(roll->nodes) < MOST_NODES) {
        add_node(roll, name);
        roll->changed = TRUE;
    }
    g_mutex_unlock(&roll->lock);
}

void roll_note_clock(Roll *roll, const char *cluster, gint64 time_us)
{
    gint64 base_us = time_bounded(time_us) - clock_boot_us();
    g_mutex_lock(&roll->lock);
    const gint64 *known = g_hash_table_lookup(roll->clocks, cluster);
    gboolean moved =
        known ? ABS(*known - base_us) > SECOND_US : g_hash_table_size(roll->clocks) < MOST_CLOCKS;
    if (moved && is_name(cluster)) {
        set_clock(roll, cluster, base_us);
        roll->changed = TRUE;
    }
    g_mutex_unlock(&roll->lock);
}

gint64 roll_time_us(Roll *roll, const char *cluster)
{
    g_mutex_lock(&roll->lock);
    const gint64 *base_us = cluster ? g_hash_table_lookup(roll->clocks, cluster) : NULL;
    gint64 time_us = base_us ? *base_us + clock_boot_us() : g_get_real_time();
    g_mutex_unlock(&roll->lock);
    return time_us;
}

static void tell(const char *what, const GPtrArray *names)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (guint i = 0; i < MIN(names->len, MOST_NAMED_IN_LOG); i++)
        g_string_append_printf(list, " %s", (const char *)names->pdata[i]);
    if (names->len > MOST_NAMED_IN_LOG)
        g_string_append_printf(list, " and %u more", names->len - MOST_NAMED_IN_LOG);
    if (names->len > 0)
        log_line("nodes that %s:%s", what, list->str);
}

void roll_call(Roll *roll, gint64 silent_after_us)
{
    g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) back = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter nodes;
    void *name, *value;
    gint64 now_us = clock_boot_us();
    g_mutex_lock(&roll->lock);
    for (g_hash_table_iter_init(&nodes, roll->nodes); g_hash_table_iter_next(&nodes, &name, &value);) {
        Node *node = value;
        if (node->silent != (now_us - node->heard_us > silent_after_us)) {
            node->silent = !node->silent;
            g_ptr_array_add(node->silent ? gone : back, g_strdup(name));
            roll->changed = TRUE;
        } else if (node->silent && now_us - node->heard_us > FORGET_AFTER_US) {
            g_hash_table_iter_remove(&nodes);
            roll->changed = TRUE;
        }
    }
    g_mutex_unlock(&roll->lock);
    tell("have fallen silent", gone);
    tell("are back", back);
    save(roll);
}

RollCount roll_count(Roll *roll)
{
    g_mutex_lock(&roll->lock);
    RollCount count = {g_hash_table_size(roll->nodes)};
    GHashTableIter nodes;
    void *node;
    for (g_hash_table_iter_init(&nodes, roll->nodes); g_hash_table_iter_next(&nodes, NULL, &node);)
        count.silent += ((Node *)node)->silent;
    g_mutex_unlock(&roll->lock);
    return count;
}

static void entry_clear(void *pointer)
{
    RollEntry *entry = pointer;
    g_free(entry->cluster);
    g_free(entry->node);
}

static int compare_entries(const void *a, const void *b)
{
    const RollEntry *first = a, *second = b;
    return (first->heard_us < second->heard_us) - (first->heard_us > second->heard_us);
}

GArray *roll_list(Roll *roll)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(RollEntry));
    g_array_set_clear_func(entries, entry_clear);
    gint64 base_us = booted_us();
    GHashTableIter nodes;
    void *name, *value;
    g_mutex_lock(&roll->lock);
    for (g_hash_table_iter_init(&nodes, roll->nodes); g_hash_table_iter_next(&nodes, &name, &value);) {
        const Node *node = value;
        const char *slash = strchr(name, '/');
        RollEntry entry = {slash ? g_strndup(name, slash - (char *)name) : NULL,
                           g_strdup(slash ? slash + 1 : name), node->heard_us + base_us, node->silent};
        g_array_append_val(entries, entry);
    }
    g_mutex_unlock(&roll->lock);
    g_array_sort(entries, compare_entries);
    return entries;
}
