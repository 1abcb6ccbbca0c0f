/* The API's documents as text. Nothing here sees the store, so the documents may as well come from a server.
 */
#pragma once

#include "cli/format.h"

#define USAGE_COLUMNS(prefix)                                                                                \
    prefix "cpu_seconds," prefix "peak_memory_bytes," prefix "all_read_bytes," prefix                        \
           "all_write_bytes," prefix "block_read_bytes," prefix "block_write_bytes"

/* The CSV columns of a job. */
#define JOB_COLUMNS                                                                                          \
    "cluster,id,alias,attempt,name,user,uid,account,partition,qos,state,exit_code,signal,nodes,submitted,"   \
    "started,ended,requested.nodes,requested.cpus,requested.memory_bytes,requested.gpus,requested.seconds,"  \
    "used.seconds," USAGE_COLUMNS("used.") ",used.read_bytes,used.write_bytes"

/* How many jobs a list has, unless told. */
enum {
    JOBS_TEXT_LIMIT = 50,
    JOBS_DATA_LIMIT = 1000,
};

void render_jobs(Page *page, const json_t *jobs);

/* `failed` is the answer to "procs" with the flag "failed". */
void render_show(Page *page, const json_t *job, const json_t *timeline, const json_t *failed);

void render_why(Page *page, const json_t *explanation);

/* Each finding's sentence, with its evidence and advice below. */
void render_findings(Page *page, const json_t *findings);

/* The parts of render_show that say which job it is and how it ended, and what its record lacks. */
void render_title(Page *page, const json_t *job);
void render_gaps(Page *page, const json_t *gaps);

/* Unless `all`, each section has only its first differences. */
void render_diff(Page *page, const json_t *diff, gboolean all);

void render_software(Page *page, const json_t *job);

/* `fields` has the names of the rows' fields, between commas. */
void render_report(Page *page, const json_t *rows, const char *fields);

/* The part of render_show that sets use against request. */
void render_resources(Page *page, const json_t *job, const json_t *timeline);

void render_gpus(Page *page, const json_t *gpus);

/* A tree for each stay on a node. Unless `unfolded`, many like siblings share a line. */
void render_process_trees(Page *page, const json_t *processes, gboolean unfolded);

/* A table of at most `limit` lines, the latest to end, in which like failures share a line. Returns how many
 * processes it left out. */
gsize render_failures(Page *page, const json_t *failed, gsize limit, int indent);

typedef struct {
    gsize limit;
    int indent;
    gboolean pattern;   /* how they were read, in place of how much was done */
    const char *advice; /* how to see the rows beyond the limit */
} FilesLayout;

/* `rows` are files, directories or mounts. */
void render_files(Page *page, const json_t *rows, const FilesLayout *layout);
void render_failed_calls(Page *page, const json_t *calls);

/* Those of a job's gaps that bear on its files. */
void render_file_gaps(Page *page, const json_t *job);

/* `by` is the order's name, whose column is marked. */
void render_top(Page *page, const json_t *jobs, const char *by);

void render_storage(Page *page, const json_t *report);

void render_timeline(Page *page, const json_t *timeline);

/* `values` scaled from 0 to `top`, in `width` characters. Unknown is blank. */
const char *render_sparkline(Page *page, const json_t *values, double top, int width);
