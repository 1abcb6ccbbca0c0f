#include "server/troubles.h"

#include "api/document.h"
#include "server/queries.h"

enum {
    MOST_LISTED = 1000
};

/* What belongs to no cluster is the business of those who run the server. */
static gboolean may_see(const Asker *asker, const char *cluster)
{
    if (cluster)
        return viewer_administers(asker->viewer, cluster);
    return asker->viewer->administrator || asker->caller->realm == asker->server->realms->pdata[0];
}

static json_t *describe_agents(const Asker *asker)
{
    g_autoptr(GArray) entries = roll_list(asker->server->roll);
    json_t *agents = json_object(), *list = json_put_array(agents, "silent_nodes");
    gint64 known = 0, silent = 0;
    for (guint i = 0; i < entries->len; i++) {
        const RollEntry *entry = &g_array_index(entries, RollEntry, i);
        if (!may_see(asker, entry->cluster))
            continue;
        known++;
        if (!entry->silent || ++silent > MOST_LISTED)
            continue;
        json_t *row = json_add_object(list);
        json_put_text(row, "cluster", entry->cluster);
        json_put_text(row, "node", entry->node);
        document_put_time(row, "last_heard", entry->heard_us, CLOCK_SECONDS);
    }
    json_put_number(agents, "known", known);
    json_put_number(agents, "silent", silent);
    document_put_seconds(agents, "silent_after_seconds", asker->server->silent_after_us);
    return agents;
}

static json_t *describe_sinks(Journal *journal)
{
    g_autoptr(GArray) lags = journal_lags(journal);
    json_t *sinks = json_array();
    for (guint i = 0; i < lags->len; i++) {
        const SinkLag *lag = &g_array_index(lags, SinkLag, i);
        json_t *row = json_add_object(sinks);
        json_put_text(row, "name", lag->name);
        json_put_number(row, "lag_bytes", lag->bytes);
        document_put_seconds(row, "lag_seconds", lag->age_us);
        document_put_boolean(row, "failing", lag->failing);
    }
    return sinks;
}

static json_t *describe(const Asker *asker, GError **error)
{
    if (!asker->viewer->administrator && !asker->viewer->cluster_administrator) {
        g_set_error_literal(
            error, QUERY_FORBIDDEN, 0,
            "only administrators see agents and sinks (ask one, or join administrators in [access])");
        return NULL;
    }
    Journal *journal = asker->server->pipeline.journal;
    return json_pack("{so?so?}", "agents", asker->server->roll ? describe_agents(asker) : NULL, "sinks",
                     journal && may_see(asker, NULL) ? describe_sinks(journal) : NULL);
}

void troubles_answer(void *server, Exchange *exchange)
{
    queries_handle_with(server, exchange, describe);
}
