#include "scheduler/slurm/archive.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "scheduler/ledger.h"
#include "scheduler/outbox.h"
#include "scheduler/slurm/submission.h"

#define READS_PER_TURN 1024
#define FIRST_RETRY_US (5 * MILLISECOND_US)
#define LAST_RETRY_US SECOND_US

typedef struct {
    guint32 id;
    guint scan;         /* the last one that saw it */
    gint64 time_us;     /* of the record that was made of it, or UNKNOWN */
    gboolean delivered; /* that record is on disk */
    gboolean waiting;   /* it is in `fresh` or `unfinished` */
    gint64 noticed_us;  /* monotonic, like the next */
    gint64 due_us;
} Entry;

struct SlurmArchive {
    const char *cluster;
    gint64 patience_us;
    GHashTable *entries; /* by id */
    GQueue fresh;        /* entries to read, the oldest first */
    GQueue unfinished;   /* entries to read again when they are due */
    gint64 next_due_us;
    guint scan;
    Outbox *outbox;
    Ledger *ledger; /* "ID TIME_US" for each job delivered */
    LogFault fault;
};

static Entry *entry_for(SlurmArchive *archive, guint32 id)
{
    Entry *entry = g_hash_table_lookup(archive->entries, GUINT_TO_POINTER(id));
    if (!entry) {
        entry = g_new(Entry, 1);
        *entry = (Entry){id, archive->scan, UNKNOWN};
        g_hash_table_insert(archive->entries, GUINT_TO_POINTER(id), entry);
    }
    return entry;
}

static void read_ledger_line(void *data, char *line)
{
    char *space = strchr(line, ' ');
    gint64 id, time_us;
    if (!space)
        return;
    *space = '\0';
    if (text_to_integer(line, &id) && text_to_integer(space + 1, &time_us)) {
        Entry *entry = entry_for(data, id);
        entry->time_us = time_us;
        entry->delivered = TRUE;
    }
}

static void write_ledger_line(GString *lines, const Entry *entry)
{
    g_string_append_printf(lines, "%u %" G_GINT64_FORMAT "\n", entry->id, entry->time_us);
}

static void on_delivered(void *data, const RecordBatch *batch)
{
    SlurmArchive *archive = data;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < batch->len; i++) {
        const Record *record = batch->pdata[i];
        if (record->kind != RECORD_SUBMISSION)
            continue;
        Entry *entry =
            g_hash_table_lookup(archive->entries, GUINT_TO_POINTER(g_ascii_strtoull(record->job, NULL, 10)));
        if (entry && entry->time_us == record->time_us) {
            entry->delivered = TRUE;
            write_ledger_line(lines, entry);
        }
    }
    ledger_append(archive->ledger, lines);
}

SlurmArchive *slurm_archive_new(const SchedulerSettings *settings, const char *cluster, gint64 patience_us)
{
    SlurmArchive *archive = g_new(SlurmArchive, 1);
    *archive = (SlurmArchive){cluster, patience_us, g_hash_table_new_full(NULL, NULL, NULL, g_free),
                              .next_due_us = G_MAXINT64};
    archive->outbox = outbox_new(settings->output, cluster, "job scripts", on_delivered, archive);
    archive->ledger = ledger_open(settings->state_directory, "archived", read_ledger_line, archive);
    return archive;
}

void slurm_archive_free(SlurmArchive *archive)
{
    if (!outbox_flush_now(archive->outbox))
        log_line(
            "some job scripts were not archived (start the agent again before their jobs leave the queue)");
    outbox_free(archive->outbox);
    ledger_close(archive->ledger);
    g_queue_clear(&archive->fresh);
    g_queue_clear(&archive->unfinished);
    g_hash_table_unref(archive->entries);
    g_free(archive);
}

void slurm_archive_notice(SlurmArchive *archive, guint32 job, gboolean doubt)
{
    gboolean known = g_hash_table_contains(archive->entries, GUINT_TO_POINTER(job));
    Entry *entry = entry_for(archive, job);
    entry->scan = archive->scan;
    if (entry->waiting || (known && !doubt))
        return;
    entry->waiting = TRUE;
    entry->noticed_us = g_get_monotonic_time();
    g_queue_push_tail(&archive->fresh, entry);
}

void slurm_archive_begin_scan(SlurmArchive *archive)
{
    archive->scan++;
}

static gboolean has_left_spool(G_GNUC_UNUSED gpointer id, gpointer value, gpointer data)
{
    const Entry *entry = value;
    return !entry->waiting && entry->scan != ((SlurmArchive *)data)->scan;
}

static void add_if_delivered(G_GNUC_UNUSED gpointer id, gpointer entry, gpointer lines)
{
    if (((Entry *)entry)->delivered)
        write_ledger_line(lines, entry);
}

void slurm_archive_end_scan(SlurmArchive *archive)
{
    g_hash_table_foreach_remove(archive->entries, has_left_spool, archive);
    if (!ledger_is_stale(archive->ledger, g_hash_table_size(archive->entries)))
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    g_hash_table_foreach(archive->entries, add_if_delivered, lines);
    ledger_replace(archive->ledger, lines);
}

static void add_gap(SlurmArchive *archive, const Entry *entry, const char *cause, const char *detail)
{
    g_autofree char *job = g_strdup_printf("%u", entry->id);
    outbox_add_gap(archive->outbox, job, cause, detail);
}

/* Slurm takes under a millisecond to write a job, so looking again soon is cheaper than a watch on each. */
static void read_later(SlurmArchive *archive, Entry *entry)
{
    gint64 now_us = g_get_monotonic_time();
    entry->waiting = TRUE;
    entry->due_us = now_us + CLAMP((now_us - entry->noticed_us) / 4, FIRST_RETRY_US, LAST_RETRY_US);
    archive->next_due_us = MIN(archive->next_due_us, entry->due_us);
    g_queue_push_tail(&archive->unfinished, entry);
}

static void send_submission(SlurmArchive *archive, Entry *entry, SubmissionRecord *submission)
{
    submission->head.cluster = g_strdup(archive->cluster);
    entry->time_us = submission->head.time_us;
    entry->delivered = FALSE;
    if (!submission->environment)
        add_gap(archive, entry, "environment-missed", "the environment in Slurm's spool was never whole");
    outbox_add(archive->outbox, submission);
}

static gboolean is_unchanged(const Entry *entry, int spool)
{
    if (entry->time_us == UNKNOWN)
        return FALSE;
    return slurm_submission_time(spool, entry->id) == entry->time_us;
}

static void read_entry(SlurmArchive *archive, Entry *entry, int spool)
{
    entry->waiting = FALSE;
    if (is_unchanged(entry, spool))
        return;
    auto_record SubmissionRecord *submission = NULL;
    SubmissionStatus status = slurm_submission_read(spool, entry->id, &submission);
    if (status == SUBMISSION_UNREADABLE)
        log_fault(&archive->fault,
                  "cannot read job %u in Slurm's spool: %s (run as root or as the slurm user)", entry->id,
                  g_strerror(errno));

    gboolean overdue = g_get_monotonic_time() - entry->noticed_us >= archive->patience_us;
    if (status == SUBMISSION_WHOLE || (status == SUBMISSION_SCRIPT_ONLY && overdue)) {
        send_submission(archive, entry, submission);
    } else if (status == SUBMISSION_TOO_LARGE) {
        add_gap(archive, entry, "script-missed", "the script is too large to keep");
    } else if (status == SUBMISSION_GONE) {
        if (entry->time_us == UNKNOWN)
            add_gap(archive, entry, "script-missed", "Slurm removed the script before it could be read");
        g_hash_table_remove(archive->entries, GUINT_TO_POINTER(entry->id));
    } else {
        read_later(archive, entry);
    }
}

static void requeue_due(SlurmArchive *archive, gint64 now_us)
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

void slurm_archive_hurry(SlurmArchive *archive)
{
    requeue_due(archive, G_MAXINT64);
}

/* While the output fails, jobs are read until the outbox is full. The rest wait in the spool. */
gint64 slurm_archive_work(SlurmArchive *archive, int spool)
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
