/* Adds up the rows of a FindingsReport. */
#pragma once

#include "store/findings.h"
#include "store/varint.h"

/* One assessed job. Of the cohort, label and node, only what the question groups by need be set. */
typedef struct {
    gint64 time_us;
    Cohort cohort;
    const char *label;
    const char *node;
    gint64 codes, failure, waste;
    gint64 core_ms;
    Waste wasted;
    ByteReader wasted_by; /* as from wastes_pack */
    gint64 others;        /* jobs that are alike, and whose figures are included */
} AssessedJob;

/* Two varints for each of its codes; NULL if it has wasted nothing. */
GBytes *wastes_pack(const Assessment *assessment);

typedef struct FindingsTally FindingsTally;

FindingsTally *findings_tally_new(const FindingsQuestion *question);
void findings_tally_free(FindingsTally *tally);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FindingsTally, findings_tally_free)

#define TOO_MANY_FINDINGS_ROWS                                                                               \
    "the report has too many rows for the server (group by less, ask about a shorter time, "                 \
    "or raise max_answer_size in [server])"

/* Returns FALSE once there are too many rows. */
gboolean findings_tally_add(FindingsTally *tally, const AssessedJob *job);

/* Call it once. */
FindingsReport *findings_tally_finish(FindingsTally *tally);
