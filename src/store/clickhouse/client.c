#include "store/clickhouse/client.h"

#include <string.h>

#include "base/clock.h"
#include "base/units.h"
#include "record/record.h"
#include "store/clickhouse/refusals.h"

#define SECTION "store"

/* The server refuses a larger result, by its own measure, which leaves room for the form that it is sent in.
 */
#define LARGEST_RESULT (512 * MIB)
#define LARGEST_ANSWER (2 * LARGEST_RESULT)

/* For how long a request is repeated while a replica catches up, and while other writers' inserts wait for
 * theirs. A table takes one such insert at a time. */
#define LAG_PATIENCE_US (5 * SECOND_US)
#define TURN_PATIENCE_US (30 * SECOND_US)

/* A failure must show in the status, so the server holds its answer back until it is whole. The others undo
 * what a profile may have set to get part of an answer, or an insert that is not yet stored. */
static const char always[] =
    "/?wait_end_of_query=1&buffer_size=16777216&skip_unavailable_shards=0&insert_distributed_sync=1"
    "&fallback_to_stale_replicas_for_distributed_queries=0&read_overflow_mode=throw&result_overflow_mode="
    "throw"
    "&timeout_overflow_mode=throw&group_by_overflow_mode=throw&sort_overflow_mode=throw&set_overflow_mode="
    "throw"
    "&distinct_overflow_mode=throw&connect_timeout_with_failover_ms=2000&max_query_size=67108864"
    "&max_ast_elements=2000000&max_expanded_ast_elements=4000000";

static gboolean check_name(const char *key, const char *name, GError **error)
{
    return !name || g_regex_match_simple("^[A-Za-z_]\\w*\\z", name, G_REGEX_RAW, 0) ||
           fail(error, ERROR_INVALID, "%s cannot be \"%s\" (use letters, digits and _)", key, name);
}

gboolean client_init(Client *client, const Config *config, GError **error)
{
    *client = (Client){g_ptr_array_new_with_free_func((GDestroyNotify)http_client_free),
                       .database = g_strdup(config_text(config, SECTION, "database")),
                       .cluster = g_strdup(config_text(config, SECTION, "cluster")), .deadline_us = UNKNOWN,
                       .largest_result = LARGEST_RESULT};
    g_auto(GStrv) urls = g_strsplit_set(config_text(config, SECTION, "url"), " \t,", -1);
    for (char **url = urls; *url; url++) {
        if (!**url)
            continue;
        HttpClient *server = http_client_new_for(*url, config, SECTION, error);
        if (!server)
            return FALSE;
        g_ptr_array_add(client->servers, server);
        if (!http_client_log_in(server, config, SECTION, NULL, error))
            return FALSE;
    }
    if (client->servers->len == 0)
        return fail(error, ERROR_INVALID, "the url is empty (write http://HOST:8123, or remove the key)");
    if (client->servers->len > 1 && !client->cluster)
        return fail(error, ERROR_INVALID,
                    "several nodes need a cluster (set cluster to its name in ClickHouse)");
    return check_name("database", client->database, error) && check_name("cluster", client->cluster, error);
}

void client_clear(Client *client)
{
    g_ptr_array_unref(client->servers);
    g_free(client->database);
    g_free(client->cluster);
    g_clear_error(&client->error);
}

void client_fail(Client *client, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!client->error)
        client->error = g_error_new_valist(ERROR_DOMAIN, code, format, arguments);
    va_end(arguments);
}

void client_damaged(Client *client, const char *what)
{
    client_fail(client, ERROR_FAILED, "the ClickHouse database %s is damaged: %s (restore it from a backup)",
                client->database, what);
}

gboolean client_end(Client *client, GError **error)
{
    client->unreachable = client->too_large = FALSE;
    if (!client->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&client->error));
    return FALSE;
}

static GString *name_tables(const Client *client, const char *sql)
{
    GString *named = g_string_new(NULL);
    for (const char *mark; (mark = strchr(sql, '@'));) {
        gboolean local = mark[1] == '@';
        const char *name = mark + 1 + local;
        int length = (int)strspn(name, "abcdefghijklmnopqrstuvwxyz_");
        g_string_append_len(named, sql, mark - sql);
        g_string_append_printf(named, "%s.%.*s%s", client->database, length, name,
                               local && client->cluster ? "_shard" : "");
        sql = name + length;
    }
    return g_string_append(named, sql);
}

/* With replicas, a write needs most of them, and a read needs one that has every such write. */
static GString *make_path(const Client *client, gint64 left_us)
{
    GString *path = g_string_new(always);
    if (left_us > 0)
        g_string_append_printf(path, "&max_execution_time=" NUMERAL, left_us / SECOND_US + 1);
    if (client->replicas > 1)
        g_string_append_printf(
            path, "&select_sequential_consistency=1&insert_quorum_timeout=20000&insert_quorum=" NUMERAL,
            client->replicas / 2 + 1);
    if (client->release >= 20)
        g_string_append(path, "&max_partitions_per_insert_block=0");
    if (client->release >= 21)
        g_string_append(path, "&insert_quorum_parallel=0&do_not_merge_across_partitions_select_final=0");
    if (client->release >= 22)
        g_string_append(path, "&async_insert=0&limit=0&offset=0");
    if (client->release >= 24)
        g_string_append(path, "&use_query_cache=0&max_partition_size_to_drop=0");
    return path;
}

static void fail_late(Client *client)
{
    client_fail(client, ERROR_TIMEOUT, "the question took too long (ask about fewer jobs or a shorter time)");
}

static void fail_refused(Client *client, Refused why, const char *advice, const char *text)
{
    HttpClient *server = client->servers->pdata[client->current];
    g_autofree char *said = g_strdelimit(http_quote(server, text), "\r\n\t", ' ');
    client->too_large = why == REFUSED_TOO_LARGE;
    client->unreachable = why != REFUSED_DENIED && !client->too_large;
    if (why == REFUSED_LATE && client->deadline_us != UNKNOWN)
        fail_late(client);
    else if (client->too_large)
        client_fail(
            client, ERROR_INVALID,
            "the answer from ClickHouse would take over %d MiB (ask about fewer nodes or a shorter time)",
            (int)(client->largest_result / MIB));
    else
        client_fail(client, ERROR_FAILED, "ClickHouse at %s cannot answer: %s (%s)", http_origin(server),
                    said, advice);
}

typedef struct {
    const char *parameters;
    const GString *body;
    gboolean repeatable;
} Request;

static GString *send_once(Client *client, const Request *request, long *status, GError **error)
{
    gint64 left_us = client->deadline_us == UNKNOWN
                         ? 0
                         : MAX(client->deadline_us - g_get_monotonic_time(), MILLISECOND_US);
    g_autoptr(GString) path = g_string_append(make_path(client, left_us), request->parameters);
    HttpRequest sent = {path->str, "application/octet-stream", request->body,
                        .largest_answer = LARGEST_ANSWER,
                        .timeout_us = left_us ? left_us + MILLISECOND_US : 0};
    return http_exchange(client->servers->pdata[client->current], &sent, status, error);
}

static gboolean goes_on(Client *client)
{
    if (client->deadline_us != UNKNOWN && g_get_monotonic_time() >= client->deadline_us)
        fail_late(client);
    return !client->error;
}

/* NULL if it failed. */
static GString *send(Client *client, const Request *request)
{
    gint64 began_us = g_get_monotonic_time();
    guint others = request->repeatable && !client->pinned ? client->servers->len - 1 : 0;
    while (goes_on(client)) {
        long status = 0;
        g_autoptr(GError) error = NULL;
        g_autoptr(GString) answer = send_once(client, request, &status, &error);
        if (answer && status == 200)
            return g_steal_pointer(&answer);
        const char *advice = NULL;
        Refused why = answer ? refusal_read(status, answer->str, &advice) : REFUSED_OTHER;
        gint64 waited_us = g_get_monotonic_time() - began_us;
        gint64 patience_us = why == REFUSED_TURN     ? TURN_PATIENCE_US
                             : why == REFUSED_BEHIND ? LAG_PATIENCE_US
                                                     : 0;
        /* A replica that has lost its disk or ZooKeeper still answers, and another may do better. */
        gboolean is_of_node =
            !answer || (client->replicas > 1 && (why == REFUSED_OTHER || why == REFUSED_BEHIND));
        if (request->repeatable && waited_us < patience_us) {
            g_usleep(g_random_int_range(5, 50) * (MILLISECOND_US + waited_us / 500));
        } else if (is_of_node && others > 0) {
            others--;
            client->current = (client->current + 1) % client->servers->len;
        } else if (answer) {
            fail_refused(client, why, advice, answer->str);
        } else if (goes_on(client)) {
            client->unreachable = TRUE;
            client_fail(client, ERROR_FAILED,
                        "cannot use ClickHouse: %s (check that it runs, and url and ca_file in [store])",
                        error->message);
        }
    }
    return NULL;
}

typedef enum {
    TO_ASK,
    TO_RUN,
    TO_REPEAT,
} Purpose;

static G_GNUC_PRINTF(3, 0) Answer ask(Client *client, Purpose purpose, const char *format, va_list arguments)
{
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    g_autoptr(GString) named = name_tables(client, sql);
    g_autofree char *parameters = g_strdup_printf("&default_format=RowBinary&max_result_bytes=" NUMERAL,
                                                  purpose == TO_ASK ? client->largest_result : 0);
    Answer answer = {client, send(client, &(Request){parameters, named, purpose != TO_RUN})};
    answer_rewind(&answer);
    return answer;
}

Answer client_ask(Client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Answer answer = ask(client, TO_ASK, format, arguments);
    va_end(arguments);
    return answer;
}

gint64 client_ask_number(Client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_auto(Answer) answer = ask(client, TO_ASK, format, arguments);
    va_end(arguments);
    return answer_next(&answer) ? answer_number(&answer) : UNKNOWN;
}

GPtrArray *client_ask_texts(Client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_auto(Answer) answer = ask(client, TO_ASK, format, arguments);
    va_end(arguments);
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    while (answer_next(&answer))
        g_ptr_array_add(texts, g_strdup(answer_text(&answer)));
    return texts;
}

void client_run(Client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Answer answer = ask(client, TO_RUN, format, arguments);
    va_end(arguments);
    answer_clear(&answer);
}

void client_repeat(Client *client, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Answer answer = ask(client, TO_REPEAT, format, arguments);
    va_end(arguments);
    answer_clear(&answer);
}

gboolean client_next_node(Client *client, guint *node)
{
    while ((client->pinned = !client->error && *node < client->servers->len)) {
        client->current = (*node)++;
        if (client->replicas <= 1 || client_ask_number(client, "SELECT toInt64(1)") == 1)
            return TRUE;
        client_end(client, NULL);
    }
    return FALSE;
}

void client_insert(Client *client, const char *table, const GString *rows)
{
    g_autofree char *query =
        g_strdup_printf("&query=INSERT+INTO+%s.%s+FORMAT+RowBinary", client->database, table);
    if (rows->len > 0)
        answer_clear(&(Answer){client, send(client, &(Request){query, rows, TRUE})});
}
