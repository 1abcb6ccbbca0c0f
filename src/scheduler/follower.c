/* The log is polled, since it is often written by another host. */
#include "scheduler/follower.h"

#include <string.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/units.h"
#include "scheduler/outbox.h"
#include "scheduler/worker.h"

#define POLL_US (500 * MILLISECOND_US)
#define STOP_US (10 * SECOND_US)
#define SAVE_US MINUTE_US /* for a parser with a memory, which may be large */
#define BACKLOG_BYTES MIB
#define LINES_PER_TURN 10000

struct Follower {
    FollowerOptions options;
    const SchedulerSettings *settings;
    Worker *worker;
    char *progress_path;
    char *place;       /* between two entries, after all that went to the outbox */
    char *saved_place; /* the same, after all that left it */
    gint64 next_save_us;
    Tail *tail;
    void *parser;
    Outbox *outbox;
    gint64 last_time_us;
    LogFault fault;
};

/* A later line holds against an earlier one, and against an import of either. */
static void send_state(Follower *follower, const AccountingEntry *entry)
{
    const FollowerOptions *options = &follower->options;
    JobStateRecord *state = entry->state;
    if (!state)
        return;
    accounting_complete(options->format, options->cluster, state);
    follower->last_time_us = MAX(g_get_real_time(), follower->last_time_us + 1);
    state->head.time_us = MAX(follower->last_time_us, known_sum(state->ended_us, SECOND_US));
    if (!options->amend || options->amend(options->data, entry))
        outbox_add(follower->outbox, state);
}

static void tell_loss(Follower *follower, const TailLine *line, const char *reason)
{
    g_autofree char *detail =
        g_strdup_printf("%s, at byte %" G_GINT64_FORMAT ": %s", line->path, line->offset, reason);
    log_fault(&follower->fault, "job states are missing from %s", detail);
    outbox_add_gap(follower->outbox, NULL, "accounting-missed", detail);
}

/* With `finishing`, the line is not read, and only says where the next file starts. */
static void parse(Follower *follower, const TailLine *line, gboolean finishing)
{
    const AccountingFormat *format = follower->options.format;
    g_auto(AccountingEntry) entry = ACCOUNTING_ENTRY_INIT;
    g_autoptr(GError) error = NULL;
    if (finishing ? format->finish_file(follower->parser, &entry, &error)
                  : format->parse(follower->parser, line->text, line->ended, &entry, &error))
        send_state(follower, &entry);
    else
        tell_loss(follower, line, error->message);
}

static void read_line(Follower *follower, const TailLine *line)
{
    if (line->after_a_gap)
        tell_loss(follower, line, "what came before was removed unread, or is too long");
    if (line->offset == 0 && follower->options.format->finish_file)
        parse(follower, line, TRUE);
    if (line->text[strspn(line->text, " \t")])
        parse(follower, line, FALSE);
}

static void note_place(Follower *follower)
{
    const AccountingFormat *format = follower->options.format;
    if (format->is_amid_entry && format->is_amid_entry(follower->parser))
        return;
    g_free(follower->place);
    follower->place = tail_place(follower->tail);
}

/* A place that is lost costs no more than a repeat. The parser's memory follows it in the file. */
static void save_place(Follower *follower)
{
    const AccountingFormat *format = follower->options.format;
    if (!follower->place || g_strcmp0(follower->place, follower->saved_place) == 0)
        return;
    g_autoptr(GString) text = g_string_append_c(g_string_new(follower->place), '\n');
    if (format->save) {
        format->save(follower->parser, text);
        follower->next_save_us = g_get_monotonic_time() + SAVE_US;
    }
    if (!file_replace(follower->progress_path, text->str, text->len, FILE_ATOMIC, NULL))
        return;
    g_free(follower->saved_place);
    follower->saved_place = g_strdup(follower->place);
}

static void restore_place(Follower *follower)
{
    g_autofree char *text = NULL;
    const char *end =
        g_file_get_contents(follower->progress_path, &text, NULL, NULL) ? strchr(text, '\n') : NULL;
    if (!end)
        return;
    follower->saved_place = g_strndup(text, end - text);
    if (follower->options.format->restore)
        follower->options.format->restore(follower->parser, end + 1);
}

/* Returns whether there is more to do at once. While the output fails, the rest waits in the log. */
static gboolean take_turn(Follower *follower, gboolean (*flush)(Outbox *outbox))
{
    gboolean more = TRUE;
    for (guint i = 0; more && i < LINES_PER_TURN && !outbox_has_batch(follower->outbox); i++) {
        TailLine line;
        if ((more = tail_next(follower->tail, &line)))
            read_line(follower, &line);
        note_place(follower);
    }
    if (!flush(follower->outbox))
        return FALSE;
    if (g_get_monotonic_time() >= follower->next_save_us)
        save_place(follower);
    return more;
}

static void ignore_delivery(G_GNUC_UNUSED void *data, G_GNUC_UNUSED const RecordBatch *batch)
{
}

static void run(Worker *worker, void *data)
{
    Follower *follower = data;
    const FollowerOptions *options = &follower->options;
    follower->progress_path = g_build_filename(follower->settings->state_directory, options->progress, NULL);
    follower->parser = options->format->open ? options->format->open() : NULL;
    restore_place(follower);
    follower->tail = tail_new(options->path, options->naming, follower->saved_place, BACKLOG_BYTES);
    follower->outbox =
        outbox_new(follower->settings->output, options->cluster, "job states", ignore_delivery, NULL);

    while (worker_wait(worker, -1, take_turn(follower, outbox_flush) ? 0 : POLL_US))
        continue;
    gint64 deadline_us = g_get_monotonic_time() + STOP_US;
    while (take_turn(follower, outbox_flush_now) && g_get_monotonic_time() < deadline_us)
        continue;
    if (outbox_is_empty(follower->outbox))
        save_place(follower);

    outbox_free(follower->outbox);
    if (options->format->close)
        options->format->close(follower->parser);
    tail_free(follower->tail);
    g_free(follower->saved_place);
    g_free(follower->place);
    g_free(follower->progress_path);
}

Follower *follower_start(const SchedulerSettings *settings, FollowerOptions options, GError **error)
{
    g_autofree Follower *follower = g_new(Follower, 1);
    *follower = (Follower){options, settings};
    follower->worker = worker_start("follower", run, follower, error);
    return follower->worker ? g_steal_pointer(&follower) : NULL;
}

void follower_stop(Follower *follower)
{
    worker_stop(follower->worker);
    g_free(follower);
}
