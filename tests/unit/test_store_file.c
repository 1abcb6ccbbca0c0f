/* The store's file: privacy, refusal, migration, sharing and a full disk. */
#include "store_fixture.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/units.h"
#include "store/sqlite/format.h"
#include "store/sqlite/private.h"

#define JOB "job_state job=7 uid=1 state=pending submitted=0"

static char *file_in(const char *directory)
{
    return g_build_filename(directory, "store.sqlite", NULL);
}

static guint count_jobs(Store *store)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) jobs =
        store_list_jobs(store, &store_administrator, &(JobFilter)JOB_FILTER_INIT, &error);
    assert_no_error(error);
    return jobs->len;
}

static StoreFixture closed_store(void)
{
    StoreFixture fixture = store_fixture_new();
    APPLY(fixture.store, JOB, "submission job=7 time=0 script=a", "sample job=7 node=n1 first_seen=1 time=1");
    g_clear_pointer(&fixture.store, store_close);
    return fixture;
}

static void assert_refused_untouched(const char *directory, const char *reason)
{
    g_autofree char *path = file_in(directory);
    g_autoptr(GBytes) before = file_read(AT_FDCWD, path, GIB);
    for (StoreAccess access = STORE_READ; access <= STORE_WRITE; access++) {
        g_autoptr(GError) error = NULL;
        assert_null(store_open(directory, access, &error));
        assert_error_contains(error, reason);
        assert_error_contains(error, path);
        assert_null(strchr(error->message, '\n'));
    }
    g_autoptr(GBytes) after = file_read(AT_FDCWD, path, GIB);
    assert_true(g_bytes_equal(before, after));
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    assert_string_equal(g_dir_read_name(listing), "store.sqlite");
    assert_null(g_dir_read_name(listing));
}

TEST(a_new_store_is_private_whatever_the_umask)
{
    auto_scratch char *scratch = scratch_new();
    g_autofree char *directory = g_build_filename(scratch, "new", NULL);
    mode_t mask = umask(0);
    g_autoptr(Store) store = store_open(directory, STORE_WRITE, NULL);
    APPLY(store, JOB);
    umask(mask);
    for (const char *const *name = TEXTS("", "store.sqlite", "store.sqlite-wal", "store.sqlite-shm"); *name;
         name++) {
        g_autofree char *path = g_build_filename(directory, *name, NULL);
        struct stat status;
        assert_int_equal(stat(path, &status), 0);
        assert_int_equal(status.st_mode & 0777, **name ? 0600 : 0700);
    }
}

TEST(a_reader_creates_and_changes_nothing)
{
    auto_scratch char *directory = scratch_new();
    g_autoptr(GError) missing = NULL;
    assert_null(store_open(directory, STORE_READ, &missing));
    assert_true(g_error_matches(missing, ERROR_DOMAIN, ERROR_NOT_FOUND));
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    assert_null(g_dir_read_name(listing));

    g_auto(StoreFixture) fixture = closed_store();
    fixture.store = store_open(fixture.directory, STORE_READ, NULL);
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, record_from_text("job_state job=8"));
    assert_false(store_apply(fixture.store, batch, NULL));
    assert_int_equal(count_jobs(fixture.store), 1);
}

TEST(what_is_no_store_of_this_release_is_refused_untouched)
{
    auto_scratch char *text = scratch_new();
    g_free(scratch_write(text, "store.sqlite", "These are my notes, and I would like to keep them.\n", -1));
    assert_refused_untouched(text, "no jobtrail store");

    auto_scratch char *foreign = scratch_new();
    store_file_query(foreign, "CREATE TABLE recipes (name)");
    assert_refused_untouched(foreign, "no jobtrail store");

    g_auto(StoreFixture) newer = closed_store();
    store_file_query(newer.directory, "PRAGMA user_version = 1000");
    assert_refused_untouched(newer.directory, "use the newer jobtrail");

    g_auto(StoreFixture) cut = closed_store();
    g_autofree char *path = file_in(cut.directory);
    assert_int_equal(truncate(path, 9000), 0);
    assert_refused_untouched(cut.directory, "is damaged");
}

TEST(a_store_without_permission_is_refused)
{
    g_auto(StoreFixture) fixture = closed_store();
    g_autofree char *path = file_in(fixture.directory);
    assert_int_equal(chmod(path, 0), 0);
    gboolean root = geteuid() == 0;
    for (StoreAccess access = STORE_READ; access <= STORE_WRITE; access++) {
        g_autoptr(GError) error = NULL;
        assert_true(!root || seteuid(65534) == 0);
        Store *store = store_open(fixture.directory, access, &error);
        assert_true(!root || seteuid(0) == 0);
        assert_null(store);
        assert_error_contains(error, "ermission denied");
    }
}

TEST(damaged_content_is_an_error_and_never_an_answer)
{
    const char *const *damage =
        TEXTS("UPDATE blobs SET data = x'00'", "DELETE FROM blobs", "UPDATE blobs SET base = id",
              "UPDATE blocks SET data = substr(data, 1, 5)");
    for (; *damage; damage++) {
        g_auto(StoreFixture) fixture = closed_store();
        store_file_query(fixture.directory, *damage);
        fixture.store = store_open(fixture.directory, STORE_READ, NULL);
        g_autoptr(GError) error = NULL;
        assert_null(
            store_load_job(fixture.store, USER(1), &(JobSelector){NULL, "7", UNKNOWN}, ALL_PARTS, &error));
        assert_error_contains(error, "is damaged");
    }
}

static gboolean migrate_further(const char *directory, const char *first, const char *second)
{
    g_autoptr(GPtrArray) steps = g_ptr_array_new();
    for (const char *const *step = format_steps; *step; step++)
        g_ptr_array_add(steps, (char *)*step);
    g_ptr_array_add(steps, (char *)first);
    g_ptr_array_add(steps, (char *)second);
    g_ptr_array_add(steps, NULL);
    g_autofree char *path = file_in(directory);
    Database *database = database_open(path);
    gboolean migrated = format_migrate(database, (const char *const *)steps->pdata, NULL);
    database_close(database);
    return migrated;
}

TEST(migration_takes_each_step_once_in_order_and_all_or_none)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    APPLY(fixture.store, JOB);
    gint64 version = store_file_query(fixture.directory, "PRAGMA user_version");
    const char *add = "ALTER TABLE jobs ADD COLUMN colour INT DEFAULT 1",
               *use = "UPDATE jobs SET colour = colour + uid";

    assert_false(migrate_further(fixture.directory, add, "UPDATE nothing_of_the_kind SET x = 1"));
    assert_int_equal(store_file_query(fixture.directory, "PRAGMA user_version"), version);
    assert_int_equal(count_jobs(fixture.store), 1);

    assert_true(migrate_further(fixture.directory, add, use));
    assert_true(migrate_further(fixture.directory, add, use));
    assert_int_equal(store_file_query(fixture.directory, "PRAGMA user_version"), version + 2);
    assert_int_equal(store_file_query(fixture.directory, "SELECT colour FROM jobs"), 2);

    g_autoptr(RecordBatch) batch = record_batch_new();
    g_autoptr(GError) error = NULL;
    assert_false(store_apply(fixture.store, batch, &error));
    assert_error_contains(error, "use the newer jobtrail");
    assert_int_equal(error->code, ERROR_FAILED);
}

/* Returns whether all went well. A child must not assert. */
static gboolean write_jobs(const char *directory, int first, int count)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) store = store_open(directory, STORE_WRITE, &error);
    for (int job = first; !error && job < first + count; job++) {
        g_autoptr(RecordBatch) batch = record_batch_new();
        g_ptr_array_add(batch, record_from_text("job_state job=%d uid=1 submitted=0", job));
        g_ptr_array_add(batch, record_from_text("submission job=%d time=0 script=%d", job, job));
        store_apply(store, batch, &error);
    }
    if (error)
        g_printerr("%s\n", error->message);
    return !error;
}

static pid_t start_writer(const char *directory, int first, int count)
{
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        _exit(!write_jobs(directory, first, count));
    return child;
}

TEST(several_processes_create_and_write_one_store_at_once)
{
    for (int round = 0; round < 10; round++) {
        auto_scratch char *directory = scratch_new();
        pid_t children[6];
        for (int i = 0; i < 6; i++)
            children[i] = start_writer(directory, 3 * i, 3);
        for (int i = 0, status; i < 6; i++) {
            assert_int_equal(waitpid(children[i], &status, 0), children[i]);
            assert_int_equal(status, 0);
        }
        g_autoptr(Store) store = store_open(directory, STORE_READ, NULL);
        assert_int_equal(count_jobs(store), 18);
    }
}

TEST(a_reader_sees_whole_batches_while_a_writer_works_and_after_it_is_killed)
{
    g_auto(StoreFixture) fixture = closed_store();
    pid_t child = start_writer(fixture.directory, 100, 100000);
    fixture.store = store_open(fixture.directory, STORE_READ, NULL);
    while (count_jobs(fixture.store) < 30) {
        g_autoptr(Job) job = must_load(fixture.store, USER(1), "last", UNKNOWN);
        assert_non_null(job->submission);
        assert_int_equal(waitpid(child, NULL, WNOHANG), 0);
    }
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    g_clear_pointer(&fixture.store, store_close);
    assert_true(
        store_file_query(fixture.directory, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
    assert_true(store_file_query(fixture.directory,
                                 "SELECT count(*) >= 30 AND count(*) = count(submission) FROM jobs"));
}

static RecordBatch *bulky_batch(void)
{
    RecordBatch *batch = record_batch_new();
    for (int job = 100; job < 600; job++)
        g_ptr_array_add(batch, record_from_text("job_state job=%d uid=1 submitted=0 name=%04000d", job, job));
    return batch;
}

static void assert_failed_and_recovers(StoreFixture *fixture, const RecordBatch *batch, const GError *error)
{
    assert_true(g_error_matches(error, ERROR_DOMAIN, ERROR_FAILED));
    assert_error_contains(error, "space");
    assert_int_equal(count_jobs(fixture->store), 0);
    must_apply(fixture->store, batch);
    assert_int_equal(count_jobs(fixture->store), batch->len);
    assert_true(
        store_file_query(fixture->directory, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
}

TEST(a_full_store_fails_the_whole_batch_until_there_is_room)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = bulky_batch();
    g_autoptr(GError) error = NULL;
    database_script(fixture.store->database, "PRAGMA max_page_count = 200");
    assert_false(store_apply(fixture.store, batch, &error));
    database_script(fixture.store->database, "PRAGMA max_page_count = 1000000");
    assert_failed_and_recovers(&fixture, batch, error);
}

TEST(so_does_a_write_that_the_kernel_refuses)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(RecordBatch) batch = bulky_batch();
    g_autoptr(GError) error = NULL;
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){MIB, limit.rlim_max});
    gboolean applied = store_apply(fixture.store, batch, &error);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_false(applied);
    assert_failed_and_recovers(&fixture, batch, error);
}

TEST(a_script_that_could_never_be_read_back_is_invalid)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    void *zeros = mmap(NULL, GIB + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(zeros, MAP_FAILED);
    SubmissionRecord *submission = record_from_text("submission job=7 time=0");
    submission->script = g_bytes_new_static(zeros, GIB + 1);
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, record_from_text(JOB));
    g_ptr_array_add(batch, submission);
    g_autoptr(GError) error = NULL;
    assert_false(store_apply(fixture.store, batch, &error));
    assert_true(g_error_matches(error, ERROR_DOMAIN, ERROR_INVALID));
    assert_int_equal(count_jobs(fixture.store), 0);
    munmap(zeros, GIB + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_new_store_is_private_whatever_the_umask),
        cmocka_unit_test(a_reader_creates_and_changes_nothing),
        cmocka_unit_test(what_is_no_store_of_this_release_is_refused_untouched),
        cmocka_unit_test(a_store_without_permission_is_refused),
        cmocka_unit_test(damaged_content_is_an_error_and_never_an_answer),
        cmocka_unit_test(migration_takes_each_step_once_in_order_and_all_or_none),
        cmocka_unit_test(several_processes_create_and_write_one_store_at_once),
        cmocka_unit_test(a_reader_sees_whole_batches_while_a_writer_works_and_after_it_is_killed),
        cmocka_unit_test(a_full_store_fails_the_whole_batch_until_there_is_room),
        cmocka_unit_test(so_does_a_write_that_the_kernel_refuses),
        cmocka_unit_test(a_script_that_could_never_be_read_back_is_invalid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
