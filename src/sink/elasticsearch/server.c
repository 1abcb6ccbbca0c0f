#include "sink/elasticsearch/server.h"

#include "base/error.h"
#include "record/json.h"

static const char *advice_for(long status)
{
    switch (status) {
    case 401:
        return "check user and password_file, or the API key in token_file";
    case 403:
        return "give the user the rights create_index and index on these indices";
    case 429:
    case 503:
        return "it is busy";
    default:
        return status / 100 == 3 ? "redirects are not followed, so put the final address in url"
                                 : "check the url, and see the server's log";
    }
}

gboolean search_server_fail(const SearchServer *server, long status, const GString *answer, GError **error)
{
    g_autoptr(json_t) document = json_loadb(answer->str, answer->len, 0, NULL);
    const char *reason = json_get_text(json_object_get(document, "error"), "reason");
    g_autofree char *said = http_quote(server->client, reason ? reason : answer->str);
    return fail(error, ERROR_FAILED, "%s answered %ld%s%s (%s)", http_origin(server->client), status,
                *said ? ": " : "", said, advice_for(status));
}
