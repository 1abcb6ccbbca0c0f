/* Records of the fixture's job, for tests of its findings. */
#pragma once

#include "api_fixture.h"

#include "record/storage.h"

#define FIXTURE ((Fixture *)*state)

enum {
    WHY_END = 578
};

/* Each lasts to the job's end. */
NodeTotalsRecord *why_add_node(Fixture *fixture, const char *node, const char *capture);
void why_add_span(Fixture *fixture, const char *node, const char *path, MountHealth health, double since);

const json_t *why_first_finding(Fixture *fixture);
const char *why_text(const json_t *finding, const char *name);

/* Gives the test a fresh fixture. */
void why_start_over(void **state);
