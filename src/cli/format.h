/* The fields of documents as people read them. Each string lasts as long as the page, and is NULL for a field
 * that is null or absent. */
#pragma once

#include "cli/page.h"
#include "record/json.h"

/* NAN, and UNKNOWN, where there is none. */
double field_figure(const json_t *object, const char *name);
gint64 field_time(const json_t *object, const char *name);

gboolean field_is(const json_t *object, const char *name, const char *text);

/* Over an array of objects. */
gboolean field_varies(const json_t *objects, const char *name);
gboolean field_is_ever_true(const json_t *objects, const char *name);

/* Its exact bytes. An empty string counts as none. */
const char *format_text(Page *page, const json_t *object, const char *name);

const char *format_integer(Page *page, const json_t *object, const char *name);
const char *format_size(Page *page, const json_t *object, const char *name);
const char *format_duration(Page *page, const json_t *object, const char *name);

/* In the local time zone. */
const char *format_time(Page *page, const json_t *object, const char *name);

/* "SIGKILL" */
const char *format_signal(Page *page, const json_t *object, const char *name);

/* A list, as it would be typed to a shell. */
const char *format_command(Page *page, const json_t *object, const char *name);

/* "node[1-3,7],gpu1" */
const char *format_nodes(Page *page, const json_t *object, const char *name);

/* The same for the "node" of each `json_t *` in `objects`, which come by node. */
const char *format_nodes_of(Page *page, const GPtrArray *objects);

/* These take figures, and give NULL for NAN. */
const char *format_bytes(Page *page, double bytes);
const char *format_seconds(Page *page, double seconds);
const char *format_decimal(Page *page, double number);
const char *format_rate(Page *page, double bytes_per_second);
const char *format_percent(Page *page, double percent);

#define ESTIMATE_LEGEND "~ marks an estimate"
#define DESCRIPTOR_LEGEND "* on any descriptor, pipes and sockets too"

/* `text`, with a ~ in front if the object's field "estimated" is true. */
const char *format_estimate(Page *page, const json_t *object, const char *text);

/* "1 process", "12 processes" */
const char *format_count(Page *page, gint64 count, const char *one, const char *many);

/* `text` behind the label and a space, or NULL without it. */
const char *format_labelled(Page *page, const char *label, const char *text);

/* The name, or else the uid. */
const char *format_user(Page *page, const json_t *object);

/* "GROMACS 2024.1", "VASP (user compiled)" */
const char *format_software(Page *page, const json_t *object);

/* For a job's document: the name that its user knows it by, how long it ran, and the style of its state. */
const char *format_job_id(Page *page, const json_t *job);
const char *format_job_time(Page *page, const json_t *job);
Style format_job_style(const json_t *job);
