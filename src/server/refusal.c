#include "server/refusal.h"

#include <stdatomic.h>

const RefusalForm refusal_forms[REFUSAL_COUNT] = {
    [REFUSAL_BAD_REQUEST] = {400, "bad-request"},
    [REFUSAL_UNAUTHENTICATED] = {401, "unauthenticated", {"WWW-Authenticate", "Bearer, MUNGE"}},
    [REFUSAL_FORBIDDEN] = {403, "forbidden"},
    [REFUSAL_NOT_FOUND] = {404, "not-found"},
    [REFUSAL_WRONG_METHOD] = {405, "wrong-method"},
    [REFUSAL_TOO_SLOW] = {408, "too-slow"},
    [REFUSAL_TOO_LARGE] = {413, "too-large"},
    [REFUSAL_WRONG_ENCODING] = {415, "wrong-encoding"},
    [REFUSAL_BAD_RECORD] = {422, "bad-record"},
    [REFUSAL_TOO_MANY_CONNECTIONS] = {429,
                                      "too-many-connections",
                                      {"Retry-After", "5", "Connection", "close"}},
    [REFUSAL_TOO_MANY_QUERIES] = {429, "too-many-queries", {"Retry-After", "1"}},
    [REFUSAL_ANSWER_TOO_LARGE] = {422, "answer-too-large"},
    [REFUSAL_QUERY_TIMEOUT] = {504, "query-timeout"},
    [REFUSAL_FAILED] = {500, "failed"},
    [REFUSAL_BUSY] = {503, "busy", {"Retry-After", "1"}},
    [REFUSAL_FULL] = {507, "full", {"Retry-After", "2"}},
};

static atomic_size_t counts[REFUSAL_COUNT];

char *refusal_make(Refusal refusal, const char *message)
{
    counts[refusal]++;
    g_autoptr(json_t) document = json_pack("{s{ss}}", "error", "code", refusal_forms[refusal].code);
    json_put_text(json_object_get(document, "error"), "message", message);
    return json_dumps(document, JSON_COMPACT);
}

gsize refusal_count(Refusal refusal)
{
    return counts[refusal];
}
