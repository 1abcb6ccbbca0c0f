/* A request's headers, cookies and path, once libmicrohttpd has taken it apart. */
#include "api/route.h"
#include "fuzz.h"
#include "server/exchange.h"
#include "server/parts.h"
#include "server/pass.h"
#include "server/proxy.h"
#include "server/sessions.h"
#include "server/tokens.h"

#define KEY "0123456789abcdef0123456789abcdef"

/* The request's lines of "Name: value", which stand for headers and for cookies alike. */
static char **lines;

static const char *look_up(G_GNUC_UNUSED struct MHD_Connection *handle, G_GNUC_UNUSED enum MHD_ValueKind kind,
                           const char *name)
{
    for (char **line = lines; *line; line++) {
        if (g_str_has_prefix(*line, name) && g_str_has_prefix(*line + strlen(name), ": "))
            return *line + strlen(name) + strlen(": ");
    }
    return NULL;
}

static int list_values(G_GNUC_UNUSED struct MHD_Connection *handle, enum MHD_ValueKind kind,
                       MHD_KeyValueIterator visit, void *data)
{
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) pair = g_strsplit(*line, ": ", 2);
        if (pair[0])
            visit(data, kind, pair[0], pair[1]);
    }
    return (int)g_strv_length(lines);
}

/* Every answer is JSON, whatever it quotes. */
static struct MHD_Response *respond(size_t size, void *body, G_GNUC_UNUSED enum MHD_ResponseMemoryMode mode)
{
    g_autoptr(json_t) document = json_loadb(body, size, 0, NULL);
    REQUIRE(document);
    return (struct MHD_Response *)&lines;
}

static Outcome add_header(G_GNUC_UNUSED struct MHD_Response *response, G_GNUC_UNUSED const char *name,
                          const char *value)
{
    REQUIRE(!strpbrk(value, "\r\n"));
    return MHD_YES;
}

static Server *site(void)
{
    static Server server;
    if (server.config)
        return &server;
    mhd = (Mhd){.lookup_connection_value = look_up,
                .get_connection_values = list_values,
                .create_response_from_buffer = respond,
                .add_response_header = add_header};
    input_save((Input){KEY, strlen(KEY)}, "/key");
    server.config = fuzz_config("[web]\nuser_header = X-User\nproxy_secret_file = /key\n");
    server.realms = realms_load(server.config, NULL);
    server.urls = api_split_urls("https://head.example");
    server.places = places_new(server.urls);
    server.sessions = sessions_new(server.config, KEY, spent_open(NULL, NULL), server.realms);
    server.proxy = proxy_new(server.config, NULL);
    server.tokens = tokens_open("/key", NULL);
    return &server;
}

/* Nothing gets in without its secret. */
static gboolean request(Input input)
{
    const Server *server = site();
    gboolean has_key = strstr(input.text, KEY) != NULL;
    g_auto(GStrv) split = lines = g_strsplit(input.text, "\n", -1);
    Exchange exchange = {.connection = &(Connection){"peer", UNKNOWN}, .target = "/api/v1/jobs"};
    exchange_accepts(&exchange, "gzip");
    places_find(server->places, &exchange);
    gboolean is_own = places_check(server->places, &exchange);
    Caller caller;
    Grant grant;
    REQUIRE(!tokens_check(server->tokens, exchange_header(&exchange, "Authorization"), &grant) || has_key);
    REQUIRE(!sessions_check(server->sessions, &exchange, &caller));
    sessions_begin(server->sessions, &exchange);
    REQUIRE(exchange.status != 200);
    if (proxy_names_user(server->proxy, &exchange))
        REQUIRE(!proxy_check(server->proxy, &exchange, &caller.uid) || has_key);
    gboolean proven = proof_check(&exchange, server->realms, server->urls, &caller);
    REQUIRE(!proven || strstr(input.text, "jobtrail GET https://head.example/api/v1/jobs"));
    return is_own && proven;
}

static Pass alices_pass(void)
{
    return (Pass){PASS_SESSION, NULL, "access", 4242, FUZZ_NOW_US + 1, "/", TRUE};
}

/* Of all texts, only the one that was signed passes. */
static gboolean changed_pass(Input input)
{
    Pass original = alices_pass();
    g_autofree char *signed_text = pass_sign(&original, KEY);
    g_auto(Pass) pass = {0};
    gboolean passes = pass_read(input.text, PASS_SESSION, KEY, &pass);
    REQUIRE(passes == g_str_equal(input.text, signed_text));
    REQUIRE(!pass_read(input.text, PASS_LINK, KEY, &pass));
    return passes;
}

static void sow_pass(GString *seed)
{
    stand_ins_reset();
    Pass pass = alices_pass();
    g_autofree char *text = pass_sign(&pass, KEY);
    g_string_append(seed, text);
}

/* What a server with the same key might sign, such as a later release. */
static gboolean signed_pass(Input input)
{
    g_autofree char *message = g_strconcat("link ", input.text, NULL);
    g_autofree char *signature =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)KEY, strlen(KEY), message, -1);
    g_autofree char *text = g_strconcat(input.text, ".", signature, NULL);
    g_auto(Pass) pass = {0};
    return pass_read(text, PASS_LINK, KEY, &pass);
}

static gboolean url(Input input)
{
    g_autoptr(Place) place = place_parse(input.text);
    g_autofree char *plain = place ? g_strconcat(place->origin, place->path, NULL) : NULL;
    g_autoptr(Place) again = plain ? place_parse(plain) : NULL;
    REQUIRE(!place || (again && g_str_equal(again->origin, place->origin)));
    return place != NULL;
}

static gboolean route(Input input)
{
    g_autofree char *job = NULL, *again = NULL;
    const char *question = api_route_parse(input.text, &job);
    if (!question || !job || !*job)
        return FALSE;
    g_autoptr(GHashTable) parameters = g_hash_table_new(g_str_hash, g_str_equal);
    g_hash_table_insert(parameters, "job", job);
    g_autofree char *target = api_route_format(question, parameters);
    REQUIRE(api_route_parse(target, &again) == question && g_str_equal(again, job));
    return TRUE;
}

FUZZ_TARGET("server", {"request", request}, {"changed-pass", changed_pass, sow_pass},
            {"signed-pass", signed_pass}, {"url", url}, {"route", route})
