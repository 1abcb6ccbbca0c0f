#include "server/sessions.h"

#include <string.h>

#include "api/document.h"

#define COOKIE "jobtrail"
#define SCHEME "Bearer "
#define ADVICE " (run jobtrail web for a new link)"

struct Sessions {
    char *key;
    Spent *spent;
    const GPtrArray *realms;
    gint64 link_us;
    gint64 session_us;
};

/* Browsers take the first only from this very host over TLS, and the second only over TLS. */
static const char *const cookie_names[] = {"__Host-" COOKIE, "__Secure-" COOKIE, COOKIE, NULL};

Sessions *sessions_new(const Config *config, const char *key, Spent *spent, const GPtrArray *realms)
{
    Sessions *sessions = g_new(Sessions, 1);
    *sessions =
        (Sessions){g_strdup(key), spent, realms, MIN(config_number(config, "web", "link_lifetime"), DAY_US),
                   MIN(config_number(config, "web", "session_lifetime"), 365 * DAY_US)};
    return sessions;
}

void sessions_free(Sessions *sessions)
{
    spent_close(sessions->spent);
    g_free(sessions->key);
    g_free(sessions);
}

/* A browser sends a host's cookies to all its ports, where other users can listen. Unless a certificate keeps
 * those out, the cookie is held to a path that they cannot guess. */
static char *cookie_path(const Sessions *sessions, const Place *place, const Caller *caller)
{
    if (place->secure && !place->loopback)
        return g_strconcat(place->path, "/", NULL);
    g_autofree char *message =
        g_strdup_printf("path %s %" G_GINT64_FORMAT, caller->realm->section, caller->uid);
    g_autofree char *digest = g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)sessions->key,
                                                        strlen(sessions->key), message, -1);
    return g_strdup_printf("%s/u/%.32s/", place->path, digest);
}

json_t *sessions_make_link(Sessions *sessions, const Place *place, const Caller *caller)
{
    g_auto(Pass) link = {PASS_LINK,
                         .realm = g_strdup(caller->realm->section),
                         .uid = caller->uid,
                         .expiry_us = g_get_real_time() + sessions->link_us,
                         .path = cookie_path(sessions, place, caller),
                         .secure = place->secure};
    g_autofree char *secret = pass_sign(&link, sessions->key);
    g_autofree char *url = g_strconcat(place->origin, link.path, "signin#", secret, NULL);
    json_t *document = json_pack("{ss}", "url", url);
    document_put_time(document, "expires", link.expiry_us, CLOCK_SECONDS);
    return document;
}

static const char *cookie_name(const Pass *pass)
{
    return cookie_names[!pass->secure ? 2 : g_str_equal(pass->path, "/") ? 0 : 1];
}

static gboolean sessions_has_cookie(const Exchange *exchange)
{
    const char *const *name = cookie_names;
    while (*name && !exchange_cookie(exchange, *name))
        name++;
    return *name != NULL;
}

static gboolean read_cookie(Sessions *sessions, const Exchange *exchange, Pass *session, GError **error)
{
    for (const char *const *name = cookie_names; *name && !*error; name++) {
        const char *text = exchange_cookie(exchange, *name);
        if (text && pass_read(text, PASS_SESSION, sessions->key, session) &&
            g_str_equal(cookie_name(session), *name) && g_get_real_time() < session->expiry_us &&
            !spent_has(sessions->spent, session, error))
            return TRUE;
        pass_clear(session);
    }
    return FALSE;
}

/* A store that cannot be asked ends no session, so the browser must not be told that it has. */
static void refuse(Exchange *exchange, const GError *error, const char *fault)
{
    if (error)
        exchange_refuse(exchange, REFUSAL_FAILED, "%s", error->message);
    else
        exchange_refuse(exchange, REFUSAL_UNAUTHENTICATED, "%s" ADVICE, fault);
}

gboolean sessions_check(Sessions *sessions, Exchange *exchange, Caller *caller)
{
    g_auto(Pass) session = {0};
    g_autoptr(GError) error = NULL;
    gboolean valid = read_cookie(sessions, exchange, &session, &error);
    for (guint i = 0; valid && i < sessions->realms->len; i++) {
        *caller = (Caller){sessions->realms->pdata[i], session.uid, .by_cookie = TRUE};
        if (g_str_equal(caller->realm->section, session.realm))
            return TRUE;
    }
    refuse(exchange, error, sessions_has_cookie(exchange) ? "the session is over" : "you are not signed in");
    return FALSE;
}

static void answer_with_cookie(Exchange *exchange, const Pass *session, const char *value, gint64 lifetime_us)
{
    g_autofree char *cookie = g_strdup_printf(
        "%s=%s; Path=%s; Max-Age=%" G_GINT64_FORMAT "; HttpOnly; SameSite=Strict%s", cookie_name(session),
        value, session->path, lifetime_us / SECOND_US, session->secure ? "; Secure" : "");
    exchange_answer(exchange, 200, "application/json", "{}", strlen("{}"),
                    (const char *[]){"Cache-Control", "no-store", "Set-Cookie", cookie, NULL});
}

static const char *use_link(Sessions *sessions, const char *authorization, Pass *link, GError **error)
{
    if (!authorization || !g_str_has_prefix(authorization, SCHEME) ||
        !pass_read(authorization + strlen(SCHEME), PASS_LINK, sessions->key, link))
        return "the link is cut short, or is not from this server";
    if (g_get_real_time() >= link->expiry_us)
        return "the link has expired";
    return spent_add(sessions->spent, link, error) ? NULL : "the link has been used";
}

void sessions_begin(Sessions *sessions, Exchange *exchange)
{
    g_auto(Pass) pass = {0};
    g_autoptr(GError) error = NULL;
    const char *fault = use_link(sessions, exchange_header(exchange, "Authorization"), &pass, &error);
    if (fault) {
        refuse(exchange, error, fault);
        return;
    }
    pass.kind = PASS_SESSION;
    pass.expiry_us = g_get_real_time() + sessions->session_us;
    g_autofree char *secret = pass_sign(&pass, sessions->key);
    answer_with_cookie(exchange, &pass, secret, sessions->session_us);
}

void sessions_end(Sessions *sessions, Exchange *exchange)
{
    g_auto(Pass) session = {0};
    g_autoptr(GError) error = NULL;
    if (read_cookie(sessions, exchange, &session, &error) &&
        (spent_add(sessions->spent, &session, &error) || !error))
        answer_with_cookie(exchange, &session, "", 0);
    else
        refuse(exchange, error, "there is no session to end");
}
