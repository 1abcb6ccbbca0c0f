#include "server/dashboard.h"

#include <string.h>

#include "server/people.h"
#include "web/bundle.h"

static const char policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; "
    "font-src 'self' data:; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

static void send_file(Exchange *exchange, const WebFile *file)
{
    gboolean gzip = exchange_accepts(exchange, "gzip");
    const char *known = exchange_header(exchange, "If-None-Match");
    g_autofree char *tag = g_strdup_printf("W/\"%s\"", file->digest);
    /* clang-format off */
    const char *const headers[] = {
        "Content-Security-Policy", policy,
        "Cross-Origin-Opener-Policy", "same-origin",
        "Referrer-Policy", "no-referrer",
        "Cache-Control", "no-cache",
        "ETag", tag,
        "Vary", "Accept-Encoding",
        gzip ? "Content-Encoding" : NULL, "gzip",
        NULL,
    };
    /* clang-format on */
    exchange_answer(exchange, known && strstr(known, file->digest) ? 304 : 200, web_content_type(file),
                    gzip ? file->gzip : file->data, gzip ? file->gzip_size : file->size, headers);
}

/* The page's URLs are relative, so its own must end in a slash. */
static void add_slash(Exchange *exchange)
{
    g_autofree char *location = g_strconcat(".", strrchr(exchange_prefix(exchange), '/'), "/", NULL);
    exchange_answer(exchange, 308, "text/plain", "", 0, (const char *[]){"Location", location, NULL});
}

void dashboard_answer_file(G_GNUC_UNUSED void *server, Exchange *exchange)
{
    const char *path = exchange_path(exchange);
    const char *name = g_str_equal(path, "/")         ? "/index.html"
                       : g_str_equal(path, "/signin") ? "/signin.html"
                                                      : path;
    const WebFile *file = *name == '/' ? web_find(name + 1) : NULL;
    g_autoptr(GError) error = NULL;
    if (!*path && *exchange_prefix(exchange))
        add_slash(exchange);
    else if (file)
        send_file(exchange, file);
    else if (g_str_equal(path, "/") && !web_check_built(&error))
        exchange_refuse(exchange, REFUSAL_NOT_FOUND, "%s", error->message);
    else
        exchange_refuse(exchange, REFUSAL_NOT_FOUND, NO_SUCH_ROUTE);
}

static json_t *describe_session(const Asker *asker, GError **error)
{
    json_t *clusters = standings_list_clusters(asker->standings, asker->store, asker->viewer, error);
    if (!clusters)
        return NULL;
    const Caller *caller = asker->caller;
    json_t *session =
        json_pack("{sIsbsosssb}", "uid", (json_int_t)caller->uid, "administrator",
                  asker->viewer->administrator || asker->viewer->cluster_administrator, "clusters", clusters,
                  "version", JOBTRAIL_VERSION, "can_sign_out", caller->by_cookie);
    g_autofree char *name =
        caller->realm == asker->server->realms->pdata[0] ? people_find_name(caller->uid) : NULL;
    json_put_text(session, "user", name);
    return session;
}

void dashboard_answer_session(void *server, Exchange *exchange)
{
    queries_handle_with(server, exchange, describe_session);
}

void dashboard_begin_session(void *context, Exchange *exchange)
{
    const Server *server = context;
    if (places_check(server->places, exchange))
        sessions_begin(server->sessions, exchange);
}

void dashboard_end_session(void *context, Exchange *exchange)
{
    const Server *server = context;
    if (places_check(server->places, exchange))
        sessions_end(server->sessions, exchange);
}
