#include "server/places.h"

#include <string.h>

Place *place_parse(const char *url)
{
    g_auto(GStrv) parts =
        g_regex_split_simple("^(https?)://(\\[[0-9a-f:.]+\\]|[\\w.-]+)(:\\d+|)((?:/[\\w~-][\\w.~-]*)*)/?\\z",
                             url, G_REGEX_RAW | G_REGEX_CASELESS, 0);
    if (g_strv_length(parts) < 5 || !g_str_is_ascii(url))
        return NULL;
    Place *place = g_new(Place, 1);
    *place = (Place){.host = g_ascii_strdown(parts[2], -1),
                     .path = g_strdup(parts[4]),
                     .secure = g_ascii_strcasecmp(parts[1], "https") == 0};
    const char *port = g_str_equal(parts[3], place->secure ? ":443" : ":80") ? "" : parts[3];
    place->origin = g_strconcat(place->secure ? "https://" : "http://", place->host, port, NULL);
    place->loopback = g_regex_match_simple("^(localhost|127[0-9.]+|\\[::1\\])\\z", place->host, 0, 0);
    return place;
}

void place_free(Place *place)
{
    g_free(place->origin);
    g_free(place->host);
    g_free(place->path);
    g_free(place);
}

GPtrArray *places_new(GStrv urls)
{
    GPtrArray *places = g_ptr_array_new_with_free_func((GDestroyNotify)place_free);
    for (; *urls; urls++) {
        Place *place = place_parse(*urls);
        if (place)
            g_ptr_array_add(places, place);
    }
    return places;
}

static Place *read_host(const Exchange *exchange)
{
    const char *host = exchange_header(exchange, "Host");
    g_autofree char *url = g_strconcat("http://", host ? host : "localhost", NULL);
    return place_parse(url);
}

static const Place *find_host(const GPtrArray *places, const Place *asked)
{
    for (guint i = 0; asked && i < places->len; i++) {
        if (g_str_equal(((const Place *)places->pdata[i])->host, asked->host))
            return places->pdata[i];
    }
    return NULL;
}

const Place *places_find(const GPtrArray *places, const Exchange *exchange)
{
    g_autoptr(Place) asked = read_host(exchange);
    const Place *found = find_host(places, asked);
    return found ? found : places->pdata[0];
}

/* A tunnel changes the port, and nobody can point a number elsewhere. */
static gboolean is_own_host(const GPtrArray *places, const Place *asked)
{
    return asked && (asked->loopback || *asked->host == '[' || g_hostname_is_ip_address(asked->host) ||
                     find_host(places, asked));
}

/* SameSite lets the cookie through from other ports and from sibling hosts, so it is not enough. Browsers
 * send Sec-Fetch-Site only over TLS and to loopback. */
static gboolean is_own_page(const GPtrArray *places, const Exchange *exchange)
{
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");
    if (site)
        return g_str_equal(site, "same-origin") || g_str_equal(site, "none");
    const char *origin = exchange_header(exchange, "Origin");
    const char *authority = origin ? strstr(origin, "://") : NULL;
    gboolean own = !origin || (authority &&
                               g_strcmp0(authority + strlen("://"), exchange_header(exchange, "Host")) == 0);
    for (guint i = 0; !own && i < places->len; i++)
        own = g_str_equal(origin, ((const Place *)places->pdata[i])->origin);
    return own;
}

gboolean places_check(const GPtrArray *places, Exchange *exchange)
{
    g_autoptr(Place) asked = read_host(exchange);
    if (!is_own_host(places, asked))
        exchange_refuse(
            exchange, REFUSAL_FORBIDDEN,
            "the server does not go by the name in the Host header (use the address that jobtrail web "
            "prints, or set public_url in [web])");
    else if (!is_own_page(places, exchange))
        exchange_refuse(exchange, REFUSAL_FORBIDDEN,
                        "the request comes from another site's page (open the dashboard itself)");
    else
        return TRUE;
    return FALSE;
}
