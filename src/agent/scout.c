#include "agent/scout.h"

#include "base/config_changes.h"

/* It has copies of all that its thread reads, since it may outlive its sender. */
struct Scout {
    Config *config;
    char *node;
    GPtrArray *types; /* const SchedulerType *: those sought, and then those found */
    ScoutReport *report;
    void *data;
};

static void scout_free(Scout *scout)
{
    config_free(scout->config);
    g_free(scout->node);
    g_ptr_array_unref(scout->types);
    g_free(scout);
}

static gboolean come_back(void *data)
{
    Scout *scout = data;
    g_ptr_array_add(scout->types, NULL);
    if (scout->report)
        scout->report(scout->data, (const void *)scout->types->pdata);
    scout_free(scout);
    return G_SOURCE_REMOVE;
}

static gboolean is_present(const Scout *scout, const SchedulerType *type)
{
    g_autoptr(GError) fault = NULL;
    void *scheduler = type->open(&(SchedulerSettings){scout->config, scout->node}, &fault);
    if (!scheduler)
        return fault != NULL;
    type->close(scheduler);
    return TRUE;
}

static void *look(void *data)
{
    Scout *scout = data;
    for (guint i = scout->types->len; i-- > 0;) {
        if (!is_present(scout, scout->types->pdata[i]))
            g_ptr_array_remove_index(scout->types, i);
    }
    g_idle_add_full(G_PRIORITY_DEFAULT, come_back, scout, NULL);
    return NULL;
}

Scout *scout_send(const Config *config, const char *node, const Scheduler *known, ScoutReport *report,
                  void *data)
{
    Scout *scout = g_new(Scout, 1);
    *scout = (Scout){config_copy(config), g_strdup(node), g_ptr_array_new(), report, data};
    for (const SchedulerType *const *type = scheduler_types; *type; type++)
        g_ptr_array_add(scout->types, (void *)*type);
    for (; known->type; known++)
        g_ptr_array_remove(scout->types, (void *)known->type);
    GThread *thread = g_thread_try_new("scout", look, scout, NULL);
    if (!thread) {
        scout_free(scout);
        return NULL;
    }
    g_thread_unref(thread);
    return scout;
}

void scout_abandon(Scout *scout)
{
    scout->report = NULL;
}
