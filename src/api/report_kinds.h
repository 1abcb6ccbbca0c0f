/* The reports on software: what their rows are about, and how --where chooses among them. */
#pragma once

#include "api/namers.h"
#include "record/json.h"

#define SITE_MODULES "site-modules"
#define UNUSED_MODULES "unused-modules"

typedef struct {
    const char *name;
    NamerKind namer;
    const char *fields[4]; /* for the items of a label */
} ReportKind;

const ReportKind *report_kind_find(const char *name, GError **error);

/* The first that has all the fields of `where`, or else any. */
const ReportKind *report_kind_for(const char *where);

void report_kind_put_label(const ReportKind *kind, json_t *object, GBytes *label);

/* Labels for a report. `where` is NULL, or FIELD=VALUE pairs between commas, with %XX for a byte. An empty
 * value is unknown, and a field that is given again may have any of its values. The reports on programs take
 * the fields of "versions". */
typedef struct Picker Picker;

Picker *picker_new(const ReportKind *kind, const Rules *rules, const char *where, GError **error);
void picker_free(Picker *picker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Picker, picker_free)

const Labeller *picker_labeller(const Picker *picker);
