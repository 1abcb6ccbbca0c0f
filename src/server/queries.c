#include "server/queries.h"

#include "api/api.h"
#include "api/route.h"
#include "base/clock.h"
#include "base/compress.h"
#include "base/error.h"
#include "program/sgas_question.h"
#include "server/turns.h"

enum {
    ROW_BYTES = 256, /* about the least that a row of a long answer takes */
    LEAST_COMPRESSED_BYTES = 1024,
};

struct Queries {
    const Server *server;
    gint64 timeout_us;
    gint64 most_bytes;
    Rules *rules;
    Standings *standings;
    Turns *turns;
    GAsyncQueue *stores; /* those that no thread is using */
};

typedef struct {
    Exchange *exchange;
    OwnAnswer *own; /* in place of a question */
    const char *question;
    GHashTable *parameters;
    Caller caller;
    gint64 deadline_us;
} Query;

static void query_free(Query *query)
{
    g_hash_table_unref(query->parameters);
    g_free(query);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Query, query_free)

typedef struct {
    GString *text;
    gint64 most_bytes;
} Dump;

static int append_json(const char *data, size_t size, void *pointer)
{
    Dump *dump = pointer;
    g_string_append_len(dump->text, data, (gssize)size);
    return (gint64)dump->text->len > dump->most_bytes ? -1 : 0;
}

static void refuse(const Query *query, const GError *error)
{
    static const Refusal refusals[] = {
        [ERROR_FAILED] = REFUSAL_FAILED,         [ERROR_USAGE] = REFUSAL_BAD_REQUEST,
        [ERROR_NOT_FOUND] = REFUSAL_NOT_FOUND,   [ERROR_INVALID] = REFUSAL_ANSWER_TOO_LARGE,
        [ERROR_TIMEOUT] = REFUSAL_QUERY_TIMEOUT,
    };
    gboolean known = error->domain == ERROR_DOMAIN && (gsize)error->code < G_N_ELEMENTS(refusals);
    Refusal other = error->domain == QUERY_FORBIDDEN ? REFUSAL_FORBIDDEN : REFUSAL_FAILED;
    exchange_refuse(query->exchange, known ? refusals[error->code] : other, "%s", error->message);
}

static void send_answer(Exchange *exchange, const GString *text)
{
    gboolean compress = text->len >= LEAST_COMPRESSED_BYTES && exchange_accepts(exchange, "zstd");
    g_autoptr(GBytes) body =
        compress ? compress_bytes(text->str, text->len) : g_bytes_new_static(text->str, text->len);
    const char *const headers[] = {"Cache-Control", "no-store", compress ? "Content-Encoding" : NULL, "zstd",
                                   NULL};
    exchange_answer(exchange, 200, "application/json", g_bytes_get_data(body, NULL), g_bytes_get_size(body),
                    headers);
}

static void answer(const Queries *queries, const Query *query, Store *store)
{
    g_autoptr(GError) error = NULL;
    const Server *server = queries->server;
    g_auto(Standing) standing = {0};
    store_set_deadline(store, UNKNOWN); /* the first look at a large store's clusters is nobody's fault */
    if (server->viewer) {
        standing.viewer = *server->viewer;
    } else if (!standings_find(queries->standings, store, &query->caller, &standing, &error)) {
        exchange_refuse(query->exchange, error->code == ERROR_INVALID ? REFUSAL_FORBIDDEN : REFUSAL_FAILED,
                        "%s", error->message);
        return;
    }
    store_set_deadline(store, query->own ? UNKNOWN : query->deadline_us);
    Request request = {store, &standing.viewer, query->parameters, queries->rules,
                       .most_rows = queries->most_bytes / ROW_BYTES};
    Asker asker = {server, &query->caller, &standing.viewer, queries->standings, store};
    g_autoptr(json_t) document =
        query->own ? query->own(&asker, &error) : api_answer_page(&request, query->question, &error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (document && json_dump_callback(document, append_json, &(Dump){text, queries->most_bytes},
                                       API_DUMP_FLAGS | JSON_COMPACT) != 0)
        api_fail_too_large(&error);
    if (error)
        refuse(query, error);
    else
        send_answer(query->exchange, text);
}

static void run_query(void *task, void *context)
{
    const Queries *queries = context;
    g_autoptr(Query) query = task;
    g_autoptr(GError) error = NULL;
    Store *store = g_async_queue_try_pop(queries->stores);
    if (!store && !(store = store_open(queries->server->data_directory, STORE_READ, &error))) {
        exchange_refuse(query->exchange, REFUSAL_FAILED, "%s", error->message);
        return;
    }
    answer(queries, query, store);
    g_async_queue_push_front(queries->stores, store);
}

static gboolean read_question(Query *query)
{
    char *job = NULL;
    if (!(query->question = api_route_parse(exchange_target(query->exchange), &job))) {
        exchange_refuse(query->exchange, REFUSAL_NOT_FOUND,
                        "there is no such route (" API_ROOT "openapi.yaml lists them)");
        return FALSE;
    }
    if (job)
        g_hash_table_insert(query->parameters, g_strdup("job"), job);
    g_auto(GStrv) pairs = exchange_parameters(query->exchange);
    for (char **pair = pairs; *pair; pair += 2) {
        if (g_hash_table_insert(query->parameters, g_strdup(pair[0]), g_strdup(pair[1])))
            continue;
        exchange_refuse(query->exchange, REFUSAL_BAD_REQUEST, "%s is given twice (give it once)", pair[0]);
        return FALSE;
    }
    return TRUE;
}

void queries_handle_with(const Server *server, Exchange *exchange, OwnAnswer *own)
{
    const Queries *queries = server->queries;
    Query *query = g_new(Query, 1);
    *query =
        (Query){exchange, own, .parameters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                .deadline_us = g_get_monotonic_time() + queries->timeout_us};
    if ((!own && !read_question(query)) || !server->identify(server, exchange, &query->caller) ||
        !turns_queue(queries->turns, &query->caller, exchange, query))
        query_free(query);
}

void queries_handle(void *server, Exchange *exchange)
{
    queries_handle_with(server, exchange, NULL);
}

void queries_describe(G_GNUC_UNUSED void *server, Exchange *exchange)
{
    static const guchar description[] = {
#include "openapi.inc"
    };
    exchange_answer(exchange, 200, "application/yaml", description, sizeof description, NULL);
}

guint queries_count(Queries *queries)
{
    return turns_count(queries->turns);
}

Queries *queries_new(const Server *server, GError **error)
{
    question_add(&question_sgas);
    const Config *config = server->config;
    Rules *rules = rules_load(config, error);
    if (!rules)
        return NULL;
    Queries *queries = g_new(Queries, 1);
    *queries = (Queries){
        server,
        MIN(config_number(config, "server", "query_timeout"), DAY_US),
        config_number(config, "server", "max_answer_size"),
        rules,
        standings_new(config),
        turns_new(config, run_query, queries),
        g_async_queue_new_full((GDestroyNotify)store_close),
    };
    return queries;
}

void queries_free(Queries *queries)
{
    turns_free(queries->turns);
    g_async_queue_unref(queries->stores);
    standings_free(queries->standings);
    rules_free(queries->rules);
    g_free(queries);
}
