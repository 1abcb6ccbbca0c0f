#include "base/list.h"
#include "collector.h"
#include "filter_rig.h"
#include "record/storage.h"
#include "unit.h"

#define SKIP "[filter.skip]\naction = skip\n"
#define KEEP "[filter.keep]\naction = keep\n"

static ProcessRecord *ended(gint64 number, const char *command)
{
    return sifted_process(number, command, PROCESS_EXITED);
}

static EnvironmentRecord *environment(gint64 number, const char *path, GBytes *variables)
{
    EnvironmentRecord *record = sifted_record(RECORD_ENVIRONMENT);
    record->process_number = number;
    record->executable = g_strdup(path);
    record->environment = variables;
    return record;
}

static UsesRecord *uses(const char *path)
{
    UsesRecord *record = sifted_record(RECORD_USES);
    record->run = 1;
    record->path = g_strdup(path);
    return record;
}

static PackageRecord *package(const char *executable, const char *language, const char *name)
{
    PackageRecord *record = sifted_record(RECORD_PACKAGE);
    record->executable = g_strdup(executable);
    record->language = g_strdup(language);
    record->name = g_strdup(name);
    record->path = g_strconcat("/lib/", name, NULL);
    return record;
}

static LinkRecord *link_of(const char *output)
{
    LinkRecord *record = sifted_record(RECORD_LINK);
    record->output = g_strdup(output);
    record->linker = g_strdup("/usr/ld");
    return record;
}

TEST(a_path_takes_every_record_of_its_executable_and_leaves_the_totals)
{
    g_autoptr(Filter) filter = sift_new(KEEP "path = ^/usr/R$\n" SKIP "path = ^/usr/\npath = /conftest$\n");
    g_autoptr(RecordBatch) passed =
        SIFT(filter, environment(1, "/usr/py", LIST("A=1")), ended(1, "/usr/py"), ended(2, "/usr/R"),
             uses("/usr/py"), package("/usr/py", "python", "numpy"), package("/usr/R", "r", "MASS"),
             link_of("/home/conftest"), link_of("/home/a.out"), sifted_record(RECORD_SAMPLE),
             sifted_totals(5), sifted_executable("/usr/py", 1, 300), sifted_executable("/usr/R", 1, 699));
    assert_sifted(g_ptr_array_ref(passed),
                  "gap:processes-filtered=1 gap:executables-filtered=1 gap:links-filtered=1 process:2 "
                  "package:MASS link sample node_totals executable:/usr/R");
    const NodeTotalsRecord *totals = sifted_first(passed, RECORD_NODE_TOTALS);
    assert_int_equal(totals->usage.cpu_us, 1000);
    assert_int_equal(totals->unattributed_cpu_us, 301);
}

TEST(repeats_count_once_and_each_run_of_the_agent_has_its_own_totals)
{
    g_autoptr(Filter) filter = sift_new(SKIP);
    assert_sifted(SIFT(filter, sifted_process(1, "/a", PROCESS_RUNNING), sifted_executable("/a", 1, 10)),
                  "gap:processes-filtered=1 gap:executables-filtered=1");
    ExecutableRecord *later = sifted_executable("/a", 0, 500);
    later->run = 2;
    g_autoptr(RecordBatch) passed =
        SIFT(filter, ended(1, "/a"), ended(1, "/a"), sifted_executable("/a", 1, 20), later, sifted_totals(5));
    assert_int_equal(passed->len, 1);
    assert_int_equal(((const NodeTotalsRecord *)passed->pdata[0])->unattributed_cpu_us, 21);
}

TEST(another_filter_gives_the_same_gap_for_the_same_records_alone)
{
    g_autoptr(Filter) first = sift_new(SKIP), again = sift_new(SKIP), restarted = sift_new(SKIP);
    ProcessRecord *process = ended(1, "/a");
    g_autoptr(RecordBatch) gaps = SIFT(first, record_copy(process));
    g_autoptr(RecordBatch) same = SIFT(again, process);
    g_autoptr(RecordBatch) later = SIFT(restarted, ended(2, "/a"));
    assert_true(record_equal(gaps->pdata[0], same->pdata[0]));
    assert_int_not_equal(((const GapRecord *)gaps->pdata[0])->run, ((const GapRecord *)later->pdata[0])->run);
}

TEST(all_conditions_must_hold_and_the_user_is_the_jobs_owner)
{
    const struct {
        const char *config;
        gint64 owner;
        gboolean kept;
    } cases[] = {
        {SKIP "user = root\n", 0, FALSE},
        {SKIP "user = root\n", 5, TRUE},
        {SKIP "user = 3, 5-9 root\n", 9, FALSE},
        {SKIP "user = 3, 5-9 root\n", 4, TRUE},
        {SKIP "user = 5\nhost = ^node1$\n", 5, FALSE},
        {SKIP "user = 5\nhost = ^node2$\n", 5, TRUE},
        {SKIP "arguments = ^/a b\\xff.c$\n", 5, FALSE},
        {SKIP "package = .\n", 5, TRUE},
        {KEEP "user = 5\n" SKIP, 5, TRUE},
        {SKIP KEEP "user = 5\n", 5, FALSE},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Filter) filter = sift_new(cases[i].config);
        ProcessRecord *process = ended(1, "/a b\xff\nc");
        process->uid = 0;
        g_autoptr(RecordBatch) passed = SIFT(filter, process, sifted_totals(cases[i].owner));
        if ((sifted_first(passed, RECORD_PROCESS) != NULL) != cases[i].kept)
            fail_msg("wrong for uid %d under %s", (int)cases[i].owner, cases[i].config);
    }
}

TEST(an_executable_returns_with_its_packages_once_a_run_is_kept)
{
    g_autoptr(Filter) filter = sift_new(SKIP "arguments = pip\n");
    assert_sifted(SIFT(filter, environment(1, "/py", LIST("A=1")), ended(1, "/py pip"), uses("/py"),
                       uses("/py"), package("/py", "python", "six"), sifted_executable("/py", 1, 10)),
                  "gap:processes-filtered=1 gap:executables-filtered=1");
    g_autoptr(RecordBatch) passed =
        SIFT(filter, ended(2, "/py train"), sifted_executable("/py", 2, 50), sifted_totals(5));
    assert_sifted(g_ptr_array_ref(passed),
                  "uses package:six gap:executables-filtered=0 process:2 executable:/py node_totals");
    assert_int_equal(
        ((const NodeTotalsRecord *)sifted_first(passed, RECORD_NODE_TOTALS))->unattributed_cpu_us, 1);
}

TEST(runs_without_a_record_keep_their_executable)
{
    g_autoptr(Filter) filter = sift_new(SKIP "arguments = pip\n");
    assert_sifted(SIFT(filter, environment(1, "/py", LIST("A=1")), ended(1, "/py pip"),
                       sifted_executable("/py", 2, 10)),
                  "gap:processes-filtered=1 executable:/py");
}

TEST(the_first_runs_environment_holds_and_the_stays_stands_in)
{
    g_autoptr(Filter) filter = sift_new(SKIP "environment = ^CI=\n");
    assert_sifted(
        SIFT(filter, environment(1, "/a", LIST("A=1", "CI=1")), environment(2, "/b", LIST("A=CI="))),
        "environment");
    assert_sifted(SIFT(filter, ended(3, "/a"), ended(4, "/b"), ended(5, "/c")),
                  "gap:processes-filtered=2 process:4");
}

TEST(changed_sections_hide_what_was_hidden_and_hold_for_what_was_kept)
{
    Filter *earlier = sift_new(SKIP "arguments = pip\n[filter.ci]\naction = skip\nenvironment = ^CI=\n");
    assert_sifted(SIFT(earlier, environment(1, "/py", LIST("A=1")), environment(2, "/ci", LIST("CI=1")),
                       ended(1, "/py pip"), ended(3, "/old"), ended(4, "/fine")),
                  "gap:processes-filtered=1 process:3 process:4");
    g_autoptr(Filter) filter = sift_new("[filter.ci]\naction = skip\nenvironment = ^QA=\nenvironment = ^CI=\n"
                                        "[filter.old]\naction = skip\npath = old\n" SKIP "arguments = pip\n");
    filter_inherit(filter, earlier);
    filter_free(earlier);
    FileRecord *file = sifted_record(RECORD_FILE);
    file->path = g_strdup("/secret");
    assert_sifted(SIFT(filter, sifted_executable("/py", 1, 10), sifted_executable("/ci", 1, 10),
                       sifted_executable("/old", 1, 10), sifted_executable("/fine", 1, 10), file),
                  "gap:executables-filtered=3 gap:files-filtered=1 executable:/fine");
    assert_sifted(SIFT(filter, ended(9, "/ci --private")), "gap:processes-filtered=2");
}

TEST(a_fork_that_was_shown_ends_when_it_becomes_a_skipped_program)
{
    g_autoptr(Filter) filter = sift_new(SKIP "path = secret\n");
    ProcessRecord *fork = sifted_process(2, "/sh", PROCESS_RUNNING);
    fork->forked = TRUE;
    g_autoptr(RecordBatch) before = SIFT(filter, fork);
    g_autoptr(RecordBatch) after = SIFT(filter, ended(2, "/secret"));
    const ProcessRecord *end = sifted_first(after, RECORD_PROCESS);
    assert_string_equal(end->executable, "/sh");
    assert_int_equal(end->outcome, PROCESS_REPLACED);
    assert_true(end->head.time_us > ((const Record *)before->pdata[0])->time_us);
}

TEST(packages_have_sections_of_their_own)
{
    g_autoptr(Filter) filter = sift_new(KEEP "package = ^_wanted\n" SKIP "language = python\npackage = ^_\n"
                                             "[filter.lib]\naction = skip\npackage_path = ^/lib/base\n");
    assert_sifted(SIFT(filter, package("/py", "python", "_wanted"), package("/py", "python", "_a"),
                       package("/R", "r", "_b"), package("/R", "r", "base"), uses("/py")),
                  "gap:packages-filtered=2 package:_wanted package:_b uses");
}

TEST(variables_go_from_copies_of_both_kinds_of_environment)
{
    g_autoptr(Filter) filter = sift_new(KEEP "variable = PATH$\n" SKIP "variable = .\n");
    g_autoptr(GBytes) all = LIST("A=PATH", "MANPATH=/m", "B"), wanted = LIST("MANPATH=/m");
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->environment = g_bytes_ref(all);
    g_autoptr(RecordBatch) passed =
        SIFT(filter, record_ref(submission), environment(1, "/a", g_bytes_ref(all)));
    assert_sifted(g_ptr_array_ref(passed),
                  "gap:variables-filtered=2 gap:variables-filtered=2 submission environment");
    assert_true(g_bytes_equal(((const SubmissionRecord *)passed->pdata[2])->environment, wanted));
    assert_true(g_bytes_equal(((const EnvironmentRecord *)passed->pdata[3])->environment, wanted));
    assert_ptr_equal(submission->environment, all);
}

TEST(a_link_outside_a_job_goes_by_its_builder_and_leaves_no_gap)
{
    g_autoptr(Filter) filter = sift_new(SKIP "user = 5\n");
    LinkRecord *links[] = {link_of("/a"), link_of("/a")};
    for (int i = 0; i < 2; i++) {
        links[i]->head.first_seen_us = UNKNOWN;
        links[i]->uid = 5 + i;
    }
    assert_sifted(SIFT(filter, links[0], links[1]), "link");
    assert_int_equal(filter_stay_count(filter), 0);
}

static void *end_stays(void *filter)
{
    static gint stays;
    for (int i = 0; i < 200; i++) {
        NodeTotalsRecord *last = sifted_totals(5);
        ProcessRecord *process = ended(1, "/a");
        process->head.first_seen_us = last->head.first_seen_us = g_atomic_int_add(&stays, 1);
        last->ended_us = last->head.time_us;
        g_ptr_array_unref(SIFT(filter, process, ended(i, "/a"), last));
    }
    return NULL;
}

TEST(ended_stays_are_forgotten_whatever_the_thread)
{
    g_autoptr(Filter) filter = sift_new(SKIP);
    GThread *other = g_thread_new("other", end_stays, filter);
    end_stays(filter);
    g_thread_join(other);
    assert_int_equal(filter_stay_count(filter), FILTER_MOST_ENDED_STAYS + 1);
    assert_sifted(SIFT(filter, ended(200, "/a")), "gap:processes-filtered=201");
}

TEST(a_servers_stream_is_remembered_by_its_width_and_within_a_budget)
{
    g_autoptr(Filter) filter = sift_new("[filter.a]\naction = skip\nuser = 7\n");
    for (int stay = 0; stay < 300; stay++) {
        NodeTotalsRecord *totals = sifted_totals(7);
        totals->head.first_seen_us = stay;
        totals->ended_us = stay < 200 ? UNKNOWN : 1;
        g_ptr_array_unref(SIFT(filter, totals));
    }
    ExecutableRecord *late = sifted_executable("/a", 1, 1);
    late->head.first_seen_us = 200;
    assert_sifted(SIFT(filter, late), "gap:executables-filtered=1");

    g_autofree char *path = g_strnfill(1 << 20, 'x');
    for (int stay = 1000; stay < 1010 + (FILTER_MOST_BYTES >> 20); stay++) {
        ExecutableRecord *large = sifted_executable(path, 1, 1);
        large->head.first_seen_us = stay;
        g_ptr_array_unref(SIFT(filter, large));
    }
    assert_in_range(filter_stay_count(filter), 1, FILTER_MOST_BYTES >> 20);
}

TEST(with_no_section_the_output_is_the_next_one)
{
    g_autoptr(Collector) collector = collector_open();
    g_autoptr(Filter) filter = sift_new("");
    assert_ptr_equal(filter_output(filter, collector_output(collector)).context, collector);
}

static gboolean refuse(G_GNUC_UNUSED void *context, G_GNUC_UNUSED RecordBatch *batch,
                       G_GNUC_UNUSED GError **error)
{
    return FALSE;
}

static void count_offered(void *count, RecordBatch *batch)
{
    *(guint *)count += batch->len;
}

TEST(a_failed_append_loses_no_gap_and_leaves_the_batch_whole)
{
    guint gaps = 0;
    g_autoptr(Filter) filter = sift_new(SKIP);
    RecordOutput output = filter_output(filter, (RecordOutput){refuse, count_offered, &gaps});
    g_autoptr(RecordBatch) batch = record_batch_new();
    g_ptr_array_add(batch, ended(1, "/a"));
    assert_false(output.append(output.context, batch, NULL));
    assert_false(output.append(output.context, batch, NULL));
    assert_int_equal(gaps, 1);
    assert_int_equal(batch->len, 1);
}

TEST(mistakes_name_the_section_and_the_cure)
{
    const char *const cases[][2] = {
        {"[filter.a]\npath = x\n", "[filter.a]: it has no action (add"},
        {SKIP "user = no-such-user\n", "conf:3: [filter.skip]: there is no user \"no-such-user\""},
        {SKIP "user = 9-5\n", "as 0-999"},
        {SKIP "user = 5-\n", "as 0-999"},
        {SKIP "user = ,\n", "names nobody"},
        {SKIP "package = a\nvariable = b\n", "make two sections"},
        {SKIP "package = a\narguments = b\n", "have no arguments"},
        {SKIP "path = (\n", "conf:3: "},
        {"[sampling.a]\nshorter_than = 1s\n", "[sampling.a]: it has no probability"},
        {"[sampling.a]\nprobability = 5\n", "0 to 1"},
        {"[sampling.a]\nprobability = 0,5\n", "0 to 1"},
        {"[sampling.a]\nprobability = nan\n", "0 to 1"},
        {"[sampling.a]\nprobability = %\n", "0 to 1"},
        {"[sampling.a]\nprobability = 1\n[sampling.b]\nprobability = 0\n",
         "[sampling.b]: [sampling.a] covers"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(sift_try(cases[i][0], &error));
        assert_error_contains(error, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_path_takes_every_record_of_its_executable_and_leaves_the_totals),
        cmocka_unit_test(repeats_count_once_and_each_run_of_the_agent_has_its_own_totals),
        cmocka_unit_test(another_filter_gives_the_same_gap_for_the_same_records_alone),
        cmocka_unit_test(all_conditions_must_hold_and_the_user_is_the_jobs_owner),
        cmocka_unit_test(an_executable_returns_with_its_packages_once_a_run_is_kept),
        cmocka_unit_test(runs_without_a_record_keep_their_executable),
        cmocka_unit_test(the_first_runs_environment_holds_and_the_stays_stands_in),
        cmocka_unit_test(changed_sections_hide_what_was_hidden_and_hold_for_what_was_kept),
        cmocka_unit_test(a_fork_that_was_shown_ends_when_it_becomes_a_skipped_program),
        cmocka_unit_test(packages_have_sections_of_their_own),
        cmocka_unit_test(variables_go_from_copies_of_both_kinds_of_environment),
        cmocka_unit_test(a_link_outside_a_job_goes_by_its_builder_and_leaves_no_gap),
        cmocka_unit_test(ended_stays_are_forgotten_whatever_the_thread),
        cmocka_unit_test(a_servers_stream_is_remembered_by_its_width_and_within_a_budget),
        cmocka_unit_test(with_no_section_the_output_is_the_next_one),
        cmocka_unit_test(a_failed_append_loses_no_gap_and_leaves_the_batch_whole),
        cmocka_unit_test(mistakes_name_the_section_and_the_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
