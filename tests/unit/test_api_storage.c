/* The storage report, but for its verdict, and the running jobs. */
#include "storage_story.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/render.h"

static const json_t *ask_mount(Fixture *fixture, const char *parameters)
{
    return json_array_get(json_object_get(fixture_ask(fixture, "storage", parameters), "mounts"), 0);
}

TEST(jobs_and_users_are_ranked_by_what_they_did_in_the_span)
{
    story_work(story_job(*state, 1, "alice", "node1"), "/scratch", -2000, -1000, (Pace){GIB});
    story_work(story_job(*state, 2, "alice", "node1"), "/scratch", -100, 0, (Pace){30, 1, 1});
    Actor wide = story_job(*state, 3, "alice", "node1");
    story_work(wide, "/scratch", -100, 0, (Pace){20, 1, 1});
    wide.node = "node2";
    story_work(wide, "/scratch", -100, 0, (Pace){20, 1, 1, TRUE});
    story_work(story_job(*state, 4, "bob", "node2"), "/scratch", -100, 0, (Pace){50, 1, 2000});
    assert_document(
        ask_mount(*state, "limit=2"),
        "{'path':'/scratch','health':null,'verdict':null,'job_count':3,'read_bytes':12000,"
        "'jobs_by_bytes':[{'id':'4','estimated':false},{'id':'3','read_bytes':4000,'estimated':true}],"
        "'users_by_bytes':[{'user':'alice','job_count':2,'read_bytes':7000},{'user':'bob'}],"
        "'users_by_metadata':[{'user':'bob','metadata_calls':200000},{'user':'alice'}],"
        "'jobs_in_storms':[{'id':'4','storm_calls_per_second':2000}]}");
    assert_document(ask_mount(*state, "since=1h until=10m"), "{'jobs_by_bytes':[{'id':'1'}]}");
    assert_document(fixture_ask(*state, "storage", "mount=/none"), "{'mounts':[]}");
    assert_refused(*state, "storage", "since=2999-01-01", ERROR_USAGE, "still to come");
}

TEST(the_heaviest_are_found_among_more_jobs_than_are_held)
{
    for (int id = 1000; id < 2200; id++)
        story_work(story_job(*state, id, "alice", "node1"), "/scratch", -10, 0,
                   (Pace){id == 2190 ? 100 : 1, 1, id == 2180 ? 100 : 2});
    assert_document(ask_mount(*state, "limit=1"),
                    "{'job_count':1200,'jobs_by_bytes':[{'id':'2190'}],'jobs_by_metadata':[{'id':'2180'}],"
                    "'jobs_in_storms':[],'users_in_storms':[{'job_count':1200}]}");
}

TEST(a_file_is_hot_across_nodes_if_shared_and_on_one_node_if_local)
{
    for (int id = 1; id <= 5; id++) {
        Actor actor = story_job(*state, id, id == 5 ? "bob" : "alice", id <= 3 ? "node1" : "node2");
        story_work(actor, "/scratch", -10, 0, (Pace){1});
        story_work(actor, "/tmp", -10, 0, (Pace){1});
        story_file(actor, "/scratch", "/scratch/hot", -20, -10, 10 * MIB)->size_bytes = 10 * MIB;
        story_file(actor, "/scratch", "/scratch/small", -20, -10, KIB);
        story_file(actor, "/scratch", "/scratch/in turn", -55 * id, -55 * id + 5, 10 * MIB);
        story_file(actor, "/scratch", "/scratch/long ago", -2000, -1000, GIB);
        story_file(actor, "/tmp", "/tmp/hot", -20, -10, 10 * MIB)->estimated = TRUE;
    }
    assert_document(
        fixture_ask(*state, "storage", "limit=0"),
        "{'mounts':[{'hot_files':[{'path':'/scratch/hot','node':null,'jobs_at_once':5,"
        "'read_bytes':52428800,'users':['bob','alice'],'estimated':false}]},"
        "{'hot_files':[{'path':'/tmp/hot','node':'node1','jobs':['3','2','1'],'estimated':true}]}]}");
}

static char *dump_mounts(Fixture *fixture)
{
    return json_dumps(json_object_get(fixture_ask(fixture, "storage", "since=1h"), "mounts"), JSON_SORT_KEYS);
}

TEST(a_users_report_is_the_same_whatever_others_do)
{
    Fixture *fixture = *state;
    Actor own = story_job(fixture, 1, "alice", "node1");
    story_work(own, "/scratch", -100, 0, (Pace){MIB, 1, 1});
    story_file(own, "/scratch", "/scratch/hot", -100, 0, GIB);
    story_probes(fixture, "node1", "/scratch", HEALTH_SLOW, -600, -500);
    story_probes(fixture, "node2", "/scratch", HEALTH_SLOW, -600, -500);
    fixture->viewer = (Viewer){.uid = FIXTURE_UID};
    g_autofree char *alone = dump_mounts(fixture);
    for (int id = 2; id < 10; id++) {
        Actor other = story_job(fixture, id, "bob", "node2");
        story_work(other, "/scratch", -700, 0, (Pace){GIB, 1000, 5000, TRUE});
        story_work(other, "/home/bob", -100, 0, (Pace){1});
        story_file(other, "/scratch", "/scratch/hot", -100, 0, GIB);
    }
    story_probes(fixture, "node2", "/home/bob", HEALTH_OK, -100, -100);
    story_probes(fixture, "node1", "/home/everywhere", HEALTH_OK, -100, -100)->automounted = TRUE;
    story_probes(fixture, "node2", "/home/everywhere", HEALTH_OK, -100, -100)->automounted = TRUE;
    g_autofree char *among_others = dump_mounts(fixture);
    assert_string_equal(among_others, alone);
    assert_document(
        ask_mount(fixture, "since=1h"),
        "{'job_count':1,'verdict':null,'hot_files':[],'health':{'worst_state':'slow','node_count':2}}");
    assert_document(fixture_ask(fixture, "top", "limit=0"), "[{'id':'1'}]");
    fixture->viewer.administrator = TRUE;
    assert_document(ask_mount(fixture, "since=1h"), "{'job_count':9,'verdict':{'cause':'load'}}");
}

TEST(a_jobs_own_mount_is_private_where_all_others_are_automounted)
{
    Fixture *fixture = *state;
    story_probes(fixture, "node1", "/home", HEALTH_OK, -100, -100)->automounted = TRUE;
    story_probes(fixture, "node2", "/home", HEALTH_OK, -100, -100)->automounted = TRUE;
    story_probes(fixture, "node2", "/mnt/of-bob", HEALTH_OK, -100, -100);
    story_job(fixture, 1, "alice", "node1");
    fixture->viewer = (Viewer){.uid = FIXTURE_UID};
    assert_document(fixture_ask(fixture, "storage", ""), "{'mounts':[]}");
    story_probes(fixture, "node1", "/mnt/of-bob", HEALTH_OK, -100, -100);
    assert_document(fixture_ask(fixture, "storage", ""), "{'mounts':[{'path':'/mnt/of-bob'}]}");
}

TEST(health_counts_the_nodes_that_still_probe)
{
    story_probes(*state, "node1", "/scratch", HEALTH_OK, -1000, -100);
    story_probes(*state, "node2", "/scratch", HEALTH_SLOW, -200, -110);
    story_probes(*state, "node2", "/scratch", HEALTH_OK, -100, -100);
    story_probes(*state, "node3", "/scratch", HEALTH_HUNG, -20, -12);
    story_probes(*state, "gone", "/scratch", HEALTH_HUNG, -2000, -1000);
    assert_document(
        json_object_get(ask_mount(*state, "limit=1"), "health"),
        "{'state':'hung','node_count':3,'nodes_by_state':{'ok':2,'slow':0,'hung':1},'troubled_nodes':["
        "{'node':'node2','state':'ok','worst_state':'slow','troubled_seconds':100},{'node':'node3'}]}");
}

static void run_at(Actor actor, int now, gint64 cores, gint64 memory_bytes)
{
    for (int time = -20; time <= 0; time += 10) {
        gint64 *values = story_sample(actor, UNKNOWN, NULL, now + time)->values;
        values[METRIC_CPU_US] = time == -20 ? 0 : (1000 + time * cores) * SECOND_US;
        values[METRIC_ANONYMOUS_BYTES] = memory_bytes;
        values[METRIC_READ_BYTES] = 5;
    }
}

static void add_running_jobs(Fixture *fixture)
{
    Actor wide = story_job(fixture, 1, "alice", "node1");
    run_at(wide, 0, 2, 100);
    story_work(wide, "/scratch", -20, 0, (Pace){10, 1, 700, TRUE});
    wide.node = "node2";
    run_at(wide, 0, 3, 100);
    story_work(wide, "/scratch", -20, 0, (Pace){10});
    wide.node = "silent";
    run_at(wide, -1000, 50, 1000);
    Actor large = story_job(fixture, 2, "bob", "node1");
    run_at(large, 0, 1, 900);
    story_work(large, "/scratch", -20, 0, (Pace){5});
    story_work(large, "/tmp", -20, 0, (Pace){1000});
    Actor graphic = story_job(fixture, 3, "bob", "node1");
    run_at(graphic, 0, 0, 1);
    story_work(graphic, "/scratch", -200, -100, (Pace){GIB});
    story_sample(graphic, SOURCE_GPU, "GPU-a", 0)->values[METRIC_GPU_PERCENT] = 100;
    story_sample(graphic, SOURCE_GPU, "GPU-b", 0)->values[METRIC_GPU_PERCENT] = 50;
    story_job(fixture, 4, "bob", "node1");
}

TEST(top_ranks_running_jobs_by_their_latest_interval)
{
    add_running_jobs(*state);
    assert_document(
        fixture_ask(*state, "top", "limit=0"),
        "[{'id':'1','cpu_cores':5,'memory_bytes':200,'read_bytes_per_second':20,'estimated':true},"
        "{'id':'2','read_bytes_per_second':1005,'mounts':[{'path':'/tmp'},{'path':'/scratch'}]},"
        "{'id':'3','read_bytes_per_second':0,'mounts':[]},{'id':'4','cpu_cores':null,'sampled':null}]");
    assert_document(fixture_ask(*state, "top", "sort=memory limit=1"), "[{'id':'2'}]");
    assert_document(fixture_ask(*state, "top", "sort=gpu limit=1"), "[{'id':'3','busy_gpus':1.5}]");
    assert_document(fixture_ask(*state, "top", "sort=io limit=1"), "[{'id':'2'}]");
    assert_document(fixture_ask(*state, "top", "sort=metadata limit=1"),
                    "[{'metadata_calls_per_second':700}]");
    assert_document(fixture_ask(*state, "top", "mount=/scratch"), "[{'id':'1'},{'read_bytes_per_second':5}]");
    assert_document(fixture_ask(*state, "top", "user=alice node=node2"), "[{'cpu_cores':3}]");
    assert_refused(*state, "top", "sort=size", ERROR_USAGE, "choose from cpu, memory");
}

TEST(the_pages_fit_every_width_and_hold_no_control_character)
{
    const char *hostile = "/scratch/計算\033[2J\n\xff and a very long tail that goes on and on and on and on";
    add_running_jobs(*state);
    for (int id = 10; id < 13; id++) {
        Actor actor = story_job(*state, id, hostile, "node1");
        story_work(actor, "/scratch", -70, 0, (Pace){GIB, 10000, 2000});
        story_file(actor, "/scratch", hostile, -70, 0, GIB);
    }
    story_probes(*state, "node1", "/scratch", HEALTH_SLOW, -60, -50);
    const json_t *report = fixture_ask(*state, "storage", "limit=5"),
                 *jobs = fixture_ask(*state, "top", "limit=0");
    const json_t *files = fixture_ask(*state, "files", "job=10");
    for (int width = 20; width <= 130; width += 5) {
        g_autoptr(Page) page = page_new((Terminal){.width = width, .unicode = width % 2});
        render_storage(page, report);
        render_top(page, jobs, "io");
        render_files(page, files, &(FilesLayout){1, .pattern = width % 3 == 0});
        assert_null(strpbrk(page->text->str, "\033\r\xff"));
        g_auto(GStrv) lines = g_strsplit(page->text->str, "\n", -1);
        for (char **line = lines; *line; line++)
            assert_in_range(page_width_of(*line), 0, width);
        const char *parts[] = {"Verdict: load", "Hot files", "Metadata storm: 2000 calls/s", "~20 B/s",
                               ESTIMATE_LEGEND};
        for (gsize i = 0; width == 130 && i < G_N_ELEMENTS(parts); i++)
            assert_contains(page->text->str, parts[i]);
    }
}

static gboolean has_section(const json_t *report, const char *heading)
{
    g_autoptr(Page) page = page_new((Terminal){.width = 130});
    render_storage(page, report);
    return strstr(page->text->str, heading) != NULL;
}

TEST(a_mount_that_is_hardly_used_has_a_section_only_when_asked_for)
{
    Actor actor = story_job(*state, 10, "job", "node1");
    story_work(actor, "/scratch", -70, 0, (Pace){GIB, 10000, 2000});
    story_work(actor, "/quiet", -70, 0, (Pace){10, 1, 1});
    assert_true(has_section(fixture_ask(*state, "storage", "limit=5"), "\n/scratch\n"));
    assert_false(has_section(fixture_ask(*state, "storage", "limit=5"), "\n/quiet\n"));
    assert_true(has_section(fixture_ask(*state, "storage", "mount=/quiet"), "\n/quiet\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(jobs_and_users_are_ranked_by_what_they_did_in_the_span),
        FIXTURE_TEST(the_heaviest_are_found_among_more_jobs_than_are_held),
        FIXTURE_TEST(a_file_is_hot_across_nodes_if_shared_and_on_one_node_if_local),
        FIXTURE_TEST(a_users_report_is_the_same_whatever_others_do),
        FIXTURE_TEST(a_jobs_own_mount_is_private_where_all_others_are_automounted),
        FIXTURE_TEST(health_counts_the_nodes_that_still_probe),
        FIXTURE_TEST(top_ranks_running_jobs_by_their_latest_interval),
        FIXTURE_TEST(the_pages_fit_every_width_and_hold_no_control_character),
        FIXTURE_TEST(a_mount_that_is_hardly_used_has_a_section_only_when_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
