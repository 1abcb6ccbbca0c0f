#include "scheduler/spool_archive.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "scheduler/ledger.h"
#include "scheduler/outbox.h"

#define READS_PER_TURN 1024
#define FIRST_RETRY_US (5 * MILLISECOND_US)
#define LAST_RETRY_US SECOND_US

typedef struct {
    char *path;
    guint scan;         /* the last one that saw it */
    gint64 version;     /* that records were made of, or UNKNOWN */
    gboolean delivered; /* those are on disk */
    gboolean waiting;   /* it is in `fresh` or `unfinished` */
    gint64 noticed_us;  /* monotonic, like the next */
    gint64 due_us;
} Entry;

/* An entry's records in the outbox. */
typedef struct {
    char *path;
    gint64 version;
    const void *last_record;
} Parcel;

struct SpoolArchive {
    const SpoolLayout *layout;
    const SpoolOptions *options;
    GHashTable *entries; /* by path */
    GQueue fresh;        /* entries to read, the oldest first */
    GQueue unfinished;   /* entries to read again when they are due */
    GQueue parcels;      /* in the outbox's order */
    gint64 next_due_us;
    guint scan;
    Outbox *outbox;
    Ledger *ledger; /* "PATH VERSION" for each entry delivered */
    LogFault fault;
};

static Entry *entry_for(SpoolArchive *archive, const char *path)
{
    Entry *entry = g_hash_table_lookup(archive->entries, path);
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){g_strdup(path), archive->scan, UNKNOWN};
        g_hash_table_insert(archive->entries, entry->path, entry);
    }
    return entry;
}

static void read_ledger_line(void *data, char *line)
{
    char *space = strrchr(line, ' ');
    gint64 version;
    if (!space || !text_to_integer(space + 1, &version))
        return;
    *space = '\0';
    Entry *entry = entry_for(data, line);
    entry->version = version;
    entry->delivered = TRUE;
}

static void write_ledger_line(GString *lines, const Entry *entry)
{
    g_string_append_printf(lines, "%s %" G_GINT64_FORMAT "\n", entry->path, entry->version);
}

static void drop_oldest_parcel(SpoolArchive *archive)
{
    Parcel *parcel = g_queue_pop_head(&archive->parcels);
    g_free(parcel->path);
    g_free(parcel);
}

static void on_delivered(void *data, const RecordBatch *batch)
{
    SpoolArchive *archive = data;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < batch->len; i++) {
        const Parcel *parcel = g_queue_peek_head(&archive->parcels);
        if (!parcel || parcel->last_record != batch->pdata[i])
            continue;
        Entry *entry = g_hash_table_lookup(archive->entries, parcel->path);
        if (entry && entry->version == parcel->version) {
            entry->delivered = TRUE;
            write_ledger_line(lines, entry);
        }
        drop_oldest_parcel(archive);
    }
    ledger_append(archive->ledger, lines);
}

SpoolArchive *spool_archive_new(const SchedulerSettings *settings, const SpoolLayout *layout,
                                const SpoolOptions *options)
{
    SpoolArchive *archive = g_new(SpoolArchive, 1);
    *archive = (SpoolArchive){layout, options, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                              .next_due_us = G_MAXINT64};
    archive->outbox = outbox_new(settings->output, options->cluster, "job scripts", on_delivered, archive);
    archive->ledger = ledger_open(settings->state_directory, layout->progress, read_ledger_line, archive);
    return archive;
}

void spool_archive_free(SpoolArchive *archive)
{
    if (!outbox_flush_now(archive->outbox))
        log_line(
            "some job scripts were not archived (start the agent again before their jobs leave the queue)");
    outbox_free(archive->outbox);
    ledger_close(archive->ledger);
    while (archive->parcels.length > 0)
        drop_oldest_parcel(archive);
    g_queue_clear(&archive->fresh);
    g_queue_clear(&archive->unfinished);
    g_hash_table_unref(archive->entries);
    g_free(archive);
}

void spool_archive_notice(SpoolArchive *archive, const char *path, gboolean doubt)
{
    gboolean known = g_hash_table_contains(archive->entries, path);
    g_autofree char *job = known || strchr(path, '\n') ? NULL : archive->layout->job_of(path);
    if (!known && !job)
        return;
    Entry *entry = entry_for(archive, path);
    entry->scan = archive->scan;
    if (entry->waiting || (known && !doubt))
        return;
    entry->waiting = TRUE;
    entry->noticed_us = g_get_monotonic_time();
    g_queue_push_tail(&archive->fresh, entry);
}

void spool_archive_begin_scan(SpoolArchive *archive)
{
    archive->scan++;
}

static gboolean has_left_spool(G_GNUC_UNUSED gpointer path, gpointer value, gpointer data)
{
    const Entry *entry = value;
    return !entry->waiting && entry->scan != ((SpoolArchive *)data)->scan;
}

static void add_if_delivered(G_GNUC_UNUSED gpointer path, gpointer entry, gpointer lines)
{
    if (((Entry *)entry)->delivered)
        write_ledger_line(lines, entry);
}

void spool_archive_end_scan(SpoolArchive *archive)
{
    g_hash_table_foreach_remove(archive->entries, has_left_spool, archive);
    if (!ledger_is_stale(archive->ledger, g_hash_table_size(archive->entries)))
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_hash_table_foreach(archive->entries, add_if_delivered, lines);
    ledger_replace(archive->ledger, lines);
}

/* `what` is said of the scheduler. */
static void add_gap(SpoolArchive *archive, const Entry *entry, const char *cause, const char *what)
{
    g_autofree char *job = archive->layout->job_of(entry->path);
    g_autofree char *detail = g_strconcat(archive->layout->scheduler, " ", what, NULL);
    outbox_add_gap(archive->outbox, job, cause, detail);
}

/* A job is written in about a millisecond, so looking again soon is cheaper than a watch on each. */
static void read_later(SpoolArchive *archive, Entry *entry)
{
    gint64 now_us = g_get_monotonic_time();
    entry->waiting = TRUE;
    entry->due_us = now_us + CLAMP((now_us - entry->noticed_us) / 4, FIRST_RETRY_US, LAST_RETRY_US);
    archive->next_due_us = MIN(archive->next_due_us, entry->due_us);
    g_queue_push_tail(&archive->unfinished, entry);
}

static void send_records(SpoolArchive *archive, Entry *entry, gint64 version, const RecordBatch *records)
{
    entry->version = version;
    entry->delivered = records->len == 0;
    if (records->len == 0)
        return;
    for (guint i = 0; i < records->len; i++) {
        Record *record = records->pdata[i];
        if (!record->cluster)
            record->cluster = g_strdup(archive->options->cluster);
        outbox_add(archive->outbox, record);
    }
    Parcel *parcel = g_new(Parcel, 1);
    *parcel = (Parcel){g_strdup(entry->path), version, records->pdata[records->len - 1]};
    g_queue_push_tail(&archive->parcels, parcel);
}

static gint64 version_of(const SpoolArchive *archive, const Entry *entry, int spool)
{
    if (archive->layout->version)
        return archive->layout->version(spool, entry->path);
    struct stat status;
    if (fstatat(spool, entry->path, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return UNKNOWN;
    return status.st_mtim.tv_sec * SECOND_US + status.st_mtim.tv_nsec / 1000 + status.st_size;
}

static void read_entry(SpoolArchive *archive, Entry *entry, int spool)
{
    const SpoolLayout *layout = archive->layout;
    entry->waiting = FALSE;
    gint64 version = version_of(archive, entry, spool);
    if (version != UNKNOWN && version == entry->version)
        return;
    g_autoptr(RecordBatch) records = record_batch_new();
    SpoolStatus status = layout->read(archive->options->data, spool, entry->path, records);
    if (status == SPOOL_UNREADABLE)
        log_fault(&archive->fault, "cannot read %s in %s's spool: %s (%s)", entry->path, layout->scheduler,
                  g_strerror(errno), layout->advice);
    gint64 version_after = version_of(archive, entry, spool);
    if (status <= SPOOL_SCRIPT_ONLY && version_after != version && version_after != UNKNOWN)
        status = SPOOL_PARTIAL;

    gboolean overdue = g_get_monotonic_time() - entry->noticed_us >= archive->options->rescan_us;
    if (status == SPOOL_WHOLE) {
        send_records(archive, entry, version, records);
    } else if (status == SPOOL_SCRIPT_ONLY && overdue) {
        add_gap(archive, entry, "environment-missed", "never had the whole environment in its spool");
        send_records(archive, entry, version, records);
    } else if (status == SPOOL_TOO_LARGE) {
        add_gap(archive, entry, "script-missed", "has a script that is too large to keep");
    } else if (status == SPOOL_GONE) {
        if (entry->version == UNKNOWN)
            add_gap(archive, entry, "script-missed", "removed the script before it could be read");
        g_hash_table_remove(archive->entries, entry->path);
    } else {
        read_later(archive, entry);
    }
}

static void requeue_due(SpoolArchive *archive, gint64 now_us)
{
    if (now_us < archive->next_due_us)
        return;
    archive->next_due_us = G_MAXINT64;
    for (guint left = archive->unfinished.length; left > 0; left--) {
        Entry *entry = g_queue_pop_head(&archive->unfinished);
        g_queue_push_tail(entry->due_us <= now_us ? &archive->fresh : &archive->unfinished, entry);
        if (entry->due_us > now_us)
            archive->next_due_us = MIN(archive->next_due_us, entry->due_us);
    }
}

void spool_archive_hurry(SpoolArchive *archive)
{
    requeue_due(archive, G_MAXINT64);
}

/* While the output fails, jobs are read until the outbox is full. The rest wait in the spool. */
gint64 spool_archive_work(SpoolArchive *archive, int spool)
{
    requeue_due(archive, g_get_monotonic_time());
    gboolean backlog = !outbox_is_empty(archive->outbox);
    for (guint reads = 0; reads < READS_PER_TURN && archive->fresh.length > 0; reads++) {
        if (backlog ? outbox_is_full(archive->outbox) : outbox_has_batch(archive->outbox))
            break;
        read_entry(archive, g_queue_pop_head(&archive->fresh), spool);
    }
    gboolean flushed = outbox_flush(archive->outbox);
    if (archive->fresh.length > 0 && !outbox_is_full(archive->outbox))
        return 0;
    gint64 idle_us =
        archive->unfinished.length > 0 ? MAX(archive->next_due_us - g_get_monotonic_time(), 1) : G_MAXINT64;
    return flushed ? idle_us : MIN(idle_us, LAST_RETRY_US / 4);
}
