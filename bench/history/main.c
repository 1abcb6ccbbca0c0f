/* history build DIR JOBS   fills a store with a year of jobs, or goes on where it stopped
 * history sums DIR JOBS    fills a new store with nothing but the roll-ups of two years of jobs
 * history ask DIR JOBS     prints the seconds that each question takes, as JSON
 *
 * If DIR/store.conf exists, `build` and `ask` use the ClickHouse database in its [store]. */
#include <stdio.h>

#include "api/api.h"
#include "api/assessor.h"
#include "api/namers.h"
#include "base/error.h"
#include "base/files.h"
#include "raw.h"
#include "store/location.h"
#include "store/sqlite/private.h"
#include "sums.h"
#include "year.h"

#define ENOUGH_SECONDS 2

enum {
    SQLITE_BATCH_JOBS = 5000,
    CLICKHOUSE_BATCH_JOBS = 20000,
    CLICKHOUSE_WRITERS = 2,
};

typedef struct {
    Store *store;
    Rules *rules;
    int jobs;
    GRand *random;
    const char *directory;
    GError *error;
} Trial;

static const Viewer administrator = {.administrator = TRUE};

/* Takes over the value. */
static void ask(Trial *trial, const Viewer *viewer, const char *question, const char *name, char *value)
{
    g_autoptr(GHashTable) parameters = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_hash_table_insert(parameters, (void *)name, value);
    if (g_str_equal(question, "jobs"))
        g_hash_table_insert(parameters, "limit", g_strdup("20"));
    if (!trial->error)
        json_decref(api_answer(trial->store, trial->rules, viewer, question, parameters, &trial->error));
}

static void show(Trial *trial)
{
    int job = YEAR_FIRST_JOB + g_rand_int_range(trial->random, 0, trial->jobs);
    ask(trial, &administrator, "show", "job", g_strdup_printf("%d", job));
}

static void list_latest(Trial *trial)
{
    ask(trial, &administrator, "jobs", "cluster", g_strdup("year"));
}

/* Pages from all over the store are not in SQLite's cache. */
static void list_earlier(Trial *trial)
{
    int month = g_rand_int_range(trial->random, 2, 13);
    ask(trial, &administrator, "jobs", "until",
        g_strdup_printf("2025-%02d-%02d", month, g_rand_int_range(trial->random, 1, 29)));
}

static void search_own(Trial *trial)
{
    Viewer user = {.uid = YEAR_FIRST_UID + g_rand_int_range(trial->random, 0, YEAR_USERS)};
    ask(trial, &user, "search", "text", g_strdup("in no script"));
}

static void search_all(Trial *trial)
{
    ask(trial, &administrator, "search", "text", g_strdup("in no script"));
}

static void report(Trial *trial)
{
    ask(trial, &administrator, "report", "report", g_strdup("software"));
}

static void list_with_finding(Trial *trial)
{
    ask(trial, &administrator, "jobs", "finding", g_strdup("failure"));
}

static void list_with_absent_finding(Trial *trial)
{
    ask(trial, &administrator, "jobs", "finding", g_strdup("hung-mount"));
}

static void rank_users(Trial *trial)
{
    ask(trial, &administrator, "findings", "by", g_strdup("user"));
}

static void rank_software(Trial *trial)
{
    ask(trial, &administrator, "findings", "by", g_strdup("software"));
}

static void findings_by_day(Trial *trial)
{
    ask(trial, &administrator, "findings", "by", g_strdup("day,code"));
}

static void findings_of_a_month(Trial *trial)
{
    ask(trial, &administrator, "findings", "since", g_strdup("2025-12-01"));
}

static Report *report_rows(Trial *trial, gboolean raw)
{
    Namer namer = namer_of(NAMER_SOFTWARE, trial->rules, NULL);
    ReportQuestion question = {&namer.labeller, COHORT_ANY, UNKNOWN, UNKNOWN};
    if (trial->error)
        return NULL;
    return raw ? raw_report(trial->store, &question, &trial->error)
               : store_report(trial->store, &administrator, &question, &trial->error);
}

static void report_raw(Trial *trial)
{
    g_autoptr(Report) rows G_GNUC_UNUSED = report_rows(trial, TRUE);
}

static int by_label(const void *a, const void *b)
{
    return g_bytes_compare(((const ReportRow *)a)->label, ((const ReportRow *)b)->label);
}

/* The two round each job's milliseconds in their own way. */
static gboolean rows_agree(const ReportRow *a, const ReportRow *b)
{
    return by_label(a, b) == 0 && a->jobs == b->jobs && a->users == b->users && a->last_us == b->last_us &&
           ABS(a->cpu_ms - b->cpu_ms) <= 16 * a->jobs && ABS(a->core_ms - b->core_ms) <= 16 * a->jobs;
}

static void compare_reports(Trial *trial)
{
    g_autoptr(Report) raw = report_rows(trial, TRUE);
    g_autoptr(Report) rolled = report_rows(trial, FALSE);
    if (!raw || !rolled)
        return;
    g_array_sort(raw->rows, by_label);
    g_array_sort(rolled->rows, by_label);
    gboolean same = raw->rows->len == rolled->rows->len && raw->rows->len > 0;
    for (guint i = 0; same && i < raw->rows->len; i++)
        same =
            rows_agree(&g_array_index(raw->rows, ReportRow, i), &g_array_index(rolled->rows, ReportRow, i));
    if (!same)
        fail(&trial->error, ERROR_FAILED, "the roll-ups and the raw rows give different reports");
}

static const struct {
    const char *name;
    void (*ask)(Trial *trial);
    int repeats;
} questions[] = {
    {"show", show, 2000},
    {"jobs, the latest page", list_latest, 300},
    {"jobs, an earlier page", list_earlier, 300},
    {"search, a user's jobs", search_own, 300},
    {"search, all jobs", search_all, 1},
    {"report software", report, 3},
    {"report software, raw rows", report_raw, 1},
    {"jobs, a common finding", list_with_finding, 100},
    {"jobs, an absent finding", list_with_absent_finding, 1000},
    {"findings by user", rank_users, 3},
    {"findings by software", rank_software, 3},
    {"findings by day and code", findings_by_day, 3},
    {"findings of a month", findings_of_a_month, 10},
};

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Raw rows are read with SQLite's SQL. A question that has taken a while is not repeated further. */
static void time_questions(Trial *trial)
{
    gboolean remote = store_is_remote(trial->directory);
    if (!remote)
        compare_reports(trial);
    for (gsize i = 0; !trial->error && i < G_N_ELEMENTS(questions); i++) {
        if (remote && questions[i].ask == report_raw)
            continue;
        double began = seconds_of(CLOCK_MONOTONIC), cpu = seconds_of(CLOCK_PROCESS_CPUTIME_ID);
        int repeats = 0;
        do
            questions[i].ask(trial);
        while (++repeats < questions[i].repeats && seconds_of(CLOCK_MONOTONIC) - began < ENOUGH_SECONDS);
        printf("{\"question\": \"%s\", \"repeats\": %d, \"seconds\": %g, \"cpu_seconds\": %g}\n",
               questions[i].name, repeats, (seconds_of(CLOCK_MONOTONIC) - began) / repeats,
               (seconds_of(CLOCK_PROCESS_CPUTIME_ID) - cpu) / repeats);
        fflush(stdout);
    }
}

static gboolean assess(Trial *trial, AssessScope scope, GError **error)
{
    Assessor assessor = assessor_of_site();
    return store_assess_for(trial->store, &assessor, scope, UNKNOWN, error);
}

/* A batch does not reach ClickHouse all at once, so the number of jobs there does not tell where to go on.
 * Jobs that were not assessed with their batch are assessed now, as by a server. */
static gboolean finish_batch(void *context, int stored, GError **error)
{
    Trial *trial = context;
    g_autofree char *path = g_build_filename(trial->directory, "stored", NULL);
    g_autofree char *text = g_strdup_printf("%d\n", stored);
    return (!store_is_remote(trial->directory) || assess(trial, ASSESS_CHANGED, error)) &&
           file_replace(path, text, strlen(text), FILE_ATOMIC, error);
}

static gint64 count_stored(Trial *trial)
{
    g_autofree char *path = g_build_filename(trial->directory, "stored", NULL);
    g_autofree char *text = NULL;
    if (store_is_remote(trial->directory))
        return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtoll(text, NULL, 10) : 0;
    gint64 stored = database_run(trial->store->database, "SELECT count(*) FROM jobs", NO_VALUES);
    database_end(trial->store->database, &trial->error);
    return stored;
}

static void build(Trial *trial)
{
    gint64 stored = count_stored(trial);
    gboolean remote = store_is_remote(trial->directory);
    g_autoptr(GPtrArray) stores = g_ptr_array_new();
    g_ptr_array_add(stores, trial->store);
    while (remote && !trial->error && stores->len < CLICKHOUSE_WRITERS)
        g_ptr_array_add(stores, store_open(trial->directory, STORE_WRITE, &trial->error));
    YearWriters writers = {stores, remote ? CLICKHOUSE_BATCH_JOBS : SQLITE_BATCH_JOBS, finish_batch, trial};
    if (!trial->error && year_apply(&writers, trial->jobs, (int)stored, &trial->error) &&
        assess(trial, ASSESS_ALL, &trial->error) && remote)
        store_reclaim(trial->store, &(Upkeep){0}, &trial->error);
    for (guint i = 1; i < stores->len; i++)
        store_close(stores->pdata[i]);
}

static Config *load_config(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "store.conf", NULL);
    g_autoptr(Config) config = config_load(g_file_test(path, G_FILE_TEST_EXISTS) ? path : NULL,
                                           (const ConfigKey *const[]){rules_keys, store_keys, NULL}, error);
    return config && store_locate(config, directory, error) ? g_steal_pointer(&config) : NULL;
}

int main(int count, char **words)
{
    if (count != 4) {
        fputs("usage: history build|sums|ask DIR JOBS\n", stderr);
        return 2;
    }
    gboolean sums = g_str_equal(words[1], "sums"), builds = sums || g_str_equal(words[1], "build");
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    Trial trial = {.jobs = (int)g_ascii_strtoll(words[3], NULL, 10), .random = random, .directory = words[2]};
    g_autoptr(Config) config = load_config(trial.directory, &trial.error);
    if (!config)
        return error_report(trial.error);
    g_autoptr(Rules) rules = trial.rules = rules_load(config, NULL);
    g_autoptr(Store) store = trial.store =
        store_open(words[2], builds ? STORE_WRITE : STORE_READ, &trial.error);
    if (store && sums)
        sums_write(store, trial.jobs, &trial.error);
    else if (store)
        (builds ? build : time_questions)(&trial);
    return trial.error ? error_report(trial.error) : 0;
}
