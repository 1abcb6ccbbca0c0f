/* One line of the accounting log: "MM/DD/YYYY HH:MM:SS;TYPE;ID;name=value name=value". */
#pragma once

#include "scheduler/pbs/attributes.h"

typedef struct {
    char type;
    gint64 time_us; /* read as this host's local time */
    const char *full_id;
    const char *text;
    PbsAttributes *attributes;
} PbsLine;

/* Changes the text, and points into it. Unless `ended`, it fails for a line that looks cut. */
gboolean pbs_line_parse(char *text, gboolean ended, PbsLine *line, GError **error);
void pbs_line_clear(PbsLine *line);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(PbsLine, pbs_line_clear)

/* Whether it has none of what only OpenPBS and PBS Professional write. */
gboolean pbs_line_is_torques(const PbsLine *line);

/* Sets how an attempt ended, from its Exit_status. */
void pbs_line_set_outcome(const PbsLine *line, JobStateRecord *job);
