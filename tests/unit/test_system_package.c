/* The package databases. test_identify.py compares with the real dpkg. */
#include "unit.h"

#include <string.h>
#include <sys/stat.h>

#include "software/system_package.h"
#include "software/system_package_sources.h"

#define RPM "/usr/bin/rpm"

static void put(const char *database, const char *name, const char *text)
{
    g_free(scratch_write(database, name, text, -1));
}

static char *make_dpkg_database(void)
{
    char *database = scratch_new();
    put(database, "status",
        "Package: sed\nArchitecture: amd64\nVersion: 4.9-1\n\n"
        "Package: sed-doc\nVersion: 1\n\n"
        "Package: purged\nArchitecture: all\n\n"
        "Package: libx\nArchitecture: amd64\nVersion: 1:2-3\nDescription: x\n Package: sed\n\n"
        "Package: libx\nArchitecture: i386\nVersion: 1:2-3+b1\n\n"
        "Package: tool\nVersion: 5\n\nPackage: wrap\nArchitecture: amd64\nVersion: 6\n");
    put(database, "diversions", "/usr/bin/tool\n/usr/bin/tool.real\nwrap\n/bin/mine\n/bin/mine.orig\n:\n");
    put(database, "info/sed.list", "/.\n/bin/sed\n");
    put(database, "info/purged.list", "/usr/bin/left\n");
    put(database, "info/libx:amd64.list", "/usr/lib/x86_64-linux-gnu/run\n");
    put(database, "info/libx:i386.list", "/usr/lib/i386-linux-gnu/run\n");
    put(database, "info/tool.list", "/usr/bin/tool\n/bin/mine\n/opt/usr/bin/sedx\n/opt/tool/run\n");
    put(database, "info/wrap:amd64.list", "/usr/bin/tool\n");
    return database;
}

static void expect_dpkg(const char *database, const char *path, const char *expected)
{
    g_autofree char *name = NULL, *version = NULL;
    gboolean found = dpkg_package_of(database, path, &name, &version);
    g_autofree char *answer = found ? g_strjoin(" ", name, version, NULL) : g_strdup("none");
    assert_string_equal(answer, expected);
}

TEST(dpkg_minds_merged_usr_architectures_and_diversions)
{
    auto_scratch char *database = make_dpkg_database();
    expect_dpkg(database, "/usr/bin/sed", "sed 4.9-1");
    expect_dpkg(database, "/usr/lib/x86_64-linux-gnu/run", "libx 1:2-3");
    expect_dpkg(database, "/usr/lib/i386-linux-gnu/run", "libx 1:2-3+b1");
    expect_dpkg(database, "/usr/bin/tool", "wrap 6");
    expect_dpkg(database, "/usr/bin/tool.real", "tool 5");
    expect_dpkg(database, "/usr/bin/mine", "none");
    expect_dpkg(database, "/usr/bin/mine.orig", "tool 5");
    expect_dpkg(database, "/usr/bin/left", "purged");
    expect_dpkg(database, "/opt/tool/run", "tool 5");
    expect_dpkg(database, "/usr/bin/se", "none");
    expect_dpkg(database, "/usr/bin/sedx", "none");
    expect_dpkg(database, "/.\n/bin/sed", "none");
}

TEST(dpkg_finds_a_line_wherever_a_read_ends)
{
    auto_scratch char *database = scratch_new();
    for (gsize size = 32768 - 60; size < 32768 + 4; size++) {
        g_autofree char *filler = g_strnfill(size, 'x');
        g_autofree char *list = g_strconcat(filler, "\n/usr/bin/a\n", NULL);
        g_autofree char *status = g_strconcat(filler, "\n\nPackage: a\nStatus: ok\nVersion: 1.234\n", NULL);
        put(database, "info/a.list", list);
        put(database, "status", status);
        expect_dpkg(database, "/usr/bin/a", "a 1.234");
    }
}

TEST(dpkg_finds_each_version_in_a_long_status_sorted_or_not)
{
    auto_scratch char *database = scratch_new();
    g_autoptr(GString) status = g_string_new(NULL);
    for (int i = 0; i < 400; i++)
        g_string_append_printf(status, "Package: p%03d\nVersion: %d\nDescription: %*s\n\n", i == 7 ? 999 : i,
                               i, i % 50 ? 500 : 9000, "x");
    put(database, "status", status->str);
    for (int i = 0; i < 400; i++) {
        g_autofree char *path = g_strdup_printf("/usr/bin/p%03d", i == 7 ? 999 : i);
        g_autofree char *list = g_strdup_printf("info/%s.list", path + strlen("/usr/bin/"));
        g_autofree char *line = g_strconcat(path, "\n", NULL);
        g_autofree char *expected = g_strdup_printf("%s %d", path + strlen("/usr/bin/"), i);
        put(database, list, line);
        expect_dpkg(database, path, expected);
    }
}

TEST(conda_names_only_the_package_that_lists_the_file)
{
    auto_scratch char *prefix = scratch_new();
    put(prefix, "conda-meta/gromacs-2024.2-nompi_0.json", "{\"files\": [\"bin.AVX2_256/gmx\"]}");
    put(prefix, "conda-meta/python-dateutil-2.9-0.json", "{\"files\": [\"lib/bin/python3.12\"]}");
    put(prefix, "conda-meta/python-3.12.3-h1_0.json", "{\"files\": [\"bin/python3.12\"]}");
    put(prefix, "conda-meta/r-base-4.3.3-1.json", "{\"files\": [\"lib/R/bin/exec/R\"]}");
    put(prefix, "conda-meta/pytool-1-0.json", "");
    put(prefix, "conda-meta/pytool.json", "\"bin/pytool\"");
    const char *const cases[][2] = {{"bin.AVX2_256/gmx", "gromacs 2024.2-nompi_0"},
                                    {"bin/python3.12", "python 3.12.3-h1_0"},
                                    {"lib/R/bin/exec/R", "r-base 4.3.3-1"},
                                    {"bin/pytool", ""}};
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = g_build_filename(prefix, cases[i][0], NULL), *name = NULL, *version = NULL;
        system_package_of(path, &name, &version);
        g_autofree char *answer = g_strjoin(" ", name, version, NULL);
        assert_string_equal(answer, cases[i][1]);
    }
}

TEST(dpkg_does_not_wait_on_a_fifo)
{
    auto_scratch char *database = make_dpkg_database();
    g_autofree char *fifo = g_build_filename(database, "info/run.list", NULL);
    assert_int_equal(mkfifo(fifo, 0600), 0);
    expect_dpkg(database, "/usr/lib/i386-linux-gnu/run", "libx 1:2-3+b1");
    assert_true(dpkg_is_used(database));
    put(database, "status", "");
    assert_false(dpkg_is_used(database));
}

static void install_rpm(const char *directory, const char *name, const char *epoch)
{
    static const char script[] =
        "rpmbuild --quiet -bb --define \"_topdir $PWD\" --define \"_tmppath $PWD\" spec && " RPM
        " --dbpath \"$PWD/db\" --install --justdb --nodeps RPMS/noarch/\"$0\"-*.rpm";
    g_autofree char *spec = g_strdup_printf("Name: %s\n%sVersion: 1.2\nRelease: 3.el8\nSummary: x\nLicense: "
                                            "MIT\nBuildArch: noarch\nAutoReqProv: no\n"
                                            "%%description\n%%install\nmkdir -p %%buildroot/opt\ntouch "
                                            "%%buildroot/opt/%%name\n%%files\n/opt/%%name\n",
                                            name, epoch);
    put(directory, "spec", spec);
    g_autofree char *home = g_strconcat("HOME=", directory, NULL), *errors = NULL;
    int status = -1;
    g_spawn_sync(directory, (char *[]){"/bin/sh", "-c", (char *)script, (char *)name, NULL},
                 (char *[]){"PATH=/usr/bin:/bin", home, NULL}, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL, NULL,
                 &errors, &status, NULL);
    if (status != 0)
        fail_msg("cannot install %s: %s", name, errors);
}

TEST(rpm_answers_from_a_real_database)
{
    if (!g_file_test("/usr/bin/rpmbuild", G_FILE_TEST_EXISTS) && g_strcmp0(g_getenv("CI"), "true") != 0)
        skip();
    auto_scratch char *directory = scratch_new();
    g_autofree char *database = g_build_filename(directory, "db", NULL);
    install_rpm(directory, "plain", "");
    install_rpm(directory, "aged", "Epoch: 2\n");

    g_autofree char *name = NULL, *version = NULL, *aged = NULL, *aged_version = NULL;
    assert_false(rpm_package_of(RPM, database, "/opt/none", &name, &version));
    assert_false(rpm_package_of("/no/rpm", database, "/opt/plain", &name, &version));
    assert_true(rpm_package_of(RPM, database, "/opt/plain", &name, &version));
    assert_string_equal(name, "plain");
    assert_string_equal(version, "1.2-3.el8");
    assert_true(rpm_package_of(RPM, database, "/opt/aged", &aged, &aged_version));
    assert_string_equal(aged_version, "2:1.2-3.el8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dpkg_minds_merged_usr_architectures_and_diversions),
        cmocka_unit_test(dpkg_finds_a_line_wherever_a_read_ends),
        cmocka_unit_test(dpkg_finds_each_version_in_a_long_status_sorted_or_not),
        cmocka_unit_test(conda_names_only_the_package_that_lists_the_file),
        cmocka_unit_test(dpkg_does_not_wait_on_a_fifo),
        cmocka_unit_test(rpm_answers_from_a_real_database),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
