#include "program/settings.h"

#include <errno.h>
#include <unistd.h>

#include "filter/filter.h"
#include "journal/journal.h"
#include "program/paths.h"
#include "recorder/recorder.h"
#include "software/rules.h"

static const ConfigKey *const *all_tables(void)
{
    static GPtrArray *tables;
    if (!tables) {
        const ConfigKey *const modules[] = {capture_keys, recorder_keys, redact_keys, journal_keys,
                                            sink_keys,    filter_keys,   rules_keys,  mount_keys};
        tables = g_ptr_array_new();
        for (gsize i = 0; i < G_N_ELEMENTS(modules); i++)
            g_ptr_array_add(tables, (void *)modules[i]);
        for (const SchedulerType *const *type = scheduler_types; *type; type++)
            g_ptr_array_add(tables, (void *)(*type)->keys);
        for (const ObserverType *const *type = observer_types; *type; type++) {
            if ((*type)->keys)
                g_ptr_array_add(tables, (void *)(*type)->keys);
        }
        g_ptr_array_add(tables, NULL);
    }
    return (const ConfigKey *const *)tables->pdata;
}

Config *settings_load(const char *path, GError **error)
{
    if (!path && (access(DEFAULT_CONFIG_PATH, F_OK) == 0 || errno != ENOENT))
        path = DEFAULT_CONFIG_PATH;
    return config_load(path, all_tables(), error);
}
