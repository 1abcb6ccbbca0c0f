/* Slurm's accounting, from sacct itself or from its saved output. docs/exchange.md says what becomes of it.
 */
#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "import/cluster.h"
#include "import/past_job.h"
#include "scheduler/slurm/past.h"
#include "scheduler/slurm/sheet.h"

#define FIRST_WINDOW_US HOUR_US
#define SHORTEST_WINDOW_US MINUTE_US
#define LONGEST_WINDOW_US (2 * DAY_US)
#define PROGRESS_US (5 * SECOND_US)

enum {
    ROWS_PER_WINDOW = 20000,
    MOST_LINES_BEFORE_HEADER = 20,
};

typedef struct {
    Import *import;
    const ImportRequest *request;
    SlurmPast *past;
    char *cluster; /* for rows that name none; NULL until it is needed */
    gint64 rows;
    GError *error; /* that stops the import */
} Accounts;

static void put_job(void *data, const PastJob *job)
{
    Accounts *accounts = data;
    import_summary(accounts->import)->imported += !job->again;
    g_autoptr(RecordBatch) records = record_batch_new();
    past_job_add_state(job->state, job->again, records);
    past_job_add_usage(job->state, job->cpu_us, job->peak_memory_bytes, "sacct", records);
    for (guint i = 0; !accounts->error && i < records->len; i++)
        import_put(accounts->import, record_ref(records->pdata[i]), &accounts->error);
}

static gboolean take_error(Accounts *accounts, GError **error)
{
    slurm_past_flush(accounts->past);
    if (!accounts->error)
        return TRUE;
    g_propagate_error(error, g_steal_pointer(&accounts->error));
    return FALSE;
}

/* Fails for a bad row. */
static gboolean add_row(Accounts *accounts, const SlurmRow *row, StateSource source, GError **error)
{
    if (!row->cluster && !accounts->cluster &&
        !(accounts->cluster = import_cluster(accounts->request, &accounts->error)))
        return TRUE;
    PastRow result = slurm_past_add(accounts->past, row->cluster ? row->cluster : accounts->cluster, source,
                                    row->fields, error);
    import_summary(accounts->import)->ignored += result == PAST_ROW_UNFINISHED;
    return result != PAST_ROW_BAD;
}

typedef struct {
    Accounts *accounts;
    ImportLines *lines;
    SlurmSheet *sheet;
    GString *held; /* lines that are no row, but may be the start of one */
    gint64 held_number;
    GError *held_fault;
} Saved;

static void drop_held(Saved *saved)
{
    if (saved->held_fault)
        import_lines_skip(saved->lines, saved->held_number, saved->held_fault->message);
    g_clear_error(&saved->held_fault);
    g_string_truncate(saved->held, 0);
}

/* A row that a user may have forged counts for no more than a line of the completion log. */
static void add_saved_row(Saved *saved, const SlurmRow *row, const ImportLine *line)
{
    StateSource source = slurm_sheet_is_forgeable(saved->sheet) ? STATE_FROM_LOG : STATE_FROM_ACCOUNTING;
    g_autoptr(GError) fault = NULL;
    if (!line->ended && slurm_sheet_ends_with_owner(saved->sheet))
        import_lines_skip(saved->lines, line->number,
                          "its user may be cut short (if not, add the line's end)");
    else if (!add_row(saved->accounts, row, source, &fault))
        import_lines_skip(saved->lines, line->number, fault->message);
}

static gboolean completes_held(Saved *saved, const ImportLine *line, SlurmRow *row)
{
    if (!saved->held_fault)
        return FALSE;
    g_autofree char *joined = g_strconcat(saved->held->str, "\n", line->text, NULL);
    if (!slurm_sheet_read(saved->sheet, joined, row, NULL))
        return FALSE;
    g_clear_error(&saved->held_fault);
    return TRUE;
}

static void read_line(Saved *saved, const ImportLine *line)
{
    g_auto(SlurmRow) row = {0};
    g_autoptr(GError) fault = NULL;
    gboolean is_row =
        slurm_sheet_read(saved->sheet, line->text, &row, &fault) || completes_held(saved, line, &row);
    drop_held(saved);
    if (is_row) {
        add_saved_row(saved, &row, line);
    } else if (slurm_sheet_may_continue(saved->sheet, line->text)) {
        g_string_assign(saved->held, line->text);
        saved->held_number = line->number;
        saved->held_fault = g_steal_pointer(&fault);
    } else {
        import_lines_skip(saved->lines, line->number, fault->message);
    }
}

/* Outputs that were joined have a header each. What comes before the first is taken for a title. */
static gboolean read_lines(Saved *saved, GError **error)
{
    gint64 titles = 0;
    for (ImportLine line; !saved->accounts->error && import_lines_next(saved->lines, &line);) {
        GError *fault = NULL;
        SlurmSheet *sheet = slurm_sheet_new(line.text, saved->sheet ? NULL : &fault);
        if (fault) {
            g_propagate_error(error, fault);
            return FALSE;
        }
        if (sheet) {
            drop_held(saved);
            g_clear_pointer(&saved->sheet, slurm_sheet_free);
            saved->sheet = sheet;
        } else if (saved->sheet) {
            read_line(saved, &line);
        } else if (++titles > MOST_LINES_BEFORE_HEADER) {
            break;
        }
    }
    drop_held(saved);
    return saved->sheet || titles == 0 ||
           fail(error, ERROR_INVALID,
                "it has no header with JobIDRaw or JobID (save it with sacct --parsable2, without "
                "--noheader)");
}

static gboolean stream(void *state, ImportLines *lines, GError **error)
{
    g_autoptr(GString) held = g_string_new(NULL);
    Saved saved = {state, lines, NULL, held};
    gboolean readable = read_lines(&saved, error);
    g_clear_pointer(&saved.sheet, slurm_sheet_free);
    return readable && take_error(state, error);
}

static void take_live_row(void *state, char *const *fields)
{
    Accounts *accounts = state;
    g_autoptr(GError) fault = NULL;
    accounts->rows++;
    if (!add_row(accounts, &(SlurmRow){(char **)fields}, STATE_FROM_ACCOUNTING, &fault)) {
        g_autofree char *place = g_strdup_printf("job %.40s", fields[SACCT_ID]);
        import_skip(accounts->import, place, fault->message);
    }
}

/* Then rests for as long as that took, which leaves slurmdbd to others for half of the time. */
static gboolean ask(Accounts *accounts, const SlurmConf *conf, gint64 since_us, gint64 until_us,
                    GError **error)
{
    g_auto(SlurmTable) table;
    slurm_table_init(&table, SACCT_COLUMN_COUNT, NULL, NULL, accounts);
    table.row_reader = take_live_row;
    const char *other = g_str_equal(accounts->cluster, conf->cluster) ? NULL : accounts->cluster;
    gint64 began_us = g_get_monotonic_time();
    accounts->rows = 0;
    if (!slurm_accounting_run(&table, &(SlurmClient){conf, -1}, other, since_us, until_us, error))
        return FALSE;
    g_usleep(g_get_monotonic_time() - began_us);
    return take_error(accounts, error);
}

static void tell_place(Accounts *accounts, gint64 time_us, gint64 *told_us)
{
    if (g_get_monotonic_time() - *told_us < PROGRESS_US)
        return;
    *told_us = g_get_monotonic_time();
    g_autofree char *time = clock_format(time_us, CLOCK_SECONDS);
    log_line("sacct has told of %" G_GINT64_FORMAT " jobs that ended before %s",
             import_summary(accounts->import)->imported, time);
}

/* Windows include both their ends. They grow while they hold few rows, and shrink if they hold many. */
static gboolean ask_in_windows(Accounts *accounts, const SlurmConf *conf, gint64 since_us, gint64 last_us,
                               GError **error)
{
    gint64 told_us = g_get_monotonic_time();
    for (gint64 window_us = FIRST_WINDOW_US; since_us <= last_us; tell_place(accounts, since_us, &told_us)) {
        gint64 until_us = MIN(since_us + window_us - SECOND_US, last_us);
        gboolean answered = ask(accounts, conf, since_us, until_us, error);
        if (!answered && ((*error)->code != ERROR_TIMEOUT || window_us == SHORTEST_WINDOW_US)) {
            g_autofree char *time = clock_format(since_us, CLOCK_SECONDS);
            return error_advise(error, "once that is mended, go on with --since %s", time);
        }
        g_clear_error(error);
        since_us = answered ? until_us + SECOND_US : since_us;
        if (!answered || accounts->rows > ROWS_PER_WINDOW)
            window_us = MAX(window_us / 2 / SECOND_US * SECOND_US, SHORTEST_WINDOW_US);
        else if (accounts->rows < ROWS_PER_WINDOW / 2)
            window_us = MIN(window_us * 2, LONGEST_WINDOW_US);
    }
    return TRUE;
}

static gboolean fetch(void *state, GError **error)
{
    Accounts *accounts = state;
    const ImportRequest *request = accounts->request;
    if (request->since_us == UNKNOWN)
        return fail(error, ERROR_USAGE,
                    "import sacct needs a start or files (give --since, such as 2024-01-01 or 90d)");
    g_autoptr(SlurmConf) conf = import_slurm_conf(request, error);
    if (!conf || !(accounts->cluster = import_cluster(request, error)))
        return FALSE;
    gint64 last_us = g_get_real_time() - SECOND_US;
    if (request->until_us != UNKNOWN)
        last_us = MIN(last_us, request->until_us);
    g_autoptr(GError) failure = NULL;
    if (ask_in_windows(accounts, conf, MAX(request->since_us, DAY_US) / SECOND_US * SECOND_US, last_us,
                       &failure))
        return TRUE;
    return fail(error, ERROR_FAILED, "%s", failure->message);
}

static void *open_accounts(Import *import, const ImportRequest *request, G_GNUC_UNUSED GError **error)
{
    Accounts *accounts = g_new(Accounts, 1);
    *accounts = (Accounts){import, request, slurm_past_new(put_job, accounts)};
    return accounts;
}

static void close_accounts(void *state)
{
    Accounts *accounts = state;
    slurm_past_free(accounts->past);
    g_clear_error(&accounts->error);
    g_free(accounts->cluster);
    g_free(accounts);
}

const ImportFormat sacct_format = {
    "sacct",
    .open = open_accounts,
    .close = close_accounts,
    .stream = stream,
    .fetch = fetch,
    .unit = "Jobs",
    .ignored = "left out as unfinished",
    .takes_cluster = TRUE,
};
