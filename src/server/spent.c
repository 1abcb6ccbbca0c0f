#include "server/spent.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "record/json.h"
#include "store/passes.h"

#define ALL_UP_TO "*" /* in place of an id */

/* A pass may expire between its check and its use, and a clock may be set back. */
#define KEPT_AFTER_EXPIRY_US HOUR_US

#define STORE_PATIENCE_US (30 * SECOND_US)

struct Spent {
    char *path;          /* of the file, or of the data directory if it is shared */
    GAsyncQueue *stores; /* those that no thread is using; NULL unless it is shared */
    GMutex lock;
    json_t *holders; /* from "KIND REALM UID" to an object from id to expiry */
    LogFault fault;
};

Spent *spent_open(const char *path, GError **error)
{
    g_autoptr(json_t) holders =
        path && g_file_test(path, G_FILE_TEST_EXISTS) ? json_load_file(path, 0, NULL) : json_object();
    if (!json_is_object(holders)) {
        fail(error, ERROR_FAILED,
             "cannot read which sessions have ended from %s (remove it, and change the key to end them all)",
             path);
        return NULL;
    }
    Spent *spent = g_new(Spent, 1);
    *spent = (Spent){g_strdup(path), .holders = g_steal_pointer(&holders)};
    g_mutex_init(&spent->lock);
    return spent;
}

Spent *spent_open_shared(const char *data_directory)
{
    Spent *spent = spent_open(NULL, NULL);
    spent->path = g_strdup(data_directory);
    spent->stores = g_async_queue_new_full((GDestroyNotify)store_close);
    return spent;
}

void spent_close(Spent *spent)
{
    g_clear_pointer(&spent->stores, g_async_queue_unref);
    json_decref(spent->holders);
    g_mutex_clear(&spent->lock);
    g_free(spent->path);
    g_free(spent);
}

static char *holder_of(const Pass *pass)
{
    return g_strdup_printf("%s %s %" G_GINT64_FORMAT, pass->kind == PASS_LINK ? "link" : "session",
                           pass->realm, pass->uid);
}

static gboolean is_among(const json_t *ids, const Pass *pass)
{
    return json_object_get(ids, pass->id) ||
           pass->expiry_us <= json_integer_value(json_object_get(ids, ALL_UP_TO));
}

static void forget_expired(json_t *holders)
{
    const char *holder, *id;
    json_t *ids, *expiry;
    void *next_holder, *next_id;
    gint64 border_us = g_get_real_time() - KEPT_AFTER_EXPIRY_US;
    json_object_foreach_safe(holders, next_holder, holder, ids)
    {
        json_object_foreach_safe(ids, next_id, id, expiry)
        {
            if (json_integer_value(expiry) < border_us)
                json_object_del(ids, id);
        }
        if (json_object_size(ids) == 0)
            json_object_del(holders, holder);
    }
}

static void fold_earliest(json_t *ids)
{
    const char *id, *earliest = NULL;
    json_t *expiry;
    json_object_foreach(ids, id, expiry)
    {
        if (!g_str_equal(id, ALL_UP_TO) &&
            (!earliest || json_integer_value(expiry) < json_get_number(ids, earliest)))
            earliest = id;
    }
    json_object_set(ids, ALL_UP_TO, json_object_get(ids, earliest));
    json_object_del(ids, earliest);
}

static void save(Spent *spent)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *text = json_dumps(spent->holders, JSON_COMPACT);
    if (!file_replace(spent->path, text, strlen(text), FILE_DURABLE, &error))
        log_fault(&spent->fault, "a restart would forget used links and ended sessions: %s", error->message);
}

/* Returns whether it was unused until now. */
static gboolean ask_store(Spent *spent, const Pass *pass, gboolean spends, GError **error)
{
    Store *store = g_async_queue_try_pop(spent->stores);
    if (!store && !(store = store_open(spent->path, STORE_CHANGE, error)))
        return FALSE;
    store_set_deadline(store, g_get_monotonic_time() + STORE_PATIENCE_US);
    gboolean first, used;
    gboolean unused = spends ? store_spend_pass(store, pass->id, pass->expiry_us, &first, error) && first
                             : store_check_pass(store, pass->id, &used, error) && !used;
    g_async_queue_push_front(spent->stores, store);
    return unused;
}

gboolean spent_add(Spent *spent, const Pass *pass, GError **error)
{
    if (spent->stores)
        return ask_store(spent, pass, TRUE, error);
    g_autofree char *holder = holder_of(pass);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spent->lock);
    if (is_among(json_object_get(spent->holders, holder), pass))
        return FALSE;
    forget_expired(spent->holders);
    json_t *ids = json_object_get(spent->holders, holder);
    if (!ids)
        json_object_set_new(spent->holders, holder, ids = json_object());
    json_put_number(ids, pass->id, pass->expiry_us);
    if (json_object_size(ids) > SPENT_PER_USER)
        fold_earliest(ids);
    if (spent->path)
        save(spent);
    return TRUE;
}

gboolean spent_has(Spent *spent, const Pass *pass, GError **error)
{
    if (spent->stores)
        return !ask_store(spent, pass, FALSE, error);
    g_autofree char *holder = holder_of(pass);
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&spent->lock);
    return is_among(json_object_get(spent->holders, holder), pass);
}
