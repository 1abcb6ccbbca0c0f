#include "documents.h"
#include "unit.h"

#include <string.h>

#include "cli/render.h"

static const char job_text[] =
    "{'cluster':'test','id':'24','alias':'12_3','attempt':1,'attempts':2,'name':'relax','user':'alice',"
    "'account':'physics','partition':'batch','state':'failed','exit_code':3,'nodes':['node1','node2'],"
    "'submitted':'2020-01-05T10:00:00Z','started':'2020-01-05T10:00:02Z','ended':'2020-01-05T10:09:40Z',"
    "'command':['./relax.sh','a b'],'directory':'/home/alice','stdout_path':'/home/alice/out',"
    "'stderr_path':'/home/alice/out',"
    "'requested':{'nodes':2,'cpus':4,'memory_bytes':8589934592,'gpus':0,'seconds':3600},"
    "'used':{'seconds':578,'cpu_seconds':571.2,'peak_memory_bytes':734003200,'all_read_bytes':1048576,"
    "'all_write_bytes':null,'unattributed_cpu_seconds':20,'processes':503,'oom_kills':1},"
    "'hosts':[{'memory_limit_bytes':7516192768,'used':{'peak_memory_bytes':1}},"
    "{'memory_limit_bytes':1073741824,'used':{'peak_memory_bytes':734003200}}],"
    "'executables':[{'path':'/apps/gromacs/2024.1/bin/gmx','runs':2,'failures':1,'cpu_seconds':550.9,"
    "'peak_memory_bytes':700000000,'all_read_bytes':1048576,'all_write_bytes':0},"
    "{'path':'/usr/bin/true','runs':500,'failures':0,'cpu_seconds':0.3}],"
    "'gaps':[{'cause':'events-lost','detail':'the buffer was full','count':2,'node':'node1'},"
    "{'cause':'events-lost','count':3,'node':'node2'}]}";

static const char timeline_text[] =
    "{'nodes':['node1','node2'],'samples':116,'started':'2020-01-05T10:00:02.000Z',"
    "'ended':'2020-01-05T10:09:40.000Z','figures':{'cpu_cores':{'min':0,'mean':0.988,'max':2,'values':[2,2,0,"
    "0]},"
    "'memory_bytes':{'min':0,'mean':1024,'max':4096,'values':[0,2048,4096,null]},"
    "'cache_bytes':{'min':0,'mean':0,'max':0,'values':[0,0,0,0]}}}";

static const char processes_text[] =
    "[{'node':'node1','number':1,'pid':100,'step':'batch','arguments':['sh','job'],'outcome':'exited',"
    "'exit_code':3,'started':'2020-01-05T10:00:02.000Z','ended':'2020-01-05T10:09:40.000Z','cpu_seconds':0."
    "01},"
    "{'node':'node1','number':2,'parent_number':1,'pid':101,'step':'batch','executable':'/bin/gmx',"
    "'outcome':'killed','signal':9,'killed_by':{'kind':'out_of_memory'},'peak_memory_bytes':700000000,"
    "'started':'2020-01-05T10:00:03.000Z','ended':'2020-01-05T10:09:00.000Z'}]";

static char *draw_show(Terminal terminal, const json_t *job)
{
    g_autoptr(json_t) timeline = document_parse(timeline_text);
    g_autoptr(json_t) failed = document_parse(processes_text);
    g_autoptr(Page) page = page_new(terminal);
    render_show(page, job, timeline, failed);
    return g_strdup(page->text->str);
}

static char *draw_tree(const json_t *processes, gboolean unfolded)
{
    g_autoptr(Page) page = page_new((Terminal){.width = 100, .unicode = TRUE});
    render_process_trees(page, processes, unfolded);
    return g_strdup(page->text->str);
}

static json_t *add_process(json_t *processes, int parent, const char *executable, const char *argument)
{
    int number = (int)json_array_size(processes) + 1;
    json_t *process =
        json_pack("{ss si si si ss s[ss] ss si sf}", "node", "node1", "number", number, "pid", 99 + number,
                  "parent_number", parent, "executable", executable, "arguments", executable, argument,
                  "outcome", "exited", "exit_code", 0, "cpu_seconds", 0.001);
    json_array_append_new(processes, process);
    return process;
}

TEST(show_reads_as_a_report)
{
    g_autoptr(json_t) job = document_parse(job_text);
    g_autofree char *text = draw_show((Terminal){.width = 80, .unicode = TRUE}, job);
    assert_string_equal(text,
                        "Job 12_3 (relax): failed with exit code 3\n"
                        "  User       alice, account physics\n"
                        "  Where      node[1-2], partition batch, cluster test, id 24\n"
                        "  Started    2020-01-05 10:00:02, after waiting 2.0 s\n"
                        "  Ended      2020-01-05 10:09:40\n"
                        "  Attempt    1 (--attempt chooses from 0 to 1)\n"
                        "  Command    ./relax.sh 'a b'\n"
                        "  Directory  /home/alice\n"
                        "  Output     /home/alice/out\n"
                        "\n"
                        "Resources\n"
                        "                     USED  REQUESTED  SHARE  OVER TIME\n"
                        "  Time              9m38s      1h00m    16%\n"
                        "  CPU          0.99 cores    4 cores    25%  ▅▅▅▅▅▅▅▅▅▅▅▅▅▅▅▅▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁▁\n"
                        "  Memory/node     700 MiB    1.0 GiB    68%  ▁▁▁▁▁▁▁▁▅▅▅▅▅▅▅▅████████\n"
                        "  Read*           1.0 MiB\n"
                        "  * on any descriptor, pipes and sockets too\n"
                        "\n"
                        "Programs: 503 processes, 9m31s of CPU time\n"
                        "     CPU  RUNS  FAILED   MEMORY     READ  WRITTEN  PATH\n"
                        "   9m11s     2       1  668 MiB  1.0 MiB      0 B  /apps/gromacs/2024.1/bin/gmx\n"
                        "  300 ms   500                -        -        -  /usr/bin/true\n"
                        "  20.0 s of the CPU time belongs to no known program\n"
                        "\n"
                        "Failed processes\n"
                        "  ENDED     STEP   HOW                     COMMAND\n"
                        "  10:09:00  batch  SIGKILL, out of memory  /bin/gmx\n"
                        "  10:09:40  batch  exit 3                  sh job\n"
                        "  The kernel killed 1 process for lack of memory.\n"
                        "\n"
                        "Gaps in this record\n"
                        "  events-lost (5) on node[1-2]: the buffer was full\n");
}

TEST(a_pending_job_shows_only_what_is_known)
{
    g_autoptr(json_t) job = document_parse(
        "{'id':'7','uid':5,'state':'pending','reason':'Priority','submitted':'2020-01-05T10:00:00Z'}");
    g_autoptr(Page) page = page_new((Terminal){.width = 80});
    render_show(page, job, NULL, NULL);
    assert_string_equal(page->text->str, "Job 7: pending\n"
                                         "  User       uid 5\n"
                                         "  Submitted  2020-01-05 10:00:00\n"
                                         "  Reason     Priority\n");
}

TEST(a_short_job_is_not_misjudged_by_the_schedulers_whole_seconds)
{
    g_autoptr(json_t) job = document_parse(
        "{'requested':{'cpus':1},'used':{'seconds':0,'cpu_seconds':0.6},"
        "'hosts':[{'started':'2020-01-05T10:00:02.100Z','ended':'2020-01-05T10:00:02.900Z'}]}");
    g_autoptr(Page) page = page_new((Terminal){.width = 80});
    render_resources(page, job, NULL);
    assert_contains(page->text->str, " <1 s ");
    assert_contains(page->text->str, "0.75 cores     1 core    75%");
}

TEST(every_page_fits_every_width_and_holds_no_control_character)
{
    g_autoptr(json_t) job = document_parse(job_text);
    g_autoptr(json_t) jobs = json_pack("[O]", job);
    g_autoptr(json_t) timeline = document_parse(timeline_text);
    g_autoptr(json_t) processes = document_parse(processes_text);
    const char *hostile = "計算\033[2J\n\xc2\x9b and a very long tail that goes on and on and on and on";
    const char *fields[] = {"name", "user", "alias", "reason", "directory", "partition", "state"};
    for (gsize i = 0; i < G_N_ELEMENTS(fields); i++)
        json_put_text(job, fields[i], hostile);
    json_put_text(add_process(processes, 1, hostile, hostile), "step", hostile);

    for (int width = 20; width <= 130; width++) {
        g_autoptr(Page) page = page_new((Terminal){.width = width, .unicode = width % 2});
        render_show(page, job, timeline, processes);
        render_jobs(page, jobs);
        render_timeline(page, timeline);
        render_process_trees(page, processes, FALSE);
        assert_null(strpbrk(page->text->str, "\033\r"));
        assert_null(strstr(page->text->str, "\xc2\x9b"));
        assert_true(page->terminal.unicode || g_str_is_ascii(page->text->str));
        g_auto(GStrv) lines = g_strsplit(page->text->str, "\n", -1);
        for (char **line = lines; *line; line++)
            assert_in_range(page_width_of(*line), 0, width);
    }
}

TEST(jobs_are_a_table)
{
    g_autoptr(json_t) jobs = document_parse("[{'cluster':'test','id':'25','uid':7,'state':'pending'}]");
    json_array_append_new(jobs, document_parse(job_text));
    g_autoptr(Page) page = page_new((Terminal){.width = 100});
    render_jobs(page, jobs);
    assert_string_equal(
        page->text->str,
        "JOB   ATTEMPT  NAME   USER   STATE       SUBMITTED          TIME    CPU   MEMORY  NODES\n"
        "25             -      7      pending     -                     -      -        -  -\n"
        "12_3        1  relax  alice  failed (3)  2020-01-05 10:00  9m38s  9m31s  700 MiB  node[1-2]\n");
}

TEST(metrics_are_a_chart_for_each_figure)
{
    g_autoptr(json_t) timeline = document_parse(timeline_text);
    g_autoptr(Page) page = page_new((Terminal){.width = 74, .unicode = TRUE});
    render_timeline(page, timeline);
    assert_string_equal(page->text->str,
                        "116 samples in 9m38s from 2020-01-05 10:00:02, summed over node[1-2]\n"
                        "\n"
                        "            MIN     MEAN      MAX  OVER TIME\n"
                        "CPU cores  0.00     0.99     2.00  ██████████▁▁▁▁▁▁▁▁▁▁\n"
                        "Memory      0 B  1.0 KiB  4.0 KiB  ▁▁▁▁▁▅▅▅▅▅█████\n");
}

TEST(a_tree_folds_like_siblings_but_hides_no_failure)
{
    g_autoptr(json_t) processes = document_parse(processes_text);
    for (int i = 0; i < 250; i++) {
        g_autofree char *file = g_strdup_printf("file%d", i);
        add_process(processes, 1, "/bin/true", "-x");
        add_process(processes, 1, "/bin/cc", file);
        json_t *child = add_process(processes, (int)json_array_size(processes), "/bin/as", "-c");
        json_put_number(child, "exit_code", i == 100);
    }
    add_process(processes, 9999, "/bin/orphan", "-o");
    g_autofree char *folded = draw_tree(processes, FALSE);
    assert_string_equal(folded, "PID  STEP   START   TIME     CPU   MEMORY  END      COMMAND\n"
                                "100  batch   0 ms  9m38s   10 ms        -  exit 3   sh job\n"
                                "101  batch  1.0 s  8m57s       -  668 MiB  SIGKILL  ├ /bin/gmx\n"
                                "                                                    │   out of memory\n"
                                "     -          -      -  250 ms        -  ok       ├ 250 × /bin/true -x\n"
                                "     -          -      -  250 ms        -  ok       └ 250 × /bin/cc …\n"
                                "     -          -      -  249 ms        -  ok         ├ 249 × /bin/as -c\n"
                                "404  -          -      -  1.0 ms        -  exit 1     └ /bin/as -c\n"
                                "                                                    (parents not listed)\n"
                                "852  -          -      -  1.0 ms        -  ok       └ /bin/orphan -o\n");
    g_autofree char *unfolded = draw_tree(processes, TRUE);
    assert_contains(unfolded, "└ /bin/cc file249\n");
    assert_null(strstr(unfolded, "×"));
}

TEST(each_stay_has_its_own_tree_and_a_cycle_is_harmless)
{
    g_autoptr(json_t) processes = document_parse(
        "[{'node':'a','stay':0,'number':1,'parent_number':2,'executable':'x'},"
        "{'node':'a','stay':0,'number':2,'parent_number':1,'executable':'y','forked':true},"
        "{'node':'a','stay':1,'number':3,'parent_number':3,'executable':'z'},{'node':'b','stay':0}]");
    g_autofree char *text = draw_tree(processes, FALSE);
    assert_string_equal(text, "Node a\n"
                              "COMMAND\n"
                              "(parents not listed)\n"
                              "└ x\n"
                              "  └ (fork) y\n"
                              "\n"
                              "Node a, again\n"
                              "COMMAND\n"
                              "(parents not listed)\n"
                              "└ z\n"
                              "\n"
                              "Node b\n"
                              "COMMAND\n"
                              "(unknown)\n");
}

TEST(like_failures_share_a_line_that_names_all_their_nodes)
{
    g_autoptr(json_t) failed = json_array();
    const char *nodes[] = {"node1", "node1", "node2"};
    for (gsize i = 0; i < G_N_ELEMENTS(nodes); i++) {
        json_t *process = add_process(failed, 0, "/bin/mpi", "-n");
        json_put_text(process, "node", nodes[i]);
        json_put_number(process, "exit_code", 1);
    }
    g_autoptr(Page) page = page_new((Terminal){.width = 100});
    assert_int_equal(render_failures(page, failed, 1, 0), 0);
    assert_string_equal(page->text->str, "NODES      HOW     COMMAND\nnode[1-2]  exit 1  3 x /bin/mpi -n\n");
}

TEST(failures_name_their_killer_and_keep_the_latest)
{
    const char *cases[][2] = {
        {"{'kind':'kernel'}", "SIGSEGV, sent by the kernel"},
        {"{'kind':'self'}", "SIGSEGV, sent by itself"},
        {"{'kind':'scheduler'}", "SIGSEGV, sent by the scheduler"},
        {"{'kind':'outside','uid':0}", "SIGSEGV, sent from outside the job by uid 0"},
        {"{'kind':'job','pid':9,'executable':'/bin/timeout'}", "SIGSEGV, sent by timeout (pid 9)"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) failed = document_parse(processes_text);
        json_put_number(json_array_get(failed, 1), "signal", 11);
        json_put_text(json_array_get(failed, 1), "ended", "2020-01-05T11:00:00.000Z");
        json_object_set_new(json_array_get(failed, 1), "killed_by", document_parse(cases[i][0]));
        g_autoptr(Page) page = page_new((Terminal){.width = 100});
        assert_int_equal(render_failures(page, failed, 1, 0), 1);
        assert_contains(page->text->str, cases[i][1]);
    }
}

int main(void)
{
    g_setenv("TZ", "UTC", TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(show_reads_as_a_report),
        cmocka_unit_test(a_pending_job_shows_only_what_is_known),
        cmocka_unit_test(a_short_job_is_not_misjudged_by_the_schedulers_whole_seconds),
        cmocka_unit_test(every_page_fits_every_width_and_holds_no_control_character),
        cmocka_unit_test(jobs_are_a_table),
        cmocka_unit_test(metrics_are_a_chart_for_each_figure),
        cmocka_unit_test(a_tree_folds_like_siblings_but_hides_no_failure),
        cmocka_unit_test(each_stay_has_its_own_tree_and_a_cycle_is_harmless),
        cmocka_unit_test(like_failures_share_a_line_that_names_all_their_nodes),
        cmocka_unit_test(failures_name_their_killer_and_keep_the_latest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
