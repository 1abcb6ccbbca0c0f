#include "program/reload.h"

#include "base/config_changes.h"
#include "base/log.h"
#include "program/settings.h"
#include "program/supervisor.h"

#define REFUSED "the reload is refused, and the earlier settings stay: "
#define POSTPONED "these changes take a restart: "

gboolean reload_init(Reload *reload, const char *path, const ConfigKey *fixed_keys, GError **error)
{
    *reload = (Reload){fixed_keys, .read_us = g_get_real_time(),
                       .retired = g_ptr_array_new_with_free_func((GDestroyNotify)config_free)};
    return (reload->config = settings_load(path, error)) != NULL;
}

void reload_clear(Reload *reload)
{
    g_clear_pointer(&reload->config, config_free);
    g_clear_pointer(&reload->retired, g_ptr_array_unref);
    g_clear_pointer(&reload->postponed, g_free);
    g_clear_pointer(&reload->refusal, g_free);
}

void reload_begin(Reload *reload)
{
    reload->begun_us = g_get_real_time();
    supervisor_tell(SUPERVISOR_RELOADING, "reading the configuration again");
}

/* By the path that it had, so that a file that has gone is a fault, and no return to the defaults. */
gboolean reload_read(Reload *reload, GError **error)
{
    if (!(reload->next = settings_read(config_file(reload->config), error)))
        return FALSE;
    reload->next_postponed = config_name_changes(reload->config, reload->next, reload->fixed_keys);
    config_take_values(reload->next, reload->config, reload->fixed_keys);
    return TRUE;
}

static void adopt_next(Reload *reload)
{
    g_autofree char *changes = config_name_changes(reload->config, reload->next, config_all_keys);
    g_ptr_array_add(reload->retired, reload->config);
    reload->config = g_steal_pointer(&reload->next);
    reload->read_us = reload->begun_us;
    g_free(reload->postponed);
    reload->postponed = g_steal_pointer(&reload->next_postponed);
    if (reload->postponed)
        log_line(POSTPONED "%s", reload->postponed);
    log_line("reloaded the configuration and the files that it names%s%s", changes ? "; changed: " : "",
             changes ? changes : "");
}

void reload_end(Reload *reload, const GError *refusal)
{
    g_free(reload->refusal);
    reload->refusal = refusal ? g_strdup(refusal->message) : NULL;
    if (!refusal) {
        adopt_next(reload);
        return;
    }
    if (reload->next)
        g_ptr_array_add(reload->retired, g_steal_pointer(&reload->next));
    g_clear_pointer(&reload->next_postponed, g_free);
    log_line(REFUSED "%s", refusal->message);
}

void reload_announce(const Reload *reload, const char *status)
{
    g_autofree char *whole = reload->refusal ? g_strconcat(status, "; " REFUSED, reload->refusal, NULL)
                             : reload->postponed
                                 ? g_strconcat(status, "; " POSTPONED, reload->postponed, NULL)
                                 : g_strdup(status);
    if (!reload->begun_us)
        log_line("%s; ready", status);
    supervisor_tell(SUPERVISOR_READY, whole);
}
