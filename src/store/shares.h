/* What one job adds to the reports. It is a pure function of the job. */
#pragma once

#include "record/program.h"
#include "store/report.h"
#include "store/varint.h"

/* One program's part of a job, or of several. Either may be UNKNOWN. */
typedef struct {
    gint64 cpu_ms;
    gint64 core_ms;
} Share;

typedef struct {
    Cohort cohort; /* borrows from the job */
    gint64 time_us;
    GPtrArray *programs; /* Program, by path */
    GArray *shares;      /* the Share of each */
} JobShares;

/* For a job that has its executables, uses and packages. */
JobShares job_shares(const Job *job);
void job_shares_clear(JobShares *shares);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobShares, job_shares_clear)

/* For TOPIC_COMPILERS, these are its build ids. */
GBytes *program_items(const Program *program, Topic topic);

gint64 size_class(gint64 cpus);

/* Days since the epoch, in UTC. */
gint64 day_of(gint64 time_us);

/* The first day of a day's month, and that of the next month. */
gint64 month_start(gint64 day);
gint64 month_end(gint64 day);

/* UNKNOWN for PERIOD_WHOLE. */
gint64 period_start(Period period, gint64 time_us);

/* The job's CPUs times the time from its start until then, or UNKNOWN. */
gint64 job_core_ms(const JobStateRecord *state, gint64 until_us);

void share_append(GString *packed, Share share);
Share share_read(ByteReader *reader);

/* An array of Share, packed. */
GBytes *shares_pack(const GArray *shares);

/* Adds packed shares to those in `sums`. Returns FALSE unless there are just as many. */
gboolean shares_add(GArray *sums, const void *packed, gsize size);

/* Makes it `count` shares that are unknown. */
void shares_reset(GArray *shares, guint count);
