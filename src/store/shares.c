#include "store/shares.h"

#include <math.h>

#include "store/binding.h"

enum {
    EPOCH_JULIAN_DAY = 719163, /* GDate counts days from the year 1 */
    CYCLE_DAYS = 146097,       /* the calendar repeats after 400 years */
    EPOCH_WEEKDAY = 3,         /* a Thursday, counted from Monday */
    LONGEST_MONTH_DAYS = 31,
};

gint64 size_class(gint64 cpus)
{
    if (cpus < 1)
        return UNKNOWN;
    gint64 size = 1;
    while (size < cpus && size <= G_MAXINT64 / 4)
        size *= 4;
    return size;
}

gint64 day_of(gint64 time_us)
{
    return time_us / DAY_US - (time_us % DAY_US < 0);
}

gint64 month_start(gint64 day)
{
    GDate date;
    g_date_clear(&date, 1);
    g_date_set_julian(&date, day % CYCLE_DAYS + EPOCH_JULIAN_DAY);
    return day - (g_date_get_day(&date) - 1);
}

gint64 month_end(gint64 day)
{
    return month_start(month_start(day) + LONGEST_MONTH_DAYS);
}

gint64 period_start(Period period, gint64 time_us)
{
    gint64 day = day_of(time_us);
    if (period == PERIOD_WEEK)
        day -= ((day + EPOCH_WEEKDAY) % 7 + 7) % 7;
    if (period == PERIOD_MONTH)
        day = month_start(day);
    return period == PERIOD_WHOLE ? UNKNOWN : day * DAY_US;
}

static gint64 latest_time(const RecordBatch *records, gint64 time_us)
{
    for (guint i = 0; i < records->len; i++)
        time_us = MAX(time_us, ((const Record *)records->pdata[i])->time_us);
    return time_us;
}

static gint64 counted_time(const Job *job)
{
    const JobStateRecord *state = job->state;
    if (state->ended_us != UNKNOWN)
        return time_bounded(state->ended_us);
    return time_bounded(latest_time(job->executables, MAX(state->started_us, state->head.time_us)));
}

static double allocated_ms(const JobStateRecord *state, gint64 until_us)
{
    if (state->cpus < 1 || state->started_us == UNKNOWN)
        return NAN;
    return (double)state->cpus * (double)MAX(until_us - time_bounded(state->started_us), 0) / MILLISECOND_US;
}

static gint64 whole(double figure)
{
    return isnan(figure) ? UNKNOWN : llround(fmin(figure, 0x1p62));
}

gint64 job_core_ms(const JobStateRecord *state, gint64 until_us)
{
    return whole(allocated_ms(state, time_bounded(until_us)));
}

static double cpu_us_of(const Program *program)
{
    return (double)MAX(program->totals->usage.cpu_us, 0);
}

static double weight_of(const Program *program)
{
    const ExecutableRecord *totals = program->totals;
    return totals->usage.cpu_us != UNKNOWN ? cpu_us_of(program) : (double)MAX(totals->core_us, 0);
}

/* The job's own CPU time includes what was filtered out or has no program, whose share goes to none. */
static double total_weight(const GPtrArray *programs, gint64 job_cpu_us)
{
    double total_us = 0;
    gboolean has_cpu = FALSE;
    for (guint i = 0; i < programs->len; i++) {
        const Program *program = programs->pdata[i];
        total_us += weight_of(program);
        has_cpu |= program->totals->usage.cpu_us != UNKNOWN;
    }
    return has_cpu ? fmax(total_us, (double)job_cpu_us) : total_us;
}

/* By CPU time, else by run time and cores, or evenly if neither was measured. */
static GArray *divide(const GPtrArray *programs, gint64 job_cpu_us, double core_ms)
{
    double total_us = total_weight(programs, job_cpu_us);
    GArray *shares = g_array_new(FALSE, FALSE, sizeof(Share));
    for (guint i = 0; i < programs->len; i++) {
        const Program *program = programs->pdata[i];
        double cpu_us = cpu_us_of(program);
        Share share = {
            program->totals->usage.cpu_us == UNKNOWN ? UNKNOWN : whole(cpu_us / MILLISECOND_US),
            whole(total_us > 0 ? core_ms * weight_of(program) / total_us : core_ms / programs->len)};
        g_array_append_val(shares, share);
    }
    return shares;
}

static int by_path(const void *a, const void *b)
{
    return g_strcmp0((*(Program *const *)a)->totals->path, (*(Program *const *)b)->totals->path);
}

JobShares job_shares(const Job *job)
{
    const JobStateRecord *state = job->state;
    JobShares shares = {
        .cohort = {state->head.cluster, state->uid, state->user, state->account, state->partition,
                   size_class(state->cpus), size_class(state->node_count)},
        .time_us = counted_time(job),
        .programs = job_programs(job),
    };
    g_ptr_array_sort(shares.programs, by_path);
    shares.shares = divide(shares.programs, job->usage.cpu_us, allocated_ms(state, shares.time_us));
    return shares;
}

void job_shares_clear(JobShares *shares)
{
    g_clear_pointer(&shares->programs, g_ptr_array_unref);
    g_clear_pointer(&shares->shares, g_array_unref);
}

GBytes *program_items(const Program *program, Topic topic)
{
    GBytes *const lists[TOPIC_COUNT] = {
        [TOPIC_LIBRARIES] = program->uses->libraries,
        [TOPIC_MODULES] = program->uses->modules,
        [TOPIC_PACKAGES] = program->packages,
        [TOPIC_COMPILERS] = program->uses->build_ids,
    };
    return lists[topic];
}

/* Each figure is a varint: 0 if it is unknown, and else one more than it is. */
void share_append(GString *packed, Share share)
{
    varint_append(packed, share.cpu_ms == UNKNOWN ? 0 : (guint64)share.cpu_ms + 1);
    varint_append(packed, share.core_ms == UNKNOWN ? 0 : (guint64)share.core_ms + 1);
}

static gint64 read_figure(ByteReader *reader)
{
    guint64 value = byte_reader_varint(reader);
    return value == 0 ? UNKNOWN : (gint64)MIN(value - 1, (guint64)G_MAXINT64);
}

Share share_read(ByteReader *reader)
{
    gint64 cpu_ms = read_figure(reader);
    return (Share){cpu_ms, read_figure(reader)};
}

GBytes *shares_pack(const GArray *shares)
{
    GString *packed = g_string_new(NULL);
    for (guint i = 0; i < shares->len; i++)
        share_append(packed, g_array_index(shares, Share, i));
    return g_string_free_to_bytes(packed);
}

gboolean shares_add(GArray *sums, const void *packed, gsize size)
{
    ByteReader reader = {packed, size};
    for (guint i = 0; i < sums->len; i++) {
        Share *sum = &g_array_index(sums, Share, i);
        Share share = share_read(&reader);
        sum->cpu_ms = known_sum(sum->cpu_ms, share.cpu_ms);
        sum->core_ms = known_sum(sum->core_ms, share.core_ms);
    }
    return !reader.failed && reader.left == 0;
}

void shares_reset(GArray *shares, guint count)
{
    g_array_set_size(shares, count);
    for (guint i = 0; i < count; i++)
        g_array_index(shares, Share, i) = (Share){UNKNOWN, UNKNOWN};
}
