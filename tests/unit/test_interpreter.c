#include "unit.h"

#include "base/list.h"
#include "software/packages.h"

/* Each case is a command line, and the script or NULL. */
static void assert_scripts(const char *const cases[][2], gsize count)
{
    for (gsize i = 0; i < count; i++) {
        g_auto(GStrv) words = NULL;
        assert_true(g_shell_parse_argv(cases[i][0], NULL, &words, NULL));
        g_autofree char *executable = g_strconcat("/usr/bin/", words[0], NULL);
        g_autoptr(GBytes) arguments = list_from_strv((const char *const *)words);
        g_autofree char *script = interpreter_script(executable, arguments);
        if (g_strcmp0(script, cases[i][1]) != 0)
            fail_msg("%s: got %s", cases[i][0], script ? script : "no script");
    }
}

TEST(the_script_is_found_behind_options)
{
    const char *const cases[][2] = {
        {"python3.11 -u -W ignore -Xdev a.py -c b", "a.py"},
        {"python3.13t -uX importtime -- -a.py", "-a.py"},
        {"platform-python3.6 a.py", "a.py"},
        {"bash -euo pipefail +x --rcfile r job.sh", "job.sh"},
        {"dash - job.sh", "job.sh"},
        {"tcsh -f job.csh", "job.csh"},
        {"perl5.36.0 -w -Mstrict -MFile::Temp -I lib a.pl", "a.pl"},
        {"ruby3.1 -r set -Ilib a.rb", "a.rb"},
        {"lua5.3 -l mod -e x=1 a.lua", "a.lua"},
        {"tclsh8.6 -encoding utf-8 a.tcl", "a.tcl"},
        {"node --require x --max-old-space-size=9 a.js", "a.js"},
        {"julia --project -t 4 -O3 --threads=2 --sysimage s.so a.jl", "a.jl"},
        {"octave-cli-7.3.0 -qf --path lib a.m", "a.m"},
        {"Rscript --vanilla a.R -e", "a.R"},
        {"R --no-echo --no-restore --file=my~+~a.R --args x", "my a.R"},
        {"R -f a.R", "a.R"},
        {"MATLAB -nodisplay -batch solve", "solve.m"},
        {"MATLAB -r \"try, run('/x/a.m'); end\"", "/x/a.m"},
        {"java -Xmx4g -cp lib @options -jar a.jar b", "a.jar"},
        {"java A.java", "A.java"},
    };
    assert_scripts(cases, G_N_ELEMENTS(cases));
}

TEST(code_modules_and_standard_input_are_no_scripts)
{
    const char *const cases[][2] = {
        {"python3"},
        {"python3 -uc pass a.py"},
        {"python3 -m pip a.py"},
        {"python3 -mpip a.py"},
        {"python3 - a.py"},
        {"python3 -W"},
        {"python3 ''"},
        {"bash -lc true a.sh"},
        {"sh -s a"},
        {"perl -ne print a.txt"},
        {"ruby -e 1 a"},
        {"node --eval=1 a"},
        {"julia -e 1 a"},
        {"octave --eval 1 a"},
        {"Rscript -e 1"},
        {"R --args --file=x"},
        {"R -f"},
        {"R CMD INSTALL x"},
        {"MATLAB -batch 'x = 1'"},
        {"MATLAB -r quit"},
        {"java -cp lib Main -jar x"},
        {"cat a.py"},
        {"sha256sum a.sh"},
        {"python3-config a"},
        {"7z a"},
    };
    assert_scripts(cases, G_N_ELEMENTS(cases));
    assert_null(interpreter_script("/usr/bin/python3", NULL));
}

TEST(the_value_of_a_secret_option_is_no_script)
{
    const char *const cases[][2] = {
        {"bash --token sesame12345"},          {"node --no-warnings --api-key sesame12345 a.js"},
        {"Rscript --db-password sesame12345"}, {"bash --token=sesame12345 a.sh", "a.sh"},
        {"bash --norc token.sh", "token.sh"},  {"R --token sesame12345 -f a.R", "a.R"},
    };
    assert_scripts(cases, G_N_ELEMENTS(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_script_is_found_behind_options),
        cmocka_unit_test(code_modules_and_standard_input_are_no_scripts),
        cmocka_unit_test(the_value_of_a_secret_option_is_no_script),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
