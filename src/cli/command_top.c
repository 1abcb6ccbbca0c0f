#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/call.h"
#include "cli/render.h"
#include "cli/screen.h"

#define COLUMNS                                                                                              \
    "cluster,id,alias,attempt,name,user,uid,account,partition,nodes,started,requested.cpus,requested.gpus,"  \
    "sampled,cpu_cores,memory_bytes,busy_gpus,gpu_memory_bytes,read_bytes_per_second,write_bytes_per_"       \
    "second,"                                                                                                \
    "metadata_calls_per_second,all_read_bytes_per_second,all_write_bytes_per_second,estimated"

#define KEYS "c cpu  m memory  g gpu  i io  r read  w write  d metadata  q quit"

enum {
    LINES_BESIDE_JOBS = 5,
    SLOWEST_SHARE = 4, /* it asks for one part in so many of the time at most */
};

static const char *const orders_by_key[] = {
    ['c'] = "cpu",  ['m'] = "memory", ['g'] = "gpu",      ['i'] = "io",
    ['r'] = "read", ['w'] = "write",  ['d'] = "metadata",
};

static const char *order_of(const Call *call)
{
    if (call_get(call, "sort"))
        return call_get(call, "sort");
    return call_get(call, "mount") ? "io" : "cpu";
}

static gboolean show_once(Call *call, guint limit, GError **error)
{
    g_autoptr(json_t) jobs = call_ask(call, "top", error);
    if (!jobs)
        return FALSE;
    if (json_array_remove(jobs, limit) == 0)
        log_line("these are only the busiest %u jobs (--limit N gives more, and --limit 0 all)", limit);
    if (call_put_data(call, jobs, COLUMNS))
        return TRUE;
    if (json_array_size(jobs) > 0)
        render_top(call->page, jobs, order_of(call));
    else
        log_line(call_get(call, "mount") ? "no running job is using that mount" : "no running job matches");
    return TRUE;
}

static gboolean draw(Call *call, gboolean fill, GError **error)
{
    call_redirect(call, call->descriptor);
    Page *page = call->page;
    if (fill)
        call_set(call, "limit", page_printf(page, "%d", MAX(screen_rows() - LINES_BESIDE_JOBS, 1)));
    g_autoptr(json_t) jobs = call_ask(call, "top", error);
    if (!jobs)
        return FALSE;
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    const char *title = page_printf(page, "Running jobs at %s, by %s",
                                    page_keep(page, g_date_time_format(now, "%T")), order_of(call));
    page_put(page, STYLE_STRONG, page_join(page, title, ", on ", call_get(call, "mount")));
    page_end_line(page);
    page_put(page, STYLE_FAINT, KEYS);
    page_end_line(page);
    if (json_array_size(jobs) > 0)
        render_top(page, jobs, order_of(call));
    else
        page_put_wrapped(page, STYLE_PLAIN, "None.");
    screen_draw(page->text->str);
    g_string_truncate(page->text, 0);
    return TRUE;
}

static gboolean show_live(Call *call, gint64 interval_us, GError **error)
{
    gboolean fill = !call_get(call, "limit");
    g_autoptr(Screen) screen = screen_open(error);
    for (int key = SCREEN_REDRAW; screen && key != SCREEN_GONE && key != 'q';) {
        if (key < (int)G_N_ELEMENTS(orders_by_key) && orders_by_key[key])
            call_set(call, "sort", orders_by_key[key]);
        gint64 asked_us = g_get_monotonic_time();
        if (!draw(call, fill, error))
            return FALSE;
        key =
            screen_wait(screen, MAX(interval_us, (SLOWEST_SHARE - 1) * (g_get_monotonic_time() - asked_us)));
    }
    return screen != NULL;
}

static gboolean perform(Call *call, GError **error)
{
    gint64 interval_us = 2 * SECOND_US;
    const char *interval = call_get(call, "interval");
    if (interval && (!units_parse_duration(interval, &interval_us) || interval_us < 100 * MILLISECOND_US))
        return fail(error, ERROR_USAGE, "--interval cannot be \"%s\" (give 100ms or more, such as 5s)",
                    interval);
    gboolean live = !call_get(call, "once") && call->format == OUTPUT_TEXT && screen_is_available();
    call_set(call, "interval", NULL);
    call_set(call, "once", NULL);
    call_set(call, "job", call->operands[0]);
    if (live)
        return show_live(call, interval_us, error);
    gboolean cut = !call_get(call, "limit");
    guint limit = call->format == OUTPUT_TEXT ? JOBS_TEXT_LIMIT : JOBS_DATA_LIMIT;
    if (cut)
        call_set(call, "limit", page_printf(call->page, "%u", limit + 1));
    return show_once(call, cut ? limit : G_MAXUINT, error);
}

static const Option options[] = {
    {"sort", "ORDER", "cpu (the default), memory, gpu, io, read, write or metadata"},
    {"mount", "PATH", "only the jobs that use this mount, with their I/O on it"},
    OWNER_OPTIONS,
    PLACE_OPTIONS,
    SOFTWARE_OPTIONS,
    {"limit", "N", "at most N; 0 for all (default: a screenful or 50, or 1000 as JSON or CSV)"},
    {"interval", "DURATION", "the time between refreshes (default: 2s)"},
    {"once", NULL, "print once, also on a terminal"},
    {0},
};

const Command command_top = {
    "top", "watch the running jobs, the busiest first", OPERAND_OPTIONAL, "[ID]", options, perform,
};
