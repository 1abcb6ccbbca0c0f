/* What one job ran and how it was built, and who may know. */
#include "api_fixture.h"
#include "store_fixture.h"

#include "api/ondemand.h"
#include "base/error.h"

#define JOB "job_state job=7 uid=1 user=ann state=completed submitted=0 started=1 ended=100"
#define N1 "job=7 node=n1 first_seen=1 time=9"
#define N2 "job=7 node=n2 first_seen=1 time=9"
#define GMX "/apps/easybuild/software/GROMACS/2024.1-foss-2023b/bin/gmx"

TEST(show_unites_what_an_executable_used_on_all_nodes)
{
    Fixture *fixture = *state;
    APPLY(fixture->store, JOB, "executable " N1 " path=" GMX " runs=1 cpu=3",
          "executable " N2 " path=" GMX " runs=1 cpu=4", "executable " N1 " path=" GMX "_mpi runs=1 cpu=2",
          "executable " N1 " path=/x runs=5 cpu=8",
          "uses " N1 " path=" GMX " libraries=/l/b.so,/l/c.so modules=gromacs/2024.1 build_ids=aa",
          "uses " N2 " path=" GMX " libraries=/l/a.so,/l/b.so modules=fftw/3,gromacs/2024.1 build_ids=aa",
          "uses " N1 " path=/x scripts=/h/a.py environments=/h/venv containers=/h/a.sif",
          "package " N1 " executable=/x language=python name=numpy version=1.2 path=/a",
          "package " N2 " executable=/x language=python name=numpy version=1.2 path=/b",
          "package " N2 " executable=/x language=python name=mine path=/c");
    assert_document(
        fixture_ask(fixture, "show", "job=7"),
        "{'app': null, 'modules': ['fftw/3', 'gromacs/2024.1'],"
        " 'software': [{'software': 'GROMACS', 'version': '2024.1', 'runs': 3, 'cpu_seconds': 9}],"
        " 'packages': [{'language': 'python', 'name': 'mine', 'version': null},"
        "              {'language': 'python', 'name': 'numpy', 'version': '1.2'}],"
        " 'executables': [{'path': '/x', 'software': null, 'libraries': [], 'scripts': ['/h/a.py'],"
        "                  'environments': ['/h/venv'], 'containers': ['/h/a.sif'], 'packages': [{}, {}]},"
        "                 {'software': 'GROMACS', 'version': '2024.1', 'user_compiled': false, 'runs': 2,"
        "                  'libraries': ['/l/a.so', '/l/b.so', '/l/c.so'], 'build_ids': ['aa']},"
        "                 {'cpu_seconds': 2, 'modules': [], 'packages': []}]}");
}

TEST(a_list_that_many_jobs_have_is_kept_once)
{
    Fixture *fixture = *state;
    for (int job = 1; job <= 20; job++) {
        g_autofree char *text = g_strdup_printf(
            "uses job=%d node=n first_seen=1 time=2 path=/p%d libraries=/a.so,/b.so modules=m", job, job);
        APPLY(fixture->store, text);
    }
    if (on_sqlite())
        assert_int_equal(store_file_query(fixture->directory, "SELECT count(*) FROM lists"), 2);
}

static void add_links(Fixture *fixture)
{
    APPLY(fixture->store, JOB, "uses " N1 " path=/h/run build_ids=aa,bb",
          "link " N1 " uid=1 build_id=cc output=/h/made", "link " N1 " build_id=dd output=/h/nameless",
          "link " N1 " uid=0 build_id=ff output=/root/sudo",
          "link cluster=- time=-5 uid=1 build_id=aa watermark=w1 output=/h/run compiler=/usr/bin/gcc",
          "link cluster=- time=-9 uid=2 build_id=bb watermark=w2 output=/bob/secret",
          "link cluster=- time=-9 uid=1 build_id=ee output=/h/other");
}

TEST(a_job_has_the_links_that_it_made_or_ran_but_only_the_viewers_own)
{
    Fixture *fixture = *state;
    add_links(fixture);
    assert_document(fixture_ask(fixture, "software", "job=7"),
                    "{'links': [{'build_id': 'cc', 'job': '7'}, {'build_id': 'dd'}, {'build_id': 'ff'},"
                    " {'build_id': 'aa', 'job': null, 'compiler': '/usr/bin/gcc'}, {'build_id': 'bb'}]}");
    fixture->viewer = *USER(1);
    assert_document(fixture_ask(fixture, "software", "job=7"),
                    "{'links': [{'build_id': 'cc'}, {'build_id': 'dd'}, {'build_id': 'aa'}]}");
    fixture->viewer = *USER(2);
    assert_refused(fixture, "software", "job=7", ERROR_NOT_FOUND, "no job 7");
}

TEST(a_link_is_found_by_build_id_or_watermark_for_its_builder)
{
    Fixture *fixture = *state;
    add_links(fixture);
    assert_document(fixture_ask(fixture, "links", "build-id=bb watermark=w1"),
                    "[{'output': '/h/run'}, {'output': '/bob/secret'}]");
    assert_document(fixture_ask(fixture, "links", ""), "[]");
    fixture->viewer = *USER(2);
    assert_document(fixture_ask(fixture, "links", "watermark=w2"), "[{'uid': 2}]");
    assert_document(fixture_ask(fixture, "links", "build-id=aa watermark=w1"), "[]");
    assert_document(fixture_ask(fixture, "links", "build-id=dd"), "[]");
}

#define SAME_LINK " node=n1 uid=1 build_id=aa output=/h/m compiler=/cc"

TEST(each_job_keeps_its_link_and_the_wrappers_record_gives_way)
{
    Fixture *fixture = *state;
    const char *wrappers = "link cluster=- time=8" SAME_LINK;
    APPLY(fixture->store, JOB, "job_state job=8 uid=1 state=completed submitted=0 started=1 ended=100",
          wrappers, "link job=7 first_seen=1 time=9" SAME_LINK, "link job=8 first_seen=1 time=20" SAME_LINK);
    assert_document(fixture_ask(fixture, "software", "job=7"), "{'links': [{'job': '7'}]}");
    assert_document(fixture_ask(fixture, "software", "job=8"), "{'links': [{'job': '8'}]}");
    assert_document(fixture_ask(fixture, "report", "report=compilers"), "[{'links': 2}]");
    APPLY(fixture->store, wrappers);
    assert_document(fixture_ask(fixture, "links", "build-id=aa"), "[{'job': '8'}, {'job': '7'}]");
    APPLY(fixture->store, "link cluster=- time=30" SAME_LINK, "link job=7 first_seen=1 time=9" SAME_LINK);
    assert_document(fixture_ask(fixture, "links", "build-id=aa"),
                    "[{'job': null}, {'job': '8'}, {'job': '7'}]");
}

TEST(two_versions_of_a_package_at_one_path_are_both_kept)
{
    Fixture *fixture = *state;
    APPLY(fixture->store, JOB, "package " N1 " executable=/x language=python name=foo version=1.0 path=/a",
          "package " N1 " executable=/x language=python name=foo version=2.0 path=/a");
    assert_document(fixture_ask(fixture, "show", "job=7"),
                    "{'packages': [{'version': '1.0'}, {'version': '2.0'}]}");
}

#define DATA "/home/ann/ondemand/data/sys/"

TEST(an_ondemand_job_is_labelled_with_its_app)
{
    const char *const cases[][2] = {
        {"name=sys/dashboard/sys/jupyter", "jupyter"},
        {"name=ondemand/sys/dashboard/sys/bc_desktop/owens", "bc_desktop"},
        {"name=sys/dashboard/dev/mine", "mine"},
        {"name=sys/dashboard/usr/bob/shared", "shared"},
        {"directory=" DATA "dashboard/batch_connect/sys/rstudio/output/4690-c1", "rstudio"},
        {"directory=" DATA "dashboard/batch_connect/sys/bc_desktop/owens/output/4690-c1", "bc_desktop"},
        {"directory=" DATA "dashboard/batch_connect/owens/sys/matlab/output/4690-c1", "matlab"},
        {"directory=" DATA "dashboard/batch_connect/usr/bob/shared/output/4690-c1", "shared"},
        {"directory=/caf\xe9 stdout_path=/\xe9/batch_connect/dev/mine/output/1/output.log", "mine"},
        {"directory=" DATA "myjobs/projects/default/3", "myjobs"},
        {"name=sys/dashboard directory=/home/ann/batch_connect/sys/notes", NULL},
        {"name=my/own/sys/dashboard/sys/x", NULL},
        {"uid=1", NULL},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        auto_record JobStateRecord *job = record_from_text("job_state %s", cases[i][0]);
        g_autofree char *app = ondemand_app(job);
        if (g_strcmp0(app, cases[i][1]) != 0)
            fail_msg("%s gave %s", cases[i][0], app ? app : "none");
    }
}

static void add_scripts(Fixture *fixture)
{
    APPLY(fixture->store, JOB, "submission job=7 time=0 script=#!/bin/sh\r\nGmx\tmdrun\r\n\nrm%_\ngmx\xff",
          "job_state job=8 alias=8_1 uid=2 user=bob state=pending submitted=50",
          "job_state job=9 alias=8_2 submission_job=8 uid=2 user=bob state=pending submitted=50",
          "submission job=8 time=50 script=gmx", "submission job=99 time=90 script=gmx_ownerless");
}

TEST(search_gives_each_line_once_for_a_submission)
{
    Fixture *fixture = *state;
    add_scripts(fixture);
    assert_document(fixture_ask(fixture, "search", "text=gMX"),
                    "[{'id': '99'}, {'alias': '8_2', 'line_number': 1, 'line': 'gmx'},"
                    " {'id': '7', 'line_number': 2, 'line': 'Gmx\\tmdrun'},"
                    " {'id': '7', 'line_number': 5, 'line_base64': 'Z214/w=='}]");
    assert_document(fixture_ask(fixture, "search", "text=%_"), "[{'line_number': 4}]");
    assert_document(fixture_ask(fixture, "search", "text=g*x"), "[]");
    assert_document(fixture_ask(fixture, "search", "text=mdrun limit=1"), "[{'id': '7'}]");
    assert_document(fixture_ask(fixture, "search", "text=gmx user=bob"), "[{'user': 'bob'}]");
    assert_refused(fixture, "search", "text=", ERROR_USAGE, "nothing to search for");
    assert_refused(fixture, "search", "text=a\nb", ERROR_USAGE, "several lines");
    fixture->viewer = *USER(2);
    assert_document(fixture_ask(fixture, "search", "text=gmx"), "[{'user': 'bob'}]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(show_unites_what_an_executable_used_on_all_nodes),
        FIXTURE_TEST(a_list_that_many_jobs_have_is_kept_once),
        FIXTURE_TEST(a_job_has_the_links_that_it_made_or_ran_but_only_the_viewers_own),
        FIXTURE_TEST(a_link_is_found_by_build_id_or_watermark_for_its_builder),
        FIXTURE_TEST(each_job_keeps_its_link_and_the_wrappers_record_gives_way),
        FIXTURE_TEST(two_versions_of_a_package_at_one_path_are_both_kept),
        cmocka_unit_test(an_ondemand_job_is_labelled_with_its_app),
        FIXTURE_TEST(search_gives_each_line_once_for_a_submission),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
