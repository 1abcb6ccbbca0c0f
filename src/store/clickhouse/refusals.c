#include "store/clickhouse/refusals.h"

#include <string.h>

#define SHARDS_ADVICE "check that every shard is up, with most of its replicas"

static const struct {
    Refused why;
    const char *advice;
    int codes[16]; /* ClickHouse's own */
} refusals[] = {
    {REFUSED_DENIED,
     "check user and password_file in [store], and that user's rights",
     {164, 192, 193, 194, 195, 291, 392, 452, 497, 516}},
    {REFUSED_LATE, "see its log, and max_execution_time in that user's profile", {159}},
    {REFUSED_TOO_LARGE, NULL, {396}},
    {REFUSED_TURN, SHARDS_ADVICE, {286}},
    {REFUSED_BEHIND, SHARDS_ADVICE, {289}},
    {REFUSED_OTHER, SHARDS_ADVICE, {3, 32, 95, 96, 198, 209, 210, 279, 285, 297, 319, 369, 519, 1000}},
    {REFUSED_OTHER,
     "check that ZooKeeper is up, and is named in each node's configuration",
     {225, 242, 244, 999}},
    {REFUSED_OTHER, "ask about less, or raise its limits on memory", {241}},
    {REFUSED_OTHER, "free some of its disk", {243}},
    {REFUSED_OTHER, "set max_partition_size_to_drop to 0 in each node's configuration", {359}},
};

Refused refusal_read(long status, const char *text, const char **advice)
{
    const char *found = strstr(text, "Code: ");
    gint64 code = found ? g_ascii_strtoll(found + strlen("Code: "), NULL, 10) : 0;
    for (gsize i = 0; i < G_N_ELEMENTS(refusals); i++) {
        gboolean matches = refusals[i].why == REFUSED_DENIED && (status == 401 || status == 403);
        for (const int *each = refusals[i].codes; *each; each++)
            matches |= *each == code;
        *advice = refusals[i].advice;
        if (matches)
            return refusals[i].why;
    }
    *advice = code ? "see its log" : "check that url in [store] leads to ClickHouse's HTTP port";
    return REFUSED_OTHER;
}
