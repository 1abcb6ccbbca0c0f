/* The journal, and the sinks that read it. No sink is opened, since that would make files and listen. */
#include <errno.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/http.h"
#include "base/units.h"
#include "cli/doctor/checks.h"
#include "cli/format.h"
#include "journal/inspection.h"

#define LEAST_ROOM_BYTES MIB
#define LONG_LAG_US (10 * MINUTE_US)

/* Returns the free bytes, or UNKNOWN with an error. */
static gint64 find_room(const char *directory, GError **error)
{
    struct statvfs disk;
    if (statvfs(directory, &disk) != 0)
        fail_errno(error, "cannot look at %s", directory);
    else if (disk.f_flag & ST_RDONLY)
        fail(error, ERROR_FAILED,
             "%s is on a read-only file system (mount it for writing, or choose another directory)",
             directory);
    else if (disk.f_blocks == 0) /* it does not count */
        return G_MAXINT64;
    else if (disk.f_bavail * disk.f_frsize < LEAST_ROOM_BYTES || (disk.f_files > 0 && disk.f_favail == 0))
        fail(error, ERROR_FAILED, "the disk of %s is full (make room on it)", directory);
    else
        return (gint64)MIN(disk.f_bavail * disk.f_frsize, G_MAXINT64);
    return UNKNOWN;
}

void check_journal(Checkup *checkup)
{
    Page *page = checkup->call->page;
    PipelineSettings settings = checkup_pipeline(checkup, NULL);
    g_autoptr(GError) error = NULL;
    JournalExtent extent = {0};
    gint64 most = pipeline_journal_bytes(settings.config, settings.role);
    gint64 room = journal_measure(settings.journal_directory, &extent, &error)
                      ? find_room(settings.journal_directory, &error)
                      : UNKNOWN;
    const char *use = page_printf(page, "it holds %s of %s", format_bytes(page, (double)extent.bytes),
                                  format_bytes(page, (double)most));
    if (error && error->code == ERROR_NOT_FOUND && !checkup_vitals(checkup))
        checkup_say(checkup, CHECK_SKIPPED, NULL, "there is none in %s", checkup->data_directory);
    else if (error)
        checkup_blame(checkup, CHECK_BROKEN, "restart the program, with its data on a writable local disk",
                      error);
    else if (extent.bytes > most / 10 * 8)
        checkup_say(checkup, CHECK_WARNING, "mend the sink that is behind, or raise max_size in [journal]",
                    "%s, and drops or refuses records when it is full", use);
    else if (room < most - extent.bytes)
        checkup_say(checkup, CHECK_WARNING, "make room, or lower max_size in [journal]",
                    "%s, but its disk has only %s free", use, format_bytes(page, (double)room));
    else
        checkup_say(checkup, CHECK_OK, NULL, "%s", use);
}

/* Any answer shows that it is there, so no secret is sent. */
static gboolean reach_url(Checkup *checkup, const char *section, const SinkType *type, GError **error)
{
    Config *config = checkup->call->settings;
    config_override(config, section, "timeout", checkup->timeout);
    g_autoptr(HttpClient) client = http_client_new(config, section, error);
    long status = 0;
    g_autoptr(GString) answer =
        client ? http_exchange(client, &(HttpRequest){.method = "OPTIONS"}, &status, error) : NULL;
    return answer && (type == &server_sink || http_client_log_in(client, config, section, "Bearer", error));
}

/* Sets `tried` if the section has anything that can be tried from here. */
static gboolean try_section(Checkup *checkup, const char *section, gboolean *tried, GError **error)
{
    const Config *config = checkup->call->settings;
    const SinkType *type = sink_type_of(config, section, error);
    const char *url = config_text(config, section, "url"), *path = config_text(config, section, "path");
    if (!type)
        return FALSE;
    if (url && !http_is_socket(url) && !strpbrk(url, " ,"))
        return (*tried = reach_url(checkup, section, type, error));
    g_autofree char *directory = path ? config_resolve_path(config, path) : NULL;
    *tried = directory && (access(directory, F_OK) == 0 || errno != ENOENT);
    return !*tried || find_room(directory, error) != UNKNOWN;
}

/* `section` is NULL for the sink that a program has without one. */
static void judge_sink(Checkup *checkup, const char *journal, const char *name, const char *section)
{
    Page *page = checkup->call->page;
    const json_t *live = json_object_get(json_object_get(checkup_vitals(checkup), "sinks"), name);
    SinkDebt debt = {0, 0, UNKNOWN};
    journal_find_debt(journal, name, NULL, &debt);
    const char *waiting = format_count(page, debt.waiting, "record waits", "records wait");
    const char *advice =
        section ? page_printf(page, "see that its destination is up, and that [%s] is right", section)
                : page_printf(page, "mend the %s", name);
    g_autoptr(GError) error = NULL;
    gboolean tried = FALSE;
    checkup->subject = name;
    if (json_get_text(live, "obstacle"))
        fail(&error, ERROR_FAILED, "%s: %s", waiting, json_get_text(live, "obstacle"));
    if (error || (section && !try_section(checkup, section, &tried, &error)))
        checkup_blame(checkup, CHECK_BROKEN, advice, error);
    else if (json_get_number(live, "lag_us") > LONG_LAG_US)
        checkup_say(checkup, CHECK_WARNING, advice, "%s, some for %s", waiting,
                    format_seconds(page, (double)json_get_number(live, "lag_us") / SECOND_US));
    else if (live)
        checkup_say(checkup, CHECK_OK, NULL, "its deliveries work");
    else if (checkup_vitals(checkup))
        checkup_say(checkup, CHECK_WARNING, "reload the program",
                    "the running program does not have this sink");
    else if (debt.waiting > 0 && checkup_knows(checkup, FACT_DOWN))
        checkup_say(checkup, CHECK_WARNING, "start the program", "%s in the journal", waiting);
    else
        checkup_say(checkup, CHECK_UNCHECKED, NULL,
                    "%sonly the running program can tell whether it takes records",
                    tried ? "it is there, but " : "");
    if (debt.lost > 0)
        checkup_say(checkup, CHECK_BROKEN,
                    "their jobs get gaps; raise max_size in [journal] to outlast such a fault",
                    "it will never get %s", format_count(page, debt.lost, "record", "records"));
    if (debt.rejected_us > g_get_real_time() - DAY_US)
        checkup_say(
            checkup, CHECK_WARNING,
            page_printf(page, "the log says why, and zstd -dc %s/%s.rejected prints them", journal, name),
            "it has rejected records in the last day");
}

void check_sinks(Checkup *checkup)
{
    PipelineSettings settings = checkup_pipeline(checkup, NULL);
    if (!checkup_expects_daemon(checkup) && checkup_knows(checkup, "scheduler")) {
        checkup_say(checkup, CHECK_SKIPPED, NULL, "this host makes no records");
        return;
    }
    g_autoptr(json_t) others = checkup_vitals(checkup)
                                   ? json_copy(json_object_get(checkup_vitals(checkup), "sinks"))
                                   : json_object();
    g_autofree const char **sections = config_sections(settings.config, SINK_PREFIX);
    guint named = 0;
    for (const char **section = sections; *section; section++) {
        if (!pipeline_runs_sink(&settings, *section))
            continue;
        judge_sink(checkup, settings.journal_directory, *section + strlen(SINK_PREFIX), *section);
        json_object_del(others, *section + strlen(SINK_PREFIX));
        named++;
    }
    if (!checkup_vitals(checkup) && (pipeline_server_url(&settings) || named == 0))
        judge_sink(checkup, settings.journal_directory,
                   (pipeline_server_url(&settings) ? &server_sink : &store_sink)->type, NULL);
    for (void *each = json_object_iter(others); each; each = json_object_iter_next(others, each))
        judge_sink(checkup, settings.journal_directory, json_object_iter_key(each), NULL);
}
