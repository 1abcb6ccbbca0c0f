#include "cli/remote.h"

#include <string.h>

#include "api/api.h"
#include "api/route.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/http.h"
#include "base/units.h"
#include "cli/credential.h"

enum {
    ROUNDS = 4, /* of asking every server, while one is only busy */
    FIRST_PAUSE_MS = 250,
};

struct Remote {
    const Config *config;
    GStrv urls;
    GPtrArray *clients; /* one for each */
    guint current;
};

/* The message leaves the URL out, since it may hold a password. */
static gboolean check_url(const char *url, GError **error)
{
    return (url &&
            g_regex_match_simple("^(unix:.+|(?i)https?://[^/@?#]+(/[^?#]*)?)\\z", url, G_REGEX_RAW, 0)) ||
           fail(error, ERROR_USAGE, "a server's URL is malformed (write https://HOST:PORT or unix:PATH)");
}

Remote *remote_new(const char *urls, const Config *config, GError **error)
{
    g_auto(GStrv) list = api_split_urls(urls);
    g_autoptr(GPtrArray) clients = g_ptr_array_new_with_free_func((GDestroyNotify)http_client_free);
    for (gsize i = 0; i == 0 || list[i]; i++) {
        HttpClient *client =
            check_url(list[i], error) ? http_client_new_anonymous(list[i], config, "client", error) : NULL;
        if (!client)
            return NULL;
        g_ptr_array_add(clients, client);
    }
    Remote *remote = g_new(Remote, 1);
    *remote = (Remote){config, g_steal_pointer(&list), g_steal_pointer(&clients)};
    return remote;
}

void remote_free(Remote *remote)
{
    g_ptr_array_unref(remote->clients);
    g_strfreev(remote->urls);
    g_free(remote);
}

static GString *fetch(Remote *remote, const char *target, long *status, GError **error)
{
    const char *url = remote->urls[remote->current];
    g_autofree char *proof = NULL;
    if (!http_is_socket(url) && !(proof = credential_make(remote->config, url, target, error)))
        return NULL;
    g_autofree char *whole = g_strconcat(url, target, NULL);
    HttpRequest request = {whole, .authorization = proof, .largest_answer = GIB};
    return http_exchange(remote->clients->pdata[remote->current], &request, status, error);
}

typedef enum {
    ATTEMPT_FINAL, /* any server would say the same */
    ATTEMPT_BUSY,
    ATTEMPT_BROKEN,
} Attempt;

static Attempt read_refusal(const char *url, long status, const json_t *document, GError **error)
{
    g_autofree char *message = json_dup_text(json_object_get(document, "error"), "message");
    if (!message) {
        fail(error, ERROR_FAILED, "%s answered %ld, and not as jobtrail-server does (check the URL)", url,
             status);
        return ATTEMPT_BROKEN;
    }
    fail(error, status == 400 ? ERROR_USAGE : status == 404 ? ERROR_NOT_FOUND : ERROR_FAILED, "%s", message);
    if (status == 429 || status == 503)
        return ATTEMPT_BUSY;
    return status == 500 || status == 401 ? ATTEMPT_BROKEN : ATTEMPT_FINAL;
}

static json_t *ask_one(Remote *remote, const char *target, Attempt *attempt, GError **error)
{
    const char *url = remote->urls[remote->current];
    long status = 0;
    g_autoptr(GString) body = fetch(remote, target, &status, error);
    g_autoptr(json_t) document = body ? json_loadb(body->str, body->len, JSON_ALLOW_NUL, NULL) : NULL;
    if (document && status == 200)
        return g_steal_pointer(&document);
    *attempt = body ? read_refusal(url, status, document, error) : ATTEMPT_BROKEN;
    return NULL;
}

static json_t *ask_each(Remote *remote, const char *target, gboolean *busy, GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    guint count = g_strv_length(remote->urls);
    *busy = FALSE;
    for (guint tried = 0; tried < count; tried++, remote->current = (remote->current + 1) % count) {
        g_autoptr(GError) failure = NULL;
        Attempt attempt = ATTEMPT_FINAL;
        json_t *document = ask_one(remote, target, &attempt, &failure);
        if (attempt == ATTEMPT_FINAL) {
            *busy = FALSE;
            if (failure)
                g_propagate_error(error, g_steal_pointer(&failure));
            return document;
        }
        *busy |= attempt == ATTEMPT_BUSY;
        if (!g_strstr_len(reasons->str, -1, failure->message))
            g_string_append_printf(reasons, "%s%s", reasons->len ? "; " : "", failure->message);
    }
    fail(error, ERROR_FAILED, "%s", reasons->str);
    return NULL;
}

json_t *remote_get(Remote *remote, const char *target, GError **error)
{
    for (int round = 0;; round++) {
        gboolean busy;
        json_t *document = ask_each(remote, target, &busy, error);
        if (!busy || round + 1 == ROUNDS)
            return document;
        g_clear_error(error);
        g_usleep((gulong)g_random_int_range(FIRST_PAUSE_MS << round, 2 * FIRST_PAUSE_MS << round) *
                 MILLISECOND_US);
    }
}

/* A date with no zone is in the user's, which the server does not know. NULL for anything else. */
static char *in_utc(const char *text)
{
    gint64 time_us;
    g_autofree char *whole =
        text && clock_parse(text, &time_us) ? clock_format(time_us, CLOCK_SECONDS) : NULL;
    if (!whole)
        return NULL;
    return g_strdup_printf("%.19s.%06dZ", whole, (int)((time_us % SECOND_US + SECOND_US) % SECOND_US));
}

static void put_back(GError *error, const char *sent, const char *typed)
{
    g_auto(GStrv) pieces = g_strsplit(error->message, sent, 2);
    g_free(error->message);
    error->message = g_strjoinv(typed, pieces);
}

json_t *remote_ask(Remote *remote, const char *question, GHashTable *parameters, GError **error)
{
    static const char *const times[] = {"since", "until", "ended-before"};
    g_autoptr(GHashTable) sent = api_copy_parameters(parameters);
    for (gsize i = 0; i < G_N_ELEMENTS(times); i++) {
        const char *typed = g_hash_table_lookup(sent, times[i]);
        /* A report's days are UTC's wherever it is asked. */
        gboolean utc_day = typed && (g_str_equal(question, "report") || g_str_equal(question, "rollups")) &&
                           strlen(typed) == strlen("2026-01-05");
        char *exact = utc_day ? NULL : in_utc(typed);
        if (exact)
            g_hash_table_insert(sent, g_strdup(times[i]), exact);
    }
    g_autofree char *target = api_route_format(question, sent);
    json_t *document = remote_get(remote, target, error);
    for (gsize i = 0; error && *error && i < G_N_ELEMENTS(times); i++) {
        const char *text = g_hash_table_lookup(sent, times[i]);
        if (text && *text)
            put_back(*error, text, g_hash_table_lookup(parameters, times[i]));
    }
    return document;
}
