#include "package_tree.h"

#include <string.h>

TEST(r_uses_a_package_when_it_loads_its_namespace)
{
    g_autoptr(PackageTree) tree = package_tree_new("/usr/lib/R/bin/exec/R");
    package_tree_write(tree, "lib/data.table/DESCRIPTION", "Title: x\n  Version: 9\nVersion: 1.14-8\n");
    assert_opened(tree, "lib/data.table/Meta/package.rds", "");
    assert_opened(tree, "lib/00LOCK-data.table/00new/data.table/Meta/nsInfo.rds", "");
    assert_opened(tree, "lib/data.table/Meta/nsInfo.rds", "r data.table 1.14-8 lib/data.table");
    assert_opened(tree, "lib/data.table/Meta/nsInfo.rds", "");
    assert_opened(tree, "lib/bare/Meta/nsInfo.rds", "r bare ? lib/bare");
}

TEST(python_that_embeds_r_uses_both)
{
    g_autoptr(PackageTree) tree = package_tree_new("/usr/libexec/platform-python3.6");
    assert_opened(tree, "lib/early/Meta/nsInfo.rds", "");
    assert_mapped(tree, "lib/libR.so", "");
    assert_opened(tree, "lib/MASS/Meta/nsInfo.rds", "r MASS ? lib/MASS");
    assert_opened(tree, "site-packages/rpy2/__init__.py", "python rpy2 ? site-packages");
}

#define SIGNAL "share/octave/packages/signal-1.4.3"

TEST(octave_uses_a_package_when_it_reads_its_code)
{
    g_autoptr(PackageTree) tree = package_tree_new("/usr/bin/octave-cli-7.3.0");
    package_tree_write(tree, SIGNAL "/packinfo/DESCRIPTION", "name: Signal\nversion: 1.4.3\n");
    package_tree_write(tree, "octave/io-2.6.4/packinfo/DESCRIPTION", "Name: io\nVersion: 2.6.4\n");
    assert_opened(tree, SIGNAL "/packinfo/DESCRIPTION", "");
    assert_opened(tree, "octave-7.3.0/share/octave/7.3.0/m/general/flip.m", "");
    assert_opened(tree, "run-2/mine.m", "");
    assert_opened(tree, SIGNAL "/private/butter.m", "octave signal 1.4.3 " SIGNAL);
    assert_mapped(tree, "lib/x86_64-linux-gnu/octave/packages/signal-1.4.3/x86_64-pc-linux-gnu-api-v57/a.oct",
                  "octave signal 1.4.3 " SIGNAL);
    assert_opened(tree, "octave/io-2.6.4/PKG_ADD", "octave io 2.6.4 octave/io-2.6.4");
    assert_opened(tree, "octave/packages/a-b-1.0/f.m", "octave a-b 1.0 octave/packages/a-b-1.0");
}

#define ADD_ON "MATLAB Add-Ons/Toolboxes/GUI Layout"

TEST(matlab_names_a_toolbox_as_ver_does)
{
    g_autoptr(PackageTree) tree = package_tree_new("/apps/R2022b/bin/glnxa64/MATLAB");
    package_tree_write(tree, "toolbox/signal/signal/Contents.m",
                       "% Signal Processing Toolbox \r\n% Version 9.1 (R2022b) 13-May-2022\r\n");
    package_tree_write(tree, "toolbox/stats/Contents.m", "% Statistics Toolbox\n% Version 12.4 (R2022b)\n");
    package_tree_write(tree, "toolbox/matlab/Contents.m", "% MATLAB\n% Version 9.13 (R2022b)\n");
    package_tree_write(tree, "toolbox/notes/Contents.m", "% my notes\n% on things\n");
    assert_opened(tree, "toolbox/signal/signal/Contents.m", "");
    assert_opened(tree, "toolbox/matlab/elmat/flip.m", "");
    assert_opened(tree, "toolbox/notes/a.m", "");
    assert_opened(tree, "toolbox/signal/sigtools/a.p", "matlab Signal Processing Toolbox 9.1 toolbox/signal");
    assert_mapped(tree, "toolbox/stats/private/a.mexa64", "matlab Statistics Toolbox 12.4 toolbox/stats");
    assert_opened(tree, ADD_ON "/toolbox/layout/a.m", "matlab GUI Layout ? " ADD_ON);
}

/* The header of a cache names the source files, each behind its length. */
static void write_cache(PackageTree *tree, const char *name, const char *source)
{
    g_autoptr(GString) header = g_string_new_len("\373jli\r\n\032\n\0\0\0", 11);
    gint32 length = strlen(source);
    g_string_append(g_string_append_len(header, (const char *)&length, sizeof length), source);
    g_string_append_len(header, "\0\1\2", 3);
    g_free(scratch_write(tree->root, name, header->str, header->len));
}

#define CACHES "depot/compiled/v1.11/"

TEST(julia_uses_a_package_from_its_source_or_the_cache_that_it_takes)
{
    g_autoptr(PackageTree) tree = package_tree_new("/opt/julia/bin/julia");
    package_tree_write(tree, "depot/packages/CSV/aB3dE/Project.toml",
                       "name = \"CSV\"\nversion = \"0.10.4\"\n");
    package_tree_write(tree, "depot/packages/CSV/old00/Project.toml",
                       "name = \"CSV\"\nversion = \"0.9.0\"\n");
    package_tree_write(tree, "Mine.jl/JuliaProject.toml", "name = \"Mine\"\n[extra]\nversion = \"3\"\n");
    write_cache(tree, CACHES "CSV/old.ji", "@depot/packages/CSV/old00/src/CSV.jl");
    write_cache(tree, CACHES "CSV/new.ji", "@depot/packages/CSV/aB3dE/src/CSV.jl");
    write_cache(tree, CACHES "Far/a.ji", "@depot/packages/Far/12345/src/Far.jl");
    package_tree_write(tree, "depot/packages/CSV/aB3dE/src/CSV.jl", "");
    package_tree_write(tree, CACHES "CSV/old.so", "");
    package_tree_write(tree, CACHES "CSV/new.so", "");
    g_autofree char *mine = g_build_filename(tree->root, "Mine.jl/src/Mine.jl", NULL);
    write_cache(tree, CACHES "Mine/a.ji", mine);
    write_cache(tree, CACHES "Dates/a.ji", "/opt/julia/share/julia/stdlib/v1.11/Dates/src/Dates.jl");
    package_tree_write(tree, CACHES "Cut/a.ji", "/src/Cut.jl");
    package_tree_write(tree, CACHES "Empty/a.ji", "");

    assert_opened(tree, "depot/packages/CSV/old00/Project.toml", "");
    assert_opened(tree, CACHES "CSV/old.ji", "");
    assert_opened(tree, CACHES "CSV/new.ji", "");
    assert_mapped(tree, CACHES "CSV/new.so", "julia CSV 0.10.4 depot/packages/CSV/aB3dE");
    assert_opened(tree, "depot/packages/CSV/old00/src/CSV.jl", "julia CSV 0.9.0 depot/packages/CSV/old00");
    assert_opened(tree, CACHES "Mine/a.ji", "julia Mine ? Mine.jl");
    assert_opened(tree, CACHES "Dates/a.ji", "");
    assert_opened(tree, CACHES "Far/a.ji", "");
    assert_opened(tree, CACHES "Cut/a.ji", "");
    assert_opened(tree, CACHES "Empty/a.ji", "");
    assert_opened(tree, "loose/src/loose.jl", "");
}

TEST(the_endings_fit_the_kernels_table)
{
    assert_in_range(g_strv_length((char **)package_endings), 1, 16);
    for (const char *const *ending = package_endings; *ending; ending++)
        assert_in_range(strlen(*ending), 1, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(r_uses_a_package_when_it_loads_its_namespace),
        cmocka_unit_test(python_that_embeds_r_uses_both),
        cmocka_unit_test(octave_uses_a_package_when_it_reads_its_code),
        cmocka_unit_test(matlab_names_a_toolbox_as_ver_does),
        cmocka_unit_test(julia_uses_a_package_from_its_source_or_the_cache_that_it_takes),
        cmocka_unit_test(the_endings_fit_the_kernels_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
