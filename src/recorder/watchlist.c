#include "recorder/watchlist.h"

static void add_scheduler(Watchlist *watchlist, const Scheduler *scheduler)
{
    const SchedulerType *type = scheduler->type;
    const CgroupAnchor *anchor = type->anchors ? type->anchors(scheduler->self) : NULL;
    for (; anchor && anchor->text; anchor++)
        g_array_append_vals(watchlist->anchors, anchor, 1);
    for (const LauncherRule *rule = type->descent ? type->descent->rules : NULL; rule && rule->program;
         rule++)
        g_array_append_val(watchlist->launchers, rule);
    for (const char *const *keeper = type->keepers; keeper && *keeper; keeper++)
        g_array_append_vals(watchlist->keepers, keeper, 1);
}

void watchlist_init(Watchlist *watchlist, const Scheduler *schedulers)
{
    *watchlist =
        (Watchlist){g_array_new(TRUE, TRUE, sizeof(CgroupAnchor)),
                    g_array_new(TRUE, TRUE, sizeof(LauncherRule *)), g_array_new(TRUE, TRUE, sizeof(char *))};
    for (const Scheduler *scheduler = schedulers; scheduler && scheduler->type; scheduler++)
        add_scheduler(watchlist, scheduler);
}

void watchlist_clear(Watchlist *watchlist)
{
    g_array_unref(watchlist->anchors);
    g_array_unref(watchlist->launchers);
    g_array_unref(watchlist->keepers);
}

static const void *unless_empty(const GArray *array)
{
    return array->len ? array->data : NULL;
}

void watchlist_apply(const Watchlist *watchlist, CaptureSettings *settings)
{
    settings->anchors = unless_empty(watchlist->anchors);
    settings->launchers = unless_empty(watchlist->launchers);
    settings->keepers = unless_empty(watchlist->keepers);
}
