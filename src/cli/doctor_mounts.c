#include "cli/doctor_mounts.h"

#include <poll.h>
#include <unistd.h>

#include "api/document.h"
#include "base/log.h"
#include "cli/format.h"
#include "cli/table.h"
#include "program/paths.h"
#include "sample/mount_probe.h"

#define COLUMNS "path,state,latency_seconds,storage,file_system,device,error"

enum {
    POLL_MS = 20
};

/* Anyone else's data directory may be on the mount that hangs. */
static char *find_lock_directory(const Call *call)
{
    g_autofree char *data = geteuid() == 0 || call->data ? paths_data_directory(call->data) : NULL;
    return data ? g_build_filename(data, "state", PROBE_LOCKS, NULL) : NULL;
}

static void await(Probe *probe, ProbeResult *result)
{
    while (!probe_check(probe, result)) {
        if (!probe->pid) {
            *result = (ProbeResult){HEALTH_FAILING, UNKNOWN, "the probe was killed"};
            return;
        }
        poll(&(struct pollfd){probe->answer, POLLIN}, 1, POLL_MS);
    }
    probe_abandon(probe);
}

static void put_result(json_t *entry, const Mount *mount, const ProbeResult *result)
{
    json_put_text(entry, "path", mount->path);
    document_put_choice(entry, "state", result->state, mount_health_names);
    document_put_seconds(entry, "latency_seconds", result->latency_us);
    json_put_text(entry, "storage", mount->storage);
    json_put_text(entry, "file_system", mount->file_system);
    json_put_text(entry, "device", mount->device);
    json_put_text(entry, "error", result->error);
}

/* All start together, so that any number of hung mounts take one timeout. */
static json_t *probe_all(Call *call, const Config *config, const GPtrArray *mounts, GError **error)
{
    g_autofree char *locks = find_lock_directory(call);
    g_autofree Probe *probes = g_new0(Probe, mounts->len);
    for (guint i = 0; i < mounts->len; i++) {
        if (probe_start(&probes[i], config, mounts->pdata[i], locks, error))
            continue;
        while (i-- > 0)
            probe_abandon(&probes[i]);
        return NULL;
    }
    json_t *document = json_array();
    for (guint i = 0; i < mounts->len; i++) {
        ProbeResult result;
        await(&probes[i], &result);
        put_result(document_add_object(document), mounts->pdata[i], &result);
        call->status |= result.state >= HEALTH_HUNG;
    }
    return document;
}

static void render(Page *page, const json_t *document)
{
    static const Column columns[] = {{"MOUNT", COLUMN_PATH},
                                     {"STATE"},
                                     {"LATENCY", COLUMN_RIGHT},
                                     {"STORAGE"},
                                     {"DEVICE", COLUMN_PATH | COLUMN_OPTIONAL},
                                     {"ERROR", COLUMN_ELASTIC},
                                     {0}};
    g_autoptr(Table) table = table_new(page, columns, 0);
    for (gsize i = 0; i < json_array_size(document); i++) {
        const json_t *entry = json_array_get(document, i);
        table_add(table, format_text(page, entry, "path"));
        table_add_styled(table, field_is(entry, "state", "ok") ? STYLE_GOOD : STYLE_BAD,
                         format_text(page, entry, "state"));
        table_add(table, format_duration(page, entry, "latency_seconds"));
        table_add(table, format_text(page, entry, "storage"));
        table_add(table, format_text(page, entry, "device"));
        table_add(table, format_text(page, entry, "error"));
    }
    table_print(table);
}

gboolean doctor_mounts(Call *call, GError **error)
{
    const Config *config = call_settings(call, error);
    g_autoptr(MountTable) table = config ? mount_table_new(config, NULL, error) : NULL;
    g_autoptr(GPtrArray) mounts = table ? probe_choose_mounts(table) : NULL;
    g_autoptr(json_t) document = mounts ? probe_all(call, config, mounts, error) : NULL;
    if (!document)
        return FALSE;
    if (call_put_data(call, document, COLUMNS))
        return TRUE;
    if (mounts->len > 0)
        render(call->page, document);
    else
        log_line("this machine has no shared mount to check (a [storage.NAME] section can name one)");
    return TRUE;
}
