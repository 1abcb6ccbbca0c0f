/* One job's files, mounts, GPUs and energy, and how many files it keeps. */
#include "storage_story.h"
#include "store_fixture.h"

#include "base/error.h"
#include "store/keep_files.h"

TEST(files_are_summed_over_nodes_with_their_pattern)
{
    Actor actor = story_job(*state, 1, "alice", "node1");
    for (int i = 0; i < 2; i++, actor.node = "node2") {
        ((NodeTotalsRecord *)story_add(actor, RECORD_NODE_TOTALS, 0))->run = 1;
        story_work(actor, "/scratch", 0, 0, (Pace){0})->use.read_bytes = 1000;
        story_work(actor, "/tmp", 0, 0, (Pace){0})->use.metadata_calls = 9;
        FileRecord *input = story_file(actor, "/scratch", "/scratch/in", -10 - i, 0, 300);
        input->use.reads = 10;
        input->use.random_reads = 5L * i;
        input->size_bytes = 100 + 100 * i;
        FileRecord *copy = story_file(actor, "/tmp", "/tmp/copy", -10, 0, 100);
        copy->size_bytes = 100;
        copy->use.no_space = 1;
        copy->estimated = i;
        story_file(actor, "/scratch", "/scratch", -10, 0, 1000)->is_directory = TRUE;
    }
    assert_document(
        fixture_ask(*state, "files", "job=1"),
        "[{'path':'/scratch/in','mount':'/scratch','storage':'nfs','nodes':['node1','node2'],"
        "'read_bytes':600,'write_bytes':null,'size_bytes':200,'read_over_size':3,'mean_read_bytes':30,"
        "'random_read_share':0.25,'estimated':false},"
        "{'path':'/tmp/copy','read_over_size':1,'errors':2,'no_space':2,'estimated':true}]");
    assert_document(fixture_ask(*state, "files", "job=1 sort=errors limit=1"), "[{'path':'/tmp/copy'}]");
    assert_document(fixture_ask(*state, "files", "job=1 node=node1 mount=/scratch"), "[{'read_bytes':300}]");
    assert_document(fixture_ask(*state, "files", "job=1 by=directory"),
                    "[{'path':'/scratch','read_bytes':2000}]");
    assert_document(fixture_ask(*state, "files", "job=1 by=mount sort=metadata"),
                    "[{'path':'/tmp','shared':false,'metadata_calls':18},{'read_bytes':2000}]");
    assert_refused(*state, "files", "job=1 by=disk", ERROR_USAGE, "choose from file, directory, mount");
    assert_refused(*state, "files", "job=1 mount=/home", ERROR_NOT_FOUND, "choose from /scratch, /tmp");
    assert_refused(*state, "files", "job=1 failed=true by=mount", ERROR_USAGE, "leave out --by");
    ((Fixture *)*state)->viewer = (Viewer){.uid = FIXTURE_UID + 1};
    assert_refused(*state, "files", "job=1", ERROR_NOT_FOUND, "no job 1");
}

TEST(show_has_files_mounts_gpus_and_labelled_energy)
{
    Actor actor = story_job(*state, 1, "alice", "node1");
    story_work(actor, "/scratch", 0, 0, (Pace){0});
    story_file(actor, "/scratch", "/scratch/in", -10, 0, 300)->use.write_bytes = 0;
    for (gint64 run = 1; run <= 2; run++) {
        NodeTotalsRecord *totals = story_add(actor, RECORD_NODE_TOTALS, 0);
        *totals = (NodeTotalsRecord){totals->head,
                                     run,
                                     .uid = UNKNOWN,
                                     .read_bytes = 150,
                                     .node_energy_uj = 5000000,
                                     .energy_share_uj = 250000,
                                     .ended_us = UNKNOWN};
        GpuRecord *gpu = story_add(actor, RECORD_GPU, 0);
        *gpu = (GpuRecord){gpu->head,
                           run,
                           g_strdup("GPU-a"),
                           .allocated = TRUE,
                           .measured_us = 100,
                           .busy_us = 20 * run,
                           .peak_memory_bytes = 7 * run,
                           .energy_uj = UNKNOWN};
    }
    assert_document(
        fixture_ask(*state, "show", "job=1"),
        "{'files':[{'path':'/scratch/in','mount':'/scratch','read_bytes':300,'write_bytes':0}],"
        "'mounts':[{'path':'/scratch','storage':'nfs'}],'hosts':[{'used':{'read_bytes':300}}],"
        "'energy':{'whole_node_joules':10,'estimated_job_joules':0.5},"
        "'gpus':[{'uuid':'GPU-a','gpu_percent':30,'peak_memory_bytes':14,'energy_joules':null}]}");
}

enum {
    NODES = 60,
    FILES_OF_EACH_NODE = 70,
};

/* Each node reads the hot file last of all, and writes files of its own that are far heavier. */
static RecordBatch *make_wide_job(void)
{
    RecordBatch *records = record_batch_new();
    g_ptr_array_add(records, record_from_text("job_state job=1 time=0 state=running submitted=0 started=0"));
    for (int node = 0; node < NODES; node++) {
        g_autofree char *stay = g_strdup_printf("job=1 node=n%d first_seen=0", node);
        g_autofree char *head = g_strdup_printf("file %s run=1 mount=/s is_directory=0", stay);
        g_ptr_array_add(records, record_from_text("%s time=1 path=/s/hot number=900 read_bytes=5", head));
        for (int i = 0; i < FILES_OF_EACH_NODE; i++) {
            int bytes = 1000 + (node * 37 + i * 101) % 5000;
            g_ptr_array_add(records,
                            record_from_text("%s time=1 path=/s/%d.%d number=%d write_bytes=%d no_space=%d",
                                             head, node, i, i + 1, bytes, node == 7 && i == 60));
            if (i % 5 == 0)
                g_ptr_array_add(
                    records, record_from_text("%s time=2 path=/s/%d.%d number=%d write_bytes=%d no_space=%d",
                                              head, node, i, i + 1, 2 * bytes, node == 7 && i == 60));
            if (i % 3 == 0)
                g_ptr_array_add(records,
                                record_from_text("failed_call %s time=%d pid=%d call=%s path=/s/%d count=1",
                                                 stay, i + 1, i + 1, node + i ? "open" : "exec", i));
        }
    }
    return records;
}

static char *apply_and_check(const RecordBatch *records, guint32 seed)
{
    g_auto(StoreFixture) fixture = store_fixture_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    must_apply_disordered(fixture.store, records, random, 400);
    g_autoptr(Job) job = store_load_job(fixture.store, &store_administrator,
                                        &(JobSelector){NULL, "1", UNKNOWN}, JOB_PART_FILES, NULL);
    guint most = KEEP_FIRST_FILES + KEEP_FAILED_FILES + KEEP_HEAVIEST_FILES, hot = 0, full = 0;
    assert_in_range(job->files->len, KEEP_FIRST_FILES, most);
    if (on_sqlite())
        assert_in_range(store_file_query(fixture.directory, "SELECT count(*) FROM files"), 1,
                        2 * (most + KEEP_DIRECTORIES + NODES * KEEP_FILES_OF_EACH_STAY));
    assert_in_range(job->failed_calls->len, 1, KEEP_FAILED_CALLS);
    assert_int_equal(((FailedCallRecord *)job->failed_calls->pdata[0])->call, CALL_EXEC);
    assert_string_equal(((GapRecord *)job->gaps->pdata[0])->cause, "failed-calls-cut");
    assert_string_equal(((GapRecord *)job->gaps->pdata[1])->cause, "files-cut");
    GString *dump = g_string_new(NULL);
    for (guint i = 0; i < job->files->len; i++) {
        const FileRecord *file = job->files->pdata[i];
        hot += g_str_equal(file->path, "/s/hot");
        full += file->use.no_space > 0;
        g_string_append_printf(dump, "%s %s %" G_GINT64_FORMAT "\n", file->head.node, file->path,
                               file->use.write_bytes);
    }
    assert_int_equal(hot, NODES);
    assert_int_equal(full, 1);
    return g_string_free(dump, FALSE);
}

TEST(a_wide_job_keeps_the_same_files_in_any_order_and_its_hot_one)
{
    g_autoptr(RecordBatch) records = make_wide_job();
    g_autofree char *first = apply_and_check(records, 1);
    for (guint32 seed = 2; seed <= TURNS(3, 2); seed++) {
        g_autofree char *next = apply_and_check(records, seed);
        assert_string_equal(next, first);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(files_are_summed_over_nodes_with_their_pattern),
        FIXTURE_TEST(show_has_files_mounts_gpus_and_labelled_energy),
        cmocka_unit_test(a_wide_job_keeps_the_same_files_in_any_order_and_its_hot_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
