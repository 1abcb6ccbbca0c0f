#include "sink/sgas_service.h"

#include "base/error.h"

#define SERVICE "SoftwareAccountingRegistration"

/* Reads <services><service><name/><href/></service>...</services>. */
typedef struct {
    GString *name;
    GString *href;
    char *found;
} Listing;

static void on_text(GMarkupParseContext *context, const char *text, gsize length, void *data,
                    G_GNUC_UNUSED GError **error)
{
    Listing *listing = data;
    const char *element = g_markup_parse_context_get_element(context);
    if (g_strcmp0(element, "name") == 0)
        g_string_append_len(listing->name, text, (gssize)length);
    else if (g_strcmp0(element, "href") == 0)
        g_string_append_len(listing->href, text, (gssize)length);
}

static void on_end(G_GNUC_UNUSED GMarkupParseContext *context, const char *element, void *data,
                   G_GNUC_UNUSED GError **error)
{
    Listing *listing = data;
    if (!g_str_equal(element, "service"))
        return;
    if (!listing->found && g_str_equal(g_strstrip(listing->name->str), SERVICE))
        listing->found = g_strdup(g_strstrip(listing->href->str));
    g_string_truncate(listing->name, 0);
    g_string_truncate(listing->href, 0);
}

static char *find_service(const GString *answer)
{
    static const GMarkupParser parser = {.end_element = on_end, .text = on_text};
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) href = g_string_new(NULL);
    Listing listing = {name, href};
    g_autoptr(GMarkupParseContext) context =
        g_markup_parse_context_new(&parser, G_MARKUP_TREAT_CDATA_AS_TEXT, &listing, NULL);
    g_markup_parse_context_parse(context, answer->str, (gssize)answer->len, NULL);
    return listing.found;
}

static const char *meaning_of(long status)
{
    switch (status) {
    case 401:
    case 403:
        return "the certificate may not insert records (ask SGAS's operator for that right)";
    case 406:
        return "the certificate may not insert for this machine (check machine and cluster, or ask SGAS's "
               "operator)";
    case 413:
        return "the document is too large (raise the limit of the proxy in front of SGAS)";
    case 503:
        return "its database is down";
    default:
        return status / 100 == 3 ? "a redirect, which is not followed (put the final address in url)"
                                 : "an error (check the url, and see the server's log)";
    }
}

static GString *ask(HttpClient *client, const HttpRequest *request, GError **error)
{
    long status = 0;
    g_autoptr(GString) answer = http_exchange(client, request, &status, error);
    if (!answer || status == 200)
        return g_steal_pointer(&answer);
    fail(error, ERROR_FAILED, "SGAS answered %ld: %s", status, meaning_of(status));
    return NULL;
}

gboolean sgas_register(HttpClient *client, const GString *document, GError **error)
{
    g_autoptr(GString) services = ask(client, &(HttpRequest){0}, error);
    if (!services)
        return FALSE;
    g_autofree char *href = find_service(services);
    if (!href)
        return fail(error, ERROR_FAILED,
                    "the server lists no " SERVICE
                    " (set url to SGAS's base, such as https://HOST:6143/sgas)");
    g_autoptr(GString) receipt = ask(client, &(HttpRequest){href, "application/xml", document}, error);
    return receipt != NULL;
}
