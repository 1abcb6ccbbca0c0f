#include "cli/doctor/mounts.h"

#include <poll.h>
#include <unistd.h>

#include "api/document.h"
#include "base/log.h"
#include "cli/doctor/checks.h"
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
static json_t *probe_all(Call *call, const Config *config, const GPtrArray *mounts, const char *locks,
                         GError **error)
{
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
        put_result(json_add_object(document), mounts->pdata[i], &result);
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

static json_t *examine(Call *call, const char *locks, GError **error)
{
    const Config *config = call_settings(call, error);
    g_autoptr(MountTable) table = config ? mount_table_new(config, NULL, error) : NULL;
    g_autoptr(GPtrArray) mounts = table ? probe_choose_mounts(table) : NULL;
    return mounts ? probe_all(call, config, mounts, locks, error) : NULL;
}

static void judge_mount(Checkup *checkup, const json_t *mount)
{
    Page *page = checkup->call->page;
    const char *latency = format_duration(page, mount, "latency_seconds"),
               *advice = "look at its server, and the network to it";
    checkup->subject = format_text(page, mount, "path");
    if (field_is(mount, "state", "failing"))
        checkup_say(checkup, CHECK_BROKEN, advice, "it is failing: %s", json_get_text(mount, "error"));
    else if (field_is(mount, "state", "hung"))
        checkup_say(checkup, CHECK_BROKEN, advice, "it is hung, with no answer in %s", latency);
    else if (field_is(mount, "state", "ok"))
        checkup_say(checkup, CHECK_OK, NULL, "it answers in %s", latency);
    else
        checkup_say(checkup, CHECK_WARNING, "jobtrail report storage says who is loading it",
                    "it is slow, and answers in %s", latency);
}

void check_mounts(Checkup *checkup)
{
    g_autoptr(GError) error = NULL;
    checkup_extend(checkup, config_number(checkup_pipeline(checkup, NULL).config, "health", "timeout"));
    /* Locks are shared with an agent that has them, and none is made for this alone. */
    g_autofree char *locks = g_build_filename(checkup->data_directory, "state", PROBE_LOCKS, NULL);
    g_autoptr(json_t) mounts = examine(checkup->call, access(locks, W_OK) == 0 ? locks : NULL, &error);
    if (!mounts)
        checkup_blame(checkup, CHECK_BROKEN, "correct the [storage.NAME] sections", error);
    else if (json_array_size(mounts) == 0)
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this host has no shared mount");
    for (gsize i = 0; i < json_array_size(mounts); i++)
        judge_mount(checkup, json_array_get(mounts, i));
}

gboolean doctor_mounts(Call *call, GError **error)
{
    g_autofree char *locks = find_lock_directory(call);
    g_autoptr(json_t) document = examine(call, locks, error);
    if (!document)
        return FALSE;
    if (call_put_data(call, document, COLUMNS))
        return TRUE;
    if (json_array_size(document) > 0)
        render(call->page, document);
    else
        log_line("this machine has no shared mount to check (a [storage.NAME] section can name one)");
    return TRUE;
}
