#include "filter_rig.h"
#include "record/storage.h"
#include "unit.h"

#define SKIP "[filter.skip]\naction = skip\n"
#define KEEP_FILES "[filter.files]\naction = keep\nfile = ^/\n"

static FileRecord *file(const char *path, gboolean is_directory)
{
    FileRecord *record = sifted_record(RECORD_FILE);
    record->mount = g_strdup("/");
    record->path = g_strdup(path);
    record->is_directory = is_directory;
    return record;
}

static FailedCallRecord *failed(gint64 number, const char *executable, FailedCall call, const char *path)
{
    FailedCallRecord *record = sifted_record(RECORD_FAILED_CALL);
    record->pid = record->process_number = number;
    record->executable = g_strdup(executable);
    record->call = call;
    record->path = g_strdup(path);
    return record;
}

TEST(a_path_takes_files_directories_and_failed_calls_and_leaves_the_mount)
{
    g_autoptr(Filter) filter = sift_new(SKIP "file = ^/clinic/\n");
    g_autoptr(RecordBatch) passed =
        SIFT(filter, sifted_executable("/a", 1, 1), file("/clinic/x", FALSE), file("/clinic", TRUE),
             file("/clinical", FALSE), failed(1, "/a", CALL_OPEN, "/clinic/y"),
             failed(1, "/a", CALL_OPEN, "/y"), sifted_record(RECORD_MOUNT));
    assert_sifted(g_ptr_array_ref(passed),
                  "gap:files-filtered=2 gap:failed-calls-filtered=1 executable:/a file failed_call mount");
    assert_string_equal(((const FileRecord *)sifted_first(passed, RECORD_FILE))->path, "/clinical");
    assert_sifted(SIFT(filter, file("/clinic/x", FALSE)), "");
}

TEST(files_go_once_a_program_is_skipped_unless_a_section_keeps_them)
{
    g_autoptr(Filter) strict = sift_new(SKIP "path = ^/secret\n");
    assert_sifted(SIFT(strict, file("/early", FALSE), sifted_executable("/a", 1, 1)), "file executable:/a");
    assert_sifted(SIFT(strict, file("/late", FALSE), sifted_executable("/secret", 1, 1)),
                  "gap:executables-filtered=1 gap:files-filtered=1");

    g_autoptr(Filter) lenient = sift_new(SKIP "path = ^/secret\n" KEEP_FILES);
    assert_sifted(SIFT(lenient, file("/late", FALSE), sifted_executable("/a", 1, 1),
                       sifted_executable("/secret", 1, 1)),
                  "gap:executables-filtered=1 file executable:/a");
}

TEST(a_skipped_users_job_has_no_files_whatever_keeps_them)
{
    g_autoptr(Filter) filter = sift_new(KEEP_FILES SKIP "user = 5\n");
    assert_sifted(
        SIFT(filter, file("/x", FALSE), failed(1, NULL, CALL_WRITE, "/x"), sifted_record(RECORD_MOUNT),
             sifted_executable("/a", 1, 1), sifted_totals(5)),
        "gap:executables-filtered=1 gap:files-filtered=1 gap:failed-calls-filtered=1 mount node_totals");
}

TEST(a_failed_call_goes_with_its_process_and_with_the_program_that_it_names)
{
    g_autoptr(Filter) filter =
        sift_new(SKIP "arguments = private\n[filter.b]\naction = skip\npath = ^/b$\n" KEEP_FILES);
    g_autoptr(RecordBatch) passed =
        SIFT(filter, sifted_process(1, "/a private", PROCESS_EXITED),
             sifted_process(2, "/a open", PROCESS_EXITED), failed(1, "/a", CALL_OPEN, "/x"),
             failed(2, "/a", CALL_EXEC, "/b"), failed(2, "/a", CALL_OPEN, "/kept"),
             failed(3, "/a", CALL_OPEN, "/x"), failed(4, "/b", CALL_OPEN, "/x"));
    assert_sifted(g_ptr_array_ref(passed),
                  "gap:processes-filtered=1 gap:failed-calls-filtered=4 process:2 failed_call");
    assert_string_equal(((const FailedCallRecord *)sifted_first(passed, RECORD_FAILED_CALL))->path, "/kept");
}

TEST(a_skipped_package_takes_its_files)
{
    g_autoptr(Filter) filter = sift_new(SKIP "package = ^mine$\n");
    PackageRecord *package = sifted_record(RECORD_PACKAGE);
    package->name = g_strdup("mine");
    package->path = g_strdup("/lib/mine");
    assert_sifted(SIFT(filter, file("/lib/mine/data/x", FALSE), file("/lib/mine", TRUE),
                       file("/lib/miner", FALSE), package),
                  "gap:packages-filtered=1 gap:files-filtered=2 file");
}

TEST(a_section_on_files_names_no_program_or_package)
{
    g_autoptr(GError) error = NULL;
    assert_null(sift_try(SKIP "file = x\npath = y\n", &error));
    assert_error_contains(error, "remove path and arguments");
    g_clear_error(&error);
    assert_null(sift_try(SKIP "file = x\npackage = y\n", &error));
    assert_error_contains(error, "both packages and files");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_takes_files_directories_and_failed_calls_and_leaves_the_mount),
        cmocka_unit_test(files_go_once_a_program_is_skipped_unless_a_section_keeps_them),
        cmocka_unit_test(a_skipped_users_job_has_no_files_whatever_keeps_them),
        cmocka_unit_test(a_failed_call_goes_with_its_process_and_with_the_program_that_it_names),
        cmocka_unit_test(a_skipped_package_takes_its_files),
        cmocka_unit_test(a_section_on_files_names_no_program_or_package),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
