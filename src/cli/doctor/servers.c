/* The way to each server, the token that it is shown, and the time that it tells. */
#include "api/route.h"
#include "base/error.h"
#include "base/http.h"
#include "cli/doctor/checks.h"
#include "cli/format.h"
#include "journal/inspection.h"
#include "server/admission.h"
#include "sink/server_link.h"
#include "sink/skew.h"

/* Where an owner is unknown, the store binds records only within this. */
#define CLOSE_ENOUGH_US (2 * SECOND_US)

static void judge_own_server(Checkup *checkup)
{
    const json_t *vitals = checkup_vitals(checkup);
    gint64 nodes = json_get_number(vitals, "nodes"), silent = json_get_number(vitals, "silent_nodes");
    gint64 withheld = json_get_number(vitals, "withheld_records");
    if (!vitals)
        checkup_say(checkup, CHECK_UNCHECKED, NULL, "this needs the running server");
    else if (json_is_true(json_object_get(vitals, "refusing")))
        checkup_say(checkup, CHECK_BROKEN, "make room on its disk, and see that its store keeps up",
                    "it turns agents away for lack of room");
    else if (silent > 0)
        checkup_say(checkup, CHECK_WARNING, "its log names them; run jobtrail doctor on each",
                    "%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " agents are silent", silent, nodes);
    else
        checkup_say(checkup, CHECK_OK, NULL, "it listens on %s, and hears from %s",
                    json_get_text(vitals, "address"),
                    format_count(checkup->call->page, nodes, "agent", "agents"));
    if (withheld <= 0)
        return;
    g_autoptr(GError) error = NULL;
    fail(&error, ERROR_FAILED, "it has left out %s since it started: " WITHHELD_BECAUSE,
         format_count(checkup->call->page, withheld, "record", "records"));
    checkup_blame(checkup, CHECK_WARNING, NULL, error);
}

/* The site's token goes only to the site's servers, whatever --server says. */
static char *read_authorization(Checkup *checkup, const PipelineSettings *settings, GError **error)
{
    const char *configured = config_text(settings->config, "client", "token_file"),
               *given = checkup->call->server;
    gboolean is_sites = !given || g_strcmp0(given, config_text(settings->config, "client", "url")) == 0 ||
                        field_is(checkup_vitals(checkup), "server_url", given);
    if (!call_get(checkup->call, "token-file") && (!is_sites || !checkup_expects_daemon(checkup)))
        return NULL;
    if (!settings->token_file && !configured) {
        if (checkup_knows(checkup, FACT_DOWN))
            fail(error, ERROR_FAILED,
                 "no token is named for the server (set token_file in [client], or add --token-file FILE)");
        return NULL;
    }
    g_autofree char *path = settings->token_file ? g_strdup(settings->token_file)
                                                 : config_resolve_path(settings->config, configured);
    g_autoptr(GArray) tokens = token_file_read(path, error);
    return tokens ? g_strconcat("Bearer ", g_array_index(tokens, Token, 0).secret, NULL) : NULL;
}

/* With a token, posts an empty batch in no node's name. Without one, asks for the server's health. */
static json_t *ask(Checkup *checkup, HttpClient *client, const char *url, const char *authorization,
                   GError **error)
{
    const char *cluster =
        checkup_knows(checkup, FACT_CONTROLLER) ? NULL : json_get_text(checkup->facts, "cluster");
    g_autoptr(GString) target =
        g_string_append(g_string_new(url), authorization ? RECORDS_ROUTE : "/healthz");
    if (authorization && cluster)
        g_string_append_uri_escaped(g_string_append(target, "?cluster="), cluster, NULL, FALSE);
    g_autoptr(GString) nothing = authorization ? g_string_new(NULL) : NULL;
    HttpRequest request = {target->str, nothing ? "application/x-ndjson" : NULL, nothing, NULL,
                           authorization};
    long status = 0;
    g_autoptr(GString) text = http_exchange(client, &request, &status, error);
    g_autoptr(json_t) answer = text ? json_loadb(text->str, text->len, 0, NULL) : NULL;
    const char *refusal = json_get_text(json_object_get(answer, "error"), "message");
    if (status == 200 &&
        (authorization ? json_get_number(answer, "accepted") == 0 : field_is(answer, "status", "ok")))
        return g_steal_pointer(&answer);
    if (refusal)
        fail(error, ERROR_FAILED, "it answers %ld: %.500s", status, refusal);
    else if (field_is(answer, "status", "full"))
        fail(error, ERROR_FAILED, "it turns agents away for lack of room (run jobtrail doctor on its host)");
    else if (text)
        fail(error, ERROR_FAILED,
             "it answers %ld, and not as jobtrail-server does (check the url, and any proxy)", status);
    return NULL;
}

/* Only what the round trip cannot explain counts. */
static void note_time(Checkup *checkup, gint64 before_us, gint64 right_us)
{
    gint64 after_us = g_get_real_time();
    if (right_us != UNKNOWN)
        json_object_set_new(
            checkup->facts, "ahead_us",
            json_integer(right_us < before_us ? before_us - right_us : MIN(after_us - right_us, 0)));
}

static gboolean records_other_than(const Checkup *checkup, const char *cluster)
{
    const json_t *clusters = json_object_get(checkup->facts, "clusters");
    for (gsize i = 0; i < json_array_size(clusters); i++) {
        if (g_strcmp0(json_string_value(json_array_get(clusters, i)), cluster) != 0)
            return TRUE;
    }
    return FALSE;
}

static void judge_token(Checkup *checkup, const json_t *receipt)
{
    const char *bound = json_get_text(receipt, "cluster");
    const char *advice = "give this host a token with no role";
    gboolean is_nodes = field_is(receipt, "role", "node");
    if (bound && records_other_than(checkup, bound))
        checkup_say(checkup, CHECK_BROKEN, "give this host its own cluster's token, or one with no cluster",
                    "the token writes only the cluster %s, which holds up this host's records", bound);
    else if (is_nodes && checkup_knows(checkup, FACT_CONTROLLER))
        checkup_say(checkup, CHECK_BROKEN, advice,
                    "the token has role=node, which holds up a controller's records");
    else if (is_nodes && checkup_knows(checkup, FACT_SENDS_SPOOL))
        checkup_say(checkup, CHECK_BROKEN, advice,
                    "the token has role=node, so the scripts and states from this node's spool are left out");
    else if (is_nodes && checkup_knows(checkup, FACT_LOGINS))
        checkup_say(checkup, CHECK_WARNING, advice,
                    "the token has role=node, so only administrators see this host's logins");
    else
        checkup_say(checkup, CHECK_OK, NULL, "it takes this host's token");
}

/* Returns why it cannot be used, or NULL once it has its line. */
static GError *visit(Checkup *checkup, const Config *config, const char *url, const char *authorization)
{
    GError *error = NULL;
    g_autoptr(HttpClient) client =
        (authorization && !http_is_socket(url) ? http_client_new_for
                                               : http_client_new_anonymous)(url, config, "client", &error);
    checkup_extend(checkup, 0);
    checkup->subject = client ? page_printf(checkup->call->page, "%s", http_origin(client)) : NULL;
    gint64 before_us = g_get_real_time();
    g_autoptr(json_t) answer = client ? ask(checkup, client, url, authorization, &error) : NULL;
    if (!answer)
        return error;
    note_time(checkup, before_us, json_get_number(answer, "time_us"));
    if (authorization)
        judge_token(checkup, answer);
    else
        checkup_say(checkup, CHECK_OK, NULL, "it is up; no token was tried");
    if (http_is_exposed(client))
        checkup_say(checkup, CHECK_WARNING, "set certificate_file and key_file in [server], and use https://",
                    "without TLS, tokens and users' scripts can be read on the network");
    return NULL;
}

/* Agents and users fail over, so a server that is down breaks nothing while another is up. */
static void visit_all(Checkup *checkup, const Config *config, const char *list, const char *authorization)
{
    g_auto(GStrv) urls = api_split_urls(list);
    g_autoptr(GPtrArray) errors = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    g_autoptr(GPtrArray) subjects = g_ptr_array_new();
    gboolean networked = FALSE, reached = FALSE;
    for (char **url = urls; *url; url++)
        networked |= !http_is_socket(*url);
    for (char **url = urls; *url; url++) {
        if (networked && http_is_socket(*url))
            continue;
        GError *error = visit(checkup, config, *url, authorization);
        reached |= !error;
        if (error) {
            g_ptr_array_add(errors, error);
            g_ptr_array_add(subjects, (void *)checkup->subject);
        }
    }
    for (guint i = 0; i < errors->len; i++) {
        checkup->subject = subjects->pdata[i];
        checkup_blame(checkup, reached ? CHECK_WARNING : CHECK_BROKEN,
                      "see that jobtrail-server runs there, and that url and ca_file in [client] are right",
                      errors->pdata[i]);
    }
    if (!*urls)
        checkup_say(checkup, CHECK_BROKEN, "write https://HOST:7788", "the url names no server");
}

void check_server(Checkup *checkup)
{
    PipelineSettings settings = checkup_pipeline(checkup, NULL);
    const char *urls = pipeline_server_url(&settings);
    if (settings.role == PIPELINE_SERVER) {
        judge_own_server(checkup);
    } else if (!urls) {
        checkup_say(checkup, CHECK_SKIPPED, NULL, "none is configured");
    } else {
        g_autoptr(GError) error = NULL;
        g_autofree char *authorization = read_authorization(checkup, &settings, &error);
        if (error)
            checkup_blame(checkup, CHECK_BROKEN, "put a token from the server's token file there", error);
        visit_all(checkup, settings.config, urls, authorization);
    }
}

void check_clock(Checkup *checkup)
{
    Page *page = checkup->call->page;
    PipelineSettings settings = checkup_pipeline(checkup, NULL);
    const char *advice = "keep the controller, the nodes and the server on one time with NTP";
    const json_t *measured = json_object_get(checkup->facts, "ahead_us");
    gint64 ahead_us = json_integer_value(measured);
    JournalExtent extent = {0, UNKNOWN};
    journal_measure(settings.journal_directory, &extent, NULL);
    gint64 set_back_us = MAX(extent.written_us, 0) - g_get_real_time();
    if (ABS(ahead_us) > CLOSE_ENOUGH_US)
        checkup_say(checkup, ABS(ahead_us) > SKEW_TOLERANCE_US ? CHECK_BROKEN : CHECK_WARNING, advice,
                    "it is %s %s the %s's", format_seconds(page, (double)ABS(ahead_us) / SECOND_US),
                    ahead_us > 0 ? "ahead of" : "behind",
                    checkup_knows(checkup, FACT_CONTROLLER) ? "server" : "cluster");
    else if (measured)
        checkup_say(checkup, CHECK_OK, NULL, "it agrees with the time that the server tells");
    else if (set_back_us > SKEW_TOLERANCE_US)
        checkup_say(checkup, CHECK_WARNING, advice,
                    "it has been set back by %s or more since the journal was written",
                    format_seconds(page, (double)set_back_us / SECOND_US));
    else if (pipeline_server_url(&settings) && checkup_expects_daemon(checkup))
        checkup_say(checkup, CHECK_UNCHECKED, NULL, "this needs a server that takes the token");
    else
        checkup_say(checkup, CHECK_SKIPPED, NULL,
                    "this host sends no records to a server, so it has no other to agree with");
}
