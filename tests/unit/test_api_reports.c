/* Reports and filters on a few jobs whose figures can be worked out by hand. Time 0 is 08:00 UTC on Friday,
 * 2027-01-15. */
#include "api_fixture.h"
#include "store_fixture.h"

#include "api/namers.h"
#include "base/error.h"

#define RULES                                                                                                \
    "[rule.site]\npath = ^/s/(?<software>[^/]+)/(?<version>[^/]+)/\n"                                        \
    "[rule.own]\npath = ^/h/(?<software>\\w+)$\nuser_compiled = yes\n"                                       \
    "[rule.noise]\npath = ^/bin/sleep$\nignore = yes\n"

#define ONE "job=1 node=n first_seen=0 time=3600"
#define TWO "job=2 node=n first_seen=259200 time=262800"
#define THREE "job=3 node=n first_seen=1728000 time=1735200"

/* Ann's first job ended on the Friday, and bob's on Monday. Her second has run for two hours of 4 February.
 */
static Fixture *set_scene(void **state)
{
    Fixture *fixture = *state;
    fixture_configure(fixture, RULES);
    APPLY(fixture->store,
          "job_state job=1 uid=1 user=ann account=a partition=p cpus=8 state=completed submitted=0 started=0 "
          "ended=3600",
          "executable " ONE " path=/s/gmx/1/a cpu=3600", "executable " ONE " path=/s/gmx/1/b cpu=7200",
          "executable " ONE " path=/s/py/3/py cpu=3600", "executable " ONE " path=/bin/sleep cpu=0",
          "uses " ONE " path=/s/gmx/1/a libraries=/m/fftw/lib/libfftw3.so.3.6,/l/libc.so.6 modules=gmx/1",
          "uses " ONE " path=/s/gmx/1/b libraries=/l/libc.so.6 modules=gmx/1",
          "uses " ONE " path=/bin/sleep libraries=/l/libnap.so modules=idle/1",
          "package " ONE " executable=/s/py/3/py language=python name=numpy version=1.2 path=/a",
          "package " ONE " executable=/s/py/3/py language=python name=numpy version=1.2 path=/b",
          "job_state job=2 uid=2 user=bob account=b partition=p cpus=1 state=failed submitted=259200 "
          "started=259200 ended=262800",
          "executable " TWO " path=/s/gmx/2/a cpu=1800",
          "job_state job=3 uid=1 user=ann account=a partition=q cpus=4 state=running submitted=1728000 "
          "started=1728000",
          "executable " THREE " path=/h/mine cpu=900",
          "uses " THREE " path=/h/mine build_ids=aa modules=gcc/12",
          "link time=100 uid=1 user=ann build_id=aa output=/h/mine compiler=/s/gcc/12/cc",
          "link time=200 uid=5 user=eve build_id=bb output=/h/x compiler=/s/gcc/12/cc",
          "link time=300 uid=5 user=eve build_id=cc output=/h/y");
    return fixture;
}

#define assert_report(parameters, expected)                                                                  \
    assert_document(fixture_ask(fixture, "report", "report=" parameters), expected)

TEST(a_job_counts_once_for_its_software_and_shares_its_cores_by_cpu_time)
{
    Fixture *fixture = set_scene(state);
    assert_report("software",
                  "[{'software': 'gmx', 'jobs': 2, 'users': 2, 'cpu_hours': 3.5, 'core_hours': 7.0,"
                  "  'last_used': '2027-01-18T09:00:00Z'},"
                  " {'software': 'py', 'jobs': 1, 'users': 1, 'cpu_hours': 1.0, 'core_hours': 2.0},"
                  " {'software': 'mine', 'jobs': 1, 'cpu_hours': 0.25, 'core_hours': 8.0}]");
    assert_report("versions", "[{'version': '1', 'jobs': 1, 'user_compiled': false}, {'version': '3'},"
                              " {'version': '2'}, {'version': null, 'user_compiled': true}]");
    assert_report("user-compiled", "[{'software': 'mine', 'path': '/h/mine'}]");
}

TEST(cpu_time_without_a_program_keeps_its_share_of_the_cores)
{
    Fixture *fixture = set_scene(state);
    APPLY(fixture->store, "node_totals " TWO " cpu=900");
    assert_report("software user=bob", "[{'core_hours': 1.0}]");
    APPLY(fixture->store, "node_totals " TWO " cpu=3600", "node_totals " THREE " cpu=3600");
    assert_report("software user=bob", "[{'cpu_hours': 0.5, 'core_hours': 0.5}]");
    assert_report("software partition=q", "[{'cpu_hours': 0.25, 'core_hours': 2.0}]");
}

TEST(lists_get_the_time_of_the_programs_that_had_them)
{
    Fixture *fixture = set_scene(state);
    assert_report("libraries", "[{'library': '/l/libc.so.6', 'jobs': 1, 'cpu_hours': 3.0},"
                               " {'library': '/m/fftw/lib/libfftw3.so.3.6', 'cpu_hours': 1.0}]");
    assert_report("modules", "[{'module': 'gmx/1', 'jobs': 1, 'core_hours': 6.0}, {'module': 'gcc/12'},"
                             " {'module': 'idle/1', 'cpu_hours': 0.0}]");
    assert_report("packages",
                  "[{'language': 'python', 'name': 'numpy', 'version': '1.2', 'cpu_hours': 1.0}]");
    assert_report("compilers", "[{'compiler': '/s/gcc/12/cc', 'software': 'gcc', 'version': '12', 'links': 2,"
                               "  'jobs': 1, 'users': 2, 'cpu_hours': 0.25},"
                               " {'compiler': null, 'links': 1, 'jobs': 0, 'cpu_hours': null}]");
    assert_report("compilers since=2027-02-01", "[{'links': 0, 'jobs': 1, 'users': 1}]");
}

TEST(rows_are_grouped_and_narrowed)
{
    Fixture *fixture = set_scene(state);
    assert_report("software by=day limit=1",
                  "[{'period': '2027-01-15'}, {'period': '2027-01-18'}, {'period': '2027-02-04'}]");
    assert_report("software by=week limit=1",
                  "[{'period': '2027-01-11'}, {'period': '2027-01-18'}, {'period': '2027-02-01'}]");
    assert_report("software by=Month limit=1", "[{'period': '2027-01', 'jobs': 2}, {'period': '2027-02'}]");
    assert_report("software by=size limit=1", "[{'size': '1'}, {'size': '2-4'}, {'size': '5-16'}]");
    assert_report("software by=partition,user,account,cluster limit=1",
                  "[{'cluster': 'test', 'account': 'a', 'user': 'ann', 'uid': 1, 'partition': 'p'},"
                  " {'user': 'ann', 'partition': 'q'}, {'account': 'b', 'user': 'bob'}]");
    assert_report("software user=bob", "[{'cpu_hours': 0.5}]");
    assert_report("software user=1 partition=q", "[{'software': 'mine'}]");
    assert_report("software account=b cluster=other", "[]");
    assert_report("software since=2027-01-15T09:00:00Z until=2027-01-15T09:00:01Z", "[{'jobs': 1}, {}]");
    assert_report("software since=2027-01-15T09:00:01Z until=2027-01-18T09:00:00Z", "[]");
}

TEST(new_rules_relabel_past_jobs_even_by_their_owner)
{
    Fixture *fixture = set_scene(state);
    APPLY(fixture->store, "executable " TWO " path=/s/gmx/1/a cpu=0");
    fixture_configure(fixture, "[rule.all]\npath = /a$\nsoftware = {job.user}\n"
                               "[rule.rest]\npath = .\nignore = yes\n");
    assert_report("software", "[{'software': 'ann', 'jobs': 1}, {'software': 'bob', 'jobs': 1}]");
}

TEST(a_module_is_used_if_it_was_loaded_or_something_in_its_tree_was)
{
    Fixture *fixture = set_scene(state);
    assert_refused(fixture, "report", "report=unused-modules", ERROR_FAILED, "lmod_reverse_map");
    g_free(scratch_write(fixture->directory, "map.json",
                         "{\"reverseMapT\": {\"/m/fftw/lib\": {\"pkg\": \"fftw/3\"},"
                         " \"/s/py/3\": {\"pkg\": \"py/3\"}, \"/m/idle/bin\": {\"pkg\": \"idle/1\"},"
                         " \"/m/gcc/bin\": {\"pkg\": \"gcc/12\"}, \"/m/old/bin\": {\"pkg\": \"old/1\"}}}",
                         -1));
    fixture_configure(fixture, RULES "[software]\nlmod_reverse_map = map.json\n");
    assert_report("unused-modules", "[{'module': 'old/1'}]");
    assert_report("unused-modules until=2027-02-01", "[{'module': 'gcc/12'}, {'module': 'old/1'}]");
    assert_document(fixture_ask(fixture, "jobs", "module=py"), "[{'id': '1'}]");
}

TEST(jobs_are_found_by_what_they_used)
{
    Fixture *fixture = set_scene(state);
    const char *const cases[][2] = {
        {"software=GMX", "[{'id': '2'}, {'id': '1'}]"},
        {"software=gmx/1 limit=1", "[{'id': '1'}]"},
        {"software=g?x/2*", "[{'id': '2'}]"},
        {"software=gm", "[]"},
        {"software=mine", "[{'id': '3'}]"},
        {"module=gcc", "[{'id': '3'}]"},
        {"module=gmx/2", "[]"},
        {"library=/m/fftw/*", "[{'id': '1'}]"},
        {"library=libfftw3.so.3", "[{'id': '1'}]"},
        {"library=libfftw3", "[{'id': '1'}]"},
        {"library=fftw3", "[{'id': '1'}]"},
        {"library=libfftw3.so.4", "[]"},
        {"library=fftw", "[]"},
        {"library=nap", "[{'id': '1'}]"},
        {"package=NumPy/1.*", "[{'id': '1'}]"},
        {"package=numpy/1", "[]"},
        {"package=numpy==1.2", "[{'id': '1'}]"},
        {"package=numpy=1.*", "[{'id': '1'}]"},
        {"package=numpy@1.2", "[{'id': '1'}]"},
        {"package=numpy==1.3", "[]"},
        {"package=numpy software=gmx", "[{'id': '1'}]"},
        {"package=numpy software=mine", "[]"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_document(fixture_ask(fixture, "jobs", cases[i][0]), cases[i][1]);
    assert_refused(fixture, "jobs", "package=numpy>=1.0", ERROR_USAGE, "no range");
}

TEST(wildcards_take_characters_and_any_bytes)
{
    assert_true(wildcard_matches("caf?", "CAF\xc3\xa9"));
    assert_true(wildcard_matches("*\xe9*x**", "a\xe9xbx"));
    assert_true(wildcard_matches("[a]\\", "[a]\\"));
    assert_false(wildcard_matches("a?", "a"));
    assert_false(wildcard_matches("*b", "abc"));
    assert_false(wildcard_matches("*", NULL));
}

TEST(a_wrong_report_is_refused_with_the_choices)
{
    Fixture *fixture = *state;
    assert_refused(fixture, "report", "", ERROR_USAGE, "software, versions");
    assert_refused(fixture, "report", "report=sw", ERROR_USAGE, "unused-modules");
    assert_refused(fixture, "report", "report=software by=year", ERROR_USAGE, "day, week, month");
    assert_refused(fixture, "report", "report=software by=day,week", ERROR_USAGE, "two periods");
    assert_refused(fixture, "report", "report=unused-modules by=user", ERROR_USAGE, "leave out --by");
    assert_refused(fixture, "report", "report=software since=1d until=2d", ERROR_USAGE, "swap them");
}

TEST(a_damaged_roll_up_or_list_is_an_error)
{
    Fixture *fixture = set_scene(state);
    store_file_query(fixture->directory, "UPDATE lists SET data = x'00'");
    assert_refused(fixture, "report", "report=libraries", ERROR_FAILED, "damaged");
    assert_refused(fixture, "show", "job=1", ERROR_FAILED, "damaged");
    store_file_query(fixture->directory, "UPDATE rollups SET shares = x'ff'");
    assert_refused(fixture, "report", "report=software", ERROR_FAILED, "a roll-up cannot be read");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_job_counts_once_for_its_software_and_shares_its_cores_by_cpu_time),
        FIXTURE_TEST(cpu_time_without_a_program_keeps_its_share_of_the_cores),
        FIXTURE_TEST(lists_get_the_time_of_the_programs_that_had_them),
        FIXTURE_TEST(rows_are_grouped_and_narrowed),
        FIXTURE_TEST(new_rules_relabel_past_jobs_even_by_their_owner),
        FIXTURE_TEST(a_module_is_used_if_it_was_loaded_or_something_in_its_tree_was),
        FIXTURE_TEST(jobs_are_found_by_what_they_used),
        cmocka_unit_test(wildcards_take_characters_and_any_bytes),
        FIXTURE_TEST(a_wrong_report_is_refused_with_the_choices),
        SQLITE_TEST(FIXTURE_TEST(a_damaged_roll_up_or_list_is_an_error)),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
