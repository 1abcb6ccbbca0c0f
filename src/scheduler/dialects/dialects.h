/* What each scheduler's dialect provides, and what they share. */
#pragma once

#include "scheduler/dialect.h"

/* The last value of each option or resource, by the dialect's name for it. */
typedef GHashTable Options;

/* A request under construction. */
typedef struct {
    const Wish *wish;
    Options *options; /* those that the job was submitted with */
    const JobStateRecord *job;
    gint64 nodes, cpus; /* as wished, or else as granted; at least 1 */
    gint64 gpus;        /* likewise; at least 0 */
    const char *separator;
    GString *text;
} Spelling;

typedef struct {
    const char *scheduler;
    const char *separator; /* between the options of a request */
    void (*spell)(const Spelling *spelling);

    const char *prefix; /* of a directive; NULL if scripts have none, and then so are the functions below */
    gboolean ignores[SLIP_DASH + 1]; /* by Slip. What a scheduler reads or refuses, it does not ignore */
    void (*read)(Options *options, char **words);
    void (*read_environment)(Options *options, GBytes *environment); /* may be NULL */
    void (*reckon)(Options *options, const JobStateRecord *job, Wish *least, Wish *most);
    gboolean (*limits_address_space)(Options *options); /* may be NULL */

    /* Those that it sets, NULL-terminated. A * is a wildcard, and a ! in front makes an exception. */
    const char *const *variables;
    const char *tasks_variable; /* may be NULL */
} Dialect;

extern const Dialect slurm_dialect, htcondor_dialect, pbs_dialect, torque_dialect, gridengine_dialect,
    lsf_dialect;

void options_set(Options *options, const char *name, const char *value);
const char *options_text(Options *options, const char *name);

/* Keeps the NAME=VALUE items of each `-l LIST` in `words`. */
void options_read_resources(Options *options, char **words);

/* Each of these gives UNKNOWN for NULL, for 0 and for what it cannot read. */
gint64 parse_count(const char *text);
gint64 parse_bytes(const char *text, gint64 bare_unit);
gint64 parse_clock_us(const char *text, gint64 last_unit_us); /* such as 1:30:00 */

/* Reads N, N-M, -M or N-, with `dash` between them. */
void parse_range(const char *text, char dash, gint64 *least, gint64 *most);

/* UNKNOWN if either is, or if it overflows. */
gint64 known_product(gint64 a, gint64 b);

gint64 divide_up(gint64 amount, gint64 parts);

/* Adds one option. */
void spell(const Spelling *spelling, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One part's share of the wished memory, rounded up to two digits, in whichever unit is exact. */
char *spell_memory(const Spelling *spelling, gint64 parts, const char *mebibytes, const char *gibibytes);

/* The wished time as H:MM, rounded up. */
char *spell_hours(const Spelling *spelling);

#define COUNT "%" G_GINT64_FORMAT
