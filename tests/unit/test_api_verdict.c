/* The storage report's verdict on staged cases. */
#include "storage_story.h"

#include "base/units.h"

static const Pace reading = {10 * MIB, 10}, storming = {.metadata_calls = 5000}, trickle = {KIB, 1, 1};

static void turn(Fixture *fixture, const char *node, MountHealth state, int from)
{
    story_probes(fixture, node, "/scratch", HEALTH_OK, -3000, from - 10);
    story_probes(fixture, node, "/scratch", state, from, MAX(from, -200) + 1);
}

static void turn_all(Fixture *fixture, MountHealth state, int from)
{
    turn(fixture, "node1", state, from);
    turn(fixture, "node2", state, from + 3);
    turn(fixture, "node3", state, from + 6);
}

static const json_t *ask_verdict(Fixture *fixture, const char *parameters)
{
    const json_t *mounts = json_object_get(fixture_ask(fixture, "storage", parameters), "mounts");
    return json_object_get(json_array_get(mounts, 0), "verdict");
}

static const json_t *verdict(Fixture *fixture)
{
    return ask_verdict(fixture, "mount=/scratch");
}

static const char *evidence(const json_t *judged, gsize index)
{
    return json_string_value(json_array_get(json_object_get(judged, "evidence"), index));
}

TEST(twenty_jobs_that_read_one_file_are_named_with_it)
{
    story_work(story_job(*state, 99, "bob", "node1"), "/scratch", -2000, 0, reading);
    for (int id = 100; id < 120; id++) {
        Actor actor = story_job(*state, id, "alice", id % 2 ? "node1" : "node2");
        story_work(actor, "/scratch", -70, 0, (Pace){10 * MIB, 10, .estimated = id == 100});
        story_file(actor, "/scratch", "/scratch/input", -70, 0, 700 * MIB);
        story_file(actor, "/scratch", "/scratch/settings", -70, -70, 100);
    }
    turn_all(*state, HEALTH_SLOW, -60);
    assert_document(
        verdict(*state),
        "{'cause':'load','load':'bytes','certain':true,'state':'slow','until':null,'job_count':20,"
        "'estimated':true,'nodes':['node1','node2','node3'],"
        "'summary':'load: reads and writes from 20 jobs of alice, mostly on /scratch/input',"
        "'during':{'bytes_per_second':220200960},'before':{'bytes_per_second':10485760}}");
}

TEST(a_storm_of_metadata_calls_is_named_with_its_directory)
{
    story_work(story_job(*state, 99, "alice", "node1"), "/scratch", -2000, 0, reading);
    Actor actor = story_job(*state, 100, "bob", "node2");
    story_work(actor, "/scratch", -70, 0, storming);
    story_file(actor, "/scratch", "/scratch/tree/one", -70, 0, 0)->use.metadata_calls = 10;
    FileRecord *directory = story_file(actor, "/scratch", "/scratch/tree", -70, 0, 0);
    directory->is_directory = TRUE;
    directory->use.metadata_calls = 350000;
    turn_all(*state, HEALTH_SLOW, -60);
    assert_document(verdict(*state),
                    "{'cause':'load','load':'metadata','jobs':[{'id':'100','user':'bob',"
                    "'metadata_path':'/scratch/tree','during':{'metadata_calls_per_second':5000}}]}");
}

TEST(load_is_named_before_a_whole_interval_of_trouble_is_sampled)
{
    story_work(story_job(*state, 100, "bob", "node1"), "/scratch", -15, -5, storming);
    turn(*state, "node1", HEALTH_SLOW, -3);
    assert_document(verdict(*state), "{'cause':'load','job_count':1}");
}

TEST(a_newcomer_that_crowds_out_the_others_is_named)
{
    story_work(story_job(*state, 99, "alice", "node1"), "/scratch", -2000, -70, (Pace){GIB, 1000});
    story_work(story_job(*state, 100, "bob", "node2"), "/scratch", -70, 0, (Pace){GIB, 1000});
    turn_all(*state, HEALTH_SLOW, -60);
    assert_document(verdict(*state), "{'cause':'load','jobs':[{'id':'100'}]}");
}

TEST(jobs_that_a_hang_stops_are_not_blamed_for_it)
{
    story_work(story_job(*state, 100, "alice", "node1"), "/scratch", -85, -55, (Pace){GIB, 10000});
    turn_all(*state, HEALTH_HUNG, -62);
    assert_document(verdict(*state), "{'cause':'storage','certain':true,'state':'hung','jobs':[]}");
}

TEST(work_before_a_hang_and_after_it_is_not_blamed_for_it)
{
    Actor actor = story_job(*state, 100, "alice", "node1");
    story_work(actor, "/scratch", -200, -160, reading);
    story_work(actor, "/scratch", -65, 0, (Pace){GIB, 10000});
    story_probes(*state, "node1", "/scratch", HEALTH_SLOW, -190, -160);
    story_probes(*state, "node1", "/scratch", HEALTH_HUNG, -155, -60);
    story_probes(*state, "node1", "/scratch", HEALTH_OK, -59, -59);
    assert_document(verdict(*state), "{'cause':'storage','state':'hung','during':{'bytes_per_second':0}}");
}

TEST(estimates_can_show_load_but_not_rule_it_out)
{
    story_work(story_job(*state, 100, "alice", "node1"), "/scratch", -70, 0, (Pace){KIB, .estimated = TRUE});
    turn_all(*state, HEALTH_SLOW, -60);
    assert_document(verdict(*state), "{'cause':'storage','certain':false,'estimated':true}");
    story_work(story_job(*state, 101, "bob", "node1"), "/scratch", -70, 0,
               (Pace){5 * MIB, .estimated = TRUE});
    assert_document(verdict(*state), "{'cause':'load','jobs':[{'id':'101','estimated':true}]}");
}

TEST(steady_or_light_load_leaves_the_storage_to_blame)
{
    story_work(story_job(*state, 100, "alice", "node1"), "/scratch", -70, 0, trickle);
    turn_all(*state, HEALTH_SLOW, -60);
    assert_document(verdict(*state), "{'cause':'storage','summary':'the storage itself'}");
    assert_contains(evidence(verdict(*state), 2), "too little");
    story_work(story_job(*state, 101, "bob", "node1"), "/scratch", -2000, 0, storming);
    assert_document(verdict(*state), "{'cause':'storage'}");
    assert_contains(evidence(verdict(*state), 2), "about as much load");
}

TEST(a_node_is_at_fault_once_the_others_can_have_probed)
{
    turn(*state, "node1", HEALTH_HUNG, -30);
    story_probes(*state, "node2", "/scratch", HEALTH_OK, -3000, -200);
    assert_document(verdict(*state), "{'cause':'unclear','certain':false,'nodes':['node1']}");
    story_work(story_job(*state, 100, "bob", "node2"), "/scratch", -40, 0, storming);
    story_probes(*state, "node2", "/scratch", HEALTH_OK, -3000, -5);
    assert_document(verdict(*state), "{'cause':'node','certain':true,'summary':'a fault on node1'}");
}

TEST(long_silence_of_the_others_counts_as_health)
{
    turn(*state, "node1", HEALTH_SLOW, -100);
    story_probes(*state, "node2", "/scratch", HEALTH_OK, -3000, -200);
    assert_document(verdict(*state), "{'cause':'node'}");
    story_work(story_job(*state, 100, "bob", "node1"), "/scratch", -110, 0, storming);
    assert_document(verdict(*state), "{'cause':'load','nodes':['node1'],'jobs':[{'id':'100'}]}");
}

TEST(one_node_alone_cannot_be_sure)
{
    turn(*state, "node1", HEALTH_HUNG, -100);
    story_probes(*state, "node2", "/scratch", HEALTH_OK, -3000, -1000);
    story_probes(*state, "stopped", "/scratch", HEALTH_OK, -3000, -200);
    story_probes(*state, "stopped", "/scratch", HEALTH_OK, -190, -190)->state = UNKNOWN;
    assert_document(verdict(*state),
                    "{'cause':'storage','certain':false,'summary':'probably the storage itself'}");
    assert_contains(evidence(verdict(*state), 1), "No other node probes it");
}

TEST(an_error_is_never_put_down_to_load)
{
    story_work(story_job(*state, 100, "bob", "node1"), "/scratch", -70, 0, storming);
    story_probes(*state, "node1", "/scratch", HEALTH_FAILING, -60, -50)->error =
        g_strdup("Stale file handle");
    story_probes(*state, "node2", "/scratch", HEALTH_FAILING, -60, -50);
    assert_document(verdict(*state), "{'cause':'storage','state':'failing'}");
    assert_contains(evidence(verdict(*state), 0), "Stale file handle");
}

TEST(a_past_outage_outranks_a_later_blip_and_leaves_with_the_span)
{
    const char *nodes[] = {"node1", "node2", "node3"};
    for (gsize i = 0; i < G_N_ELEMENTS(nodes); i++) {
        story_probes(*state, nodes[i], "/scratch", HEALTH_HUNG, -1000, -800);
        story_probes(*state, nodes[i], "/scratch", HEALTH_OK, -799, -30);
    }
    assert_document(verdict(*state), "null");
    story_probes(*state, "node1", "/scratch", HEALTH_SLOW, -5, -4);
    const json_t *outage = ask_verdict(*state, "since=1h");
    assert_document(outage, "{'cause':'storage','state':'hung'}");
    assert_true(json_is_string(json_object_get(outage, "until")));
}

TEST(trouble_from_long_ago_has_nothing_to_compare_with)
{
    story_work(story_job(*state, 100, "bob", "node1"), "/scratch", -6000, 0, storming);
    story_probes(*state, "node1", "/scratch", HEALTH_SLOW, -3500, -10);
    assert_document(verdict(*state), "{'cause':'load','certain':false,'before':{'bytes_per_second':null}}");
    assert_document(ask_verdict(*state, "since=2h"), "{'cause':'storage'}");
}

TEST(load_through_another_path_of_the_file_system_counts)
{
    MountRecord *bound = story_work(story_job(*state, 100, "bob", "node1"), "/home", -70, 0, storming);
    g_free(bound->device);
    bound->device = g_strdup("/scratch");
    turn_all(*state, HEALTH_SLOW, -60);
    assert_document(fixture_ask(*state, "storage", "mount=/home/"),
                    "{'mounts':[{'path':'/scratch','other_paths':['/home'],'verdict':{'cause':'load'}}]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(twenty_jobs_that_read_one_file_are_named_with_it),
        FIXTURE_TEST(a_storm_of_metadata_calls_is_named_with_its_directory),
        FIXTURE_TEST(load_is_named_before_a_whole_interval_of_trouble_is_sampled),
        FIXTURE_TEST(a_newcomer_that_crowds_out_the_others_is_named),
        FIXTURE_TEST(jobs_that_a_hang_stops_are_not_blamed_for_it),
        FIXTURE_TEST(work_before_a_hang_and_after_it_is_not_blamed_for_it),
        FIXTURE_TEST(estimates_can_show_load_but_not_rule_it_out),
        FIXTURE_TEST(steady_or_light_load_leaves_the_storage_to_blame),
        FIXTURE_TEST(a_node_is_at_fault_once_the_others_can_have_probed),
        FIXTURE_TEST(long_silence_of_the_others_counts_as_health),
        FIXTURE_TEST(one_node_alone_cannot_be_sure),
        FIXTURE_TEST(an_error_is_never_put_down_to_load),
        FIXTURE_TEST(a_past_outage_outranks_a_later_blip_and_leaves_with_the_span),
        FIXTURE_TEST(trouble_from_long_ago_has_nothing_to_compare_with),
        FIXTURE_TEST(load_through_another_path_of_the_file_system_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
