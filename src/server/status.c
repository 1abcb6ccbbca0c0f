#include "server/status.h"

#include <string.h>

#include "base/clock.h"
#include "record/schema.h"
#include "server/queries.h"
#include "server/reception.h"
#include "server/refusal.h"

void status_answer_health(void *server, Exchange *exchange)
{
    gboolean refusing = reception_state(((Server *)server)->reception).refusing;
    g_autoptr(json_t) health = json_pack("{ss}", "status", refusing ? "full" : "ok");
    exchange_answer_json(exchange, refusing ? 503 : 200, health);
}

/* Prometheus's text format. */
typedef struct {
    GString *text;
    const char *name; /* of the metric that is being written */
} Page;

static void begin(Page *page, const char *name, const char *help)
{
    page->name = name;
    g_string_append_printf(page->text, "# HELP jobtrail_%s %s\n# TYPE jobtrail_%s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void put_labelled(Page *page, const char *label, const char *value, gint64 number)
{
    g_autofree char *escaped = g_uri_escape_string(value, " ", TRUE);
    g_string_append_printf(page->text, "jobtrail_%s{%s=\"%s\"} %" G_GINT64_FORMAT "\n", page->name, label,
                           escaped, number);
}

static void put(Page *page, const char *name, const char *help, gint64 number)
{
    begin(page, name, help);
    g_string_append_printf(page->text, "jobtrail_%s %" G_GINT64_FORMAT "\n", name, number);
}

static void put_public(Page *page, Server *server)
{
    RollCount count = roll_count(server->roll);
    put(page, "nodes", "Agents heard from in the last 7 days.", count.nodes);
    put(page, "silent_nodes", "Those of them that have been silent for silent_after.", count.silent);
    begin(page, "refusals_total", "Requests that were refused.");
    for (Refusal refusal = 0; refusal < REFUSAL_COUNT; refusal++)
        put_labelled(page, "code", refusal_forms[refusal].code, (gint64)refusal_count(refusal));
}

static void put_lags(Page *page, Journal *journal)
{
    g_autoptr(GArray) array = journal_lags(journal);
    const SinkLag *lags = (const void *)array->data;
    begin(page, "sink_lag_bytes", "What a sink has yet to get from the journal.");
    for (guint i = 0; i < array->len; i++)
        put_labelled(page, "sink", lags[i].name, lags[i].bytes);
    begin(page, "sink_lag_seconds", "The most that the oldest of that has waited.");
    for (guint i = 0; i < array->len; i++)
        put_labelled(page, "sink", lags[i].name, lags[i].age_us / SECOND_US);
    begin(page, "sink_failing", "1 if a sink's latest delivery failed.");
    for (guint i = 0; i < array->len; i++)
        put_labelled(page, "sink", lags[i].name, lags[i].failing);
}

/* On a quiet cluster these move with each job, so they would tell any user when another has one. */
static void put_traffic(Page *page, Server *server)
{
    ReceptionState state = reception_state(server->reception);
    begin(page, "records_total", "Records from agents that were written to the journal.");
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        put_labelled(page, "kind", record_schema(kind)->name, state.records[kind]);
    put(page, "withheld_records_total", "Scripts and states that a node's token may not write.",
        state.withheld);
    put(page, "batches_total", "Batches that were accepted, heartbeats included.", state.requests);
    put(page, "batch_bytes_total", "Their size as they came.", state.body_bytes);
    put(page, "connections", "Open connections.", httpd_connection_count(server->httpd));
    put(page, "queries", "Users' questions that wait, run or are being answered.",
        queries_count(server->queries));
    put_lags(page, server->pipeline.journal);
}

void status_answer_metrics(void *context, Exchange *exchange)
{
    Server *server = context;
    Grant grant;
    const char *authorization = exchange_header(exchange, "Authorization");
    gboolean open = config_number(server->config, "server", "public_metrics") != 0;
    if (!open && authorization &&
        (!tokens_check(server->tokens, authorization, &grant) || grant.role != ROLE_METRICS)) {
        exchange_refuse(exchange, REFUSAL_UNAUTHENTICATED,
                        "this token cannot read metrics (use one with role=metrics)");
        return;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    Page page = {text};
    put_public(&page, server);
    if (open || authorization)
        put_traffic(&page, server);
    else
        g_string_append(
            text, "# Records and lag take a token with role=metrics, or public_metrics = yes in [server].\n");
    exchange_answer(exchange, 200, "text/plain; version=0.0.4; charset=utf-8", text->str, text->len, NULL);
}
