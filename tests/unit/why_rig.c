#include "why_rig.h"

NodeTotalsRecord *why_add_node(Fixture *fixture, const char *node, const char *capture)
{
    NodeTotalsRecord *totals = fixture_add(fixture, RECORD_NODE_TOTALS, node, WHY_END);
    totals->run = 1;
    totals->uid = FIXTURE_UID;
    totals->capture = g_strdup(capture);
    totals->ended_us = fixture_time(WHY_END);
    return totals;
}

void why_add_span(Fixture *fixture, const char *node, const char *path, MountHealth health, double since)
{
    MountHealthRecord *span = fixture_add(fixture, RECORD_MOUNT_HEALTH, node, WHY_END);
    g_clear_pointer(&span->head.job, g_free);
    span->head.first_seen_us = UNKNOWN;
    span->path = g_strdup(path);
    span->state = health;
    span->since_us = fixture_time(since);
}

const json_t *why_first_finding(Fixture *fixture)
{
    return json_array_get(json_object_get(fixture_ask(fixture, "why", "job=24"), "findings"), 0);
}

const char *why_text(const json_t *finding, const char *name)
{
    return json_string_value(json_object_get(finding, name));
}

void why_start_over(void **state)
{
    fixture_tear_down(state);
    fixture_set_up(state);
}
