/* Counters that misbehave, and the files that the node's counters are in. */
#include "unit.h"

#include "base/clock.h"
#include "base/files.h"
#include "recorder/observers/traffic_series.h"
#include "recorder/roster.h"
#include "sample/rapl.h"
#include "sample/traffic_reader.h"

#define PUBLIC TEST_DATA "/../../../shared/public"
#define PORT "sys/class/infiniband/mlx5_0/ports/1/"

static char *root;

static int set_up(G_GNUC_UNUSED void **state)
{
    root = scratch_new();
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    scratch_clear(&root);
    return 0;
}

static void put(const char *name, const char *text)
{
    g_free(scratch_write(root, name, text, -1));
}

TEST(no_misbehaviour_gives_a_spike)
{
    static const struct {
        const char *what;
        guint64 range;
        const char *readings[4];
        gint64 amounts[3];
        int losses;
    } cases[] = {
        {"steady", 0, {"5\n", "7", " 7 ", "107"}, {2, 0, 100}, 0},
        {"reset", 0, {"900", "10", "30", "31"}, {0, 20, 1}, 1},
        {"dip", 0, {"900", "0", "0", "905"}, {0, 0, 5}, 1},
        {"text", 0, {"10", "N/A (no PMA)", "-3", "15"}, {UNKNOWN, UNKNOWN, 5}, 0},
        {"stuck", 0, {"4294967290", "4294967295", "3", "8"}, {UNKNOWN, 0, 5}, 2},
        {"leap", 0, {"1", "90000", "90001", "99999999999999999999999"}, {0, 1, UNKNOWN}, 1},
        {"above 2^63",
         0,
         {"18446744073709551000", "18446744073709551004", "", "1x"},
         {4, UNKNOWN, UNKNOWN},
         0},
        {"wrap", 100000, {"99990", "5", "6", "100001"}, {15, 1, UNKNOWN}, 1},
        {"reset with a range", 100000, {"50000", "5", "6", "6"}, {0, 1, 0}, 1},
        {"may have lapped", 1500, {"100", "200", "150", "160"}, {100, 0, 10}, 3},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        Counter counter = {0};
        int losses = 0;
        for (int j = 0; j < 4; j++) {
            Growth growth = counter_advance(&counter, &(CounterLimits){1000, cases[i].range},
                                            counter_parse(cases[i].readings[j]), (j + 1) * SECOND_US);
            if (growth.amount != (j ? cases[i].amounts[j - 1] : 0))
                fail_msg("%s: reading %d gave %" G_GINT64_FORMAT, cases[i].what, j, growth.amount);
            losses += growth.lost;
        }
        if (losses != cases[i].losses)
            fail_msg("%s: %d losses", cases[i].what, losses);
    }
}

static void put_zone(const char *zone, const char *name, const char *range, const char *energy)
{
    const char *const files[][2] = {{"name", name}, {"max_energy_range_uj", range}, {"energy_uj", energy}};
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename("sys/class/powercap", zone, files[i][0], NULL);
        if (files[i][1])
            put(path, files[i][1]);
    }
}

TEST(energy_is_packages_and_memory_each_with_its_own_range)
{
    static const char *const parts_or_copies[][2] = {
        {"intel-rapl:0:0", "core\n"}, {"intel-rapl-mmio:0", "package-0\n"}, {"intel-rapl:1", "psys\n"}};
    assert_null(rapl_open(root));
    for (gsize i = 0; i < G_N_ELEMENTS(parts_or_copies); i++)
        put_zone(parts_or_copies[i][0], parts_or_copies[i][1], "262143328850", "0");
    g_autoptr(Rapl) platform = rapl_open(root);
    put_zone("intel-rapl:a", "package-10\n", "262143328850", "262143328800");
    put_zone("intel-rapl:a:1", "dram\n", "65712999613", "65712999610");
    g_autoptr(Rapl) rapl = rapl_open(root);
    rapl_read(platform, SECOND_US);
    rapl_read(rapl, SECOND_US);

    for (gsize i = 0; i < G_N_ELEMENTS(parts_or_copies); i++)
        put_zone(parts_or_copies[i][0], NULL, NULL, "7000");
    put_zone("intel-rapl:a", NULL, NULL, "50");
    put_zone("intel-rapl:a:1", NULL, NULL, "busy");
    assert_int_equal(rapl_read(rapl, 2 * SECOND_US).amount, UNKNOWN);
    put_zone("intel-rapl:a:1", NULL, NULL, "4");
    assert_int_equal(rapl_read(rapl, 3 * SECOND_US).amount, 100 + 7);
    assert_int_equal(rapl_read(platform, 3 * SECOND_US).amount, 7000);
}

TEST(busy_time_leaves_out_idling_and_stolen_time)
{
    assert_int_equal(node_busy_us(root), UNKNOWN);
    put("proc/stat", "cpu  100 200 300 9000 9000 10 20 9000 50 0\ncpu0 1 2 3\n");
    assert_int_equal(node_busy_us(root), 6300 * MILLISECOND_US);
    put("proc/stat", "cpu  100 200\n");
    assert_int_equal(node_busy_us(root), UNKNOWN);
}

static void sample_energy(void *energy, Roster *roster, const char *energy_uj, int busy_ticks)
{
    g_autofree char *stat = g_strdup_printf("cpu  %d 0 0 5 5 0 0 0\n", busy_ticks);
    put("proc/stat", stat);
    put_zone("intel-rapl:0", NULL, NULL, energy_uj);
    gint64 now_us = clock_boot_us();
    energy_observer.tick(energy, now_us);
    for (guint i = 0; i < roster->stays->len; i++)
        energy_observer.sample(energy, roster->stays->pdata[i], NULL, now_us);
}

TEST(a_jobs_share_of_energy_follows_its_part_of_the_busy_time_in_each_interval)
{
    put_zone("intel-rapl:0", "package-0", "262143328850", "0");
    g_autofree char *path = scratch_write(root, "conf", "[counters]\nroot = .\n", -1);
    const ConfigKey *const tables[] = {energy_observer.keys, NULL};
    g_autoptr(Config) config = config_load(path, tables, NULL);
    g_autoptr(GPtrArray) stays = g_ptr_array_new_with_free_func((GDestroyNotify)stay_free);
    static Roster roster;
    roster.stays = stays;
    void *energy = energy_observer.open(&roster, config, NULL, NULL);
    for (int i = 0; i < 2; i++)
        g_ptr_array_add(stays, stay_new(&roster.host, "test", &(JobPlace){0}, clock_boot_us()));
    Stay *early = stays->pdata[0], *late = stays->pdata[1];

    sample_energy(energy, &roster, "0", 0);
    early->meter.total.cpu_us = 3 * SECOND_US;
    sample_energy(energy, &roster, "1000", 400);
    late->meter.total.cpu_us = 2 * SECOND_US;
    sample_energy(energy, &roster, "1100", 500);
    const gint64 shares[] = {750, 100};
    for (guint i = 0; i < G_N_ELEMENTS(shares); i++) {
        NodeTotalsRecord totals = {0};
        energy_observer.report(energy, stays->pdata[i], &totals, TRUE);
        assert_int_equal(totals.node_energy_uj, 1100);
        assert_int_equal(totals.energy_share_uj, shares[i]);
    }
    energy_observer.close(energy);
}

static GPtrArray *read_rows(const TrafficType *type, const char *from)
{
    GPtrArray *rows = traffic_rows_new();
    type->read(from, rows);
    return rows;
}

/* Its values in the order of the columns, with "?" for those that are unread. */
static void assert_row(const TrafficType *type, const GPtrArray *rows, const char *subject,
                       const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const TrafficRow *row = rows->pdata[i];
        for (int j = 0; g_str_equal(row->subject, subject) && type->columns[j].scale; j++) {
            if (row->values[j] == COUNTER_UNREAD)
                g_string_append(text, "? ");
            else
                g_string_append_printf(text, "%" G_GUINT64_FORMAT " ", row->values[j]);
        }
    }
    assert_string_equal(g_strchomp(text->str), expected);
}

TEST(infiniband_prefers_wide_counters_and_passes_over_ports_that_are_down)
{
    put(PORT "counters/port_rcv_data", "4294967295\n");
    put(PORT "counters_ext/port_rcv_data_64", "8000000000\n");
    put(PORT "counters/port_xmit_data", "12\n");
    put(PORT "counters/port_rcv_packets", "N/A (no PMA)\n");
    put("sys/class/infiniband/mlx5_0/ports/2/state", "1: DOWN\n");
    g_autoptr(GPtrArray) rows = read_rows(&infiniband_traffic, root);
    assert_int_equal(rows->len, 1);
    assert_row(&infiniband_traffic, rows, "mlx5_0/1", "8000000000 12 ? ? ?");
}

TEST(lustre_matches_whole_names_and_takes_an_absent_line_as_zero)
{
    put("proc/fs/lustre/llite/old-ffff01/stats", "snapshot_time 1.0 secs\nopen 4 samples [regs]\n");
    g_autoptr(GPtrArray) older = read_rows(&lustre_traffic, root);
    assert_row(&lustre_traffic, older, "old", "0 0 0 0 4 0");
    put("sys/kernel/debug/lustre/llite/my-fs-ffff02/stats",
        "snapshot_time 9.1 secs.nsecs\nstart_time 1.0 secs.nsecs\nread_bytes 3 samples [bytes] 1 9 20 400\n"
        "hybrid_read_bytes 5 samples [bytes] 1 9 77\nwrite_bytes 2 samples [bytes]\n"
        "read 3 samples [usecs] 1 2 5 9\ngetattr 6 samples [usecs] 1 2 5 9\nunlink 1 samples [usecs] 1 1 1 "
        "1\n");
    put("sys/kernel/debug/lustre/llite/empty-ffff03/stats", "");
    g_autoptr(GPtrArray) newer = read_rows(&lustre_traffic, root);
    assert_int_equal(newer->len, 2);
    assert_row(&lustre_traffic, newer, "my-fs", "20 ? 3 2 0 7");
    assert_row(&lustre_traffic, newer, "empty", "? ? ? ? ? ?");
}

static void add_nfs_mount(GString *text, const char *path, int age, int bytes)
{
    g_string_append_printf(text,
                           "device s:/e mounted on %s with fstype nfs4 statvers=1.1\n\tage:\t%d\n"
                           "\tevents:\t1 2 3 4 55 6\n\tbytes:\t%d 20 1 2 300 400 5 6\n\tper-op statistics\n"
                           "\t        READ: 7 7 1 9 9 1 1 30 0\n\t       WRITE: 8 8 0 9 9 1 1 40\n"
                           "\t     GETATTR: 9 9 0 9 9 1 1 5 0\n\t    SEQUENCE: 99 99 0 9 9 1 1 99 0\n"
                           "\t        OPEN: 2 2 0 9 9 1 1 0 0\n\n",
                           path, age, bytes);
}

TEST(nfs_counts_a_file_system_once_however_often_it_is_mounted)
{
    g_autoptr(GString) text = g_string_new("device nfsd mounted on /proc/fs/nfsd with fstype nfsd\n");
    add_nfs_mount(text, "/my\\040home", 500, 10);
    add_nfs_mount(text, "/again", 500, 10);
    put("proc/self/mountstats", text->str);
    put("proc/self/mountinfo",
        "30 1 0:51 / /my\\040home rw - nfs4 s:/e rw\n31 1 0:51 /a /again rw - nfs4 s:/e rw\n");
    g_autoptr(GPtrArray) rows = read_rows(&nfs_traffic, root);
    assert_int_equal(rows->len, 1);
    assert_row(&nfs_traffic, rows, "/my home", "11 22 300 400 7 8 57 9 75 1");
}

static GPtrArray *read_public(const TrafficType *type, const char *name, const char *place)
{
    g_autoptr(GBytes) content = file_read(AT_FDCWD, name, 1 << 20);
    assert_non_null(content);
    put(place, g_bytes_get_data(content, NULL));
    return read_rows(type, root);
}

TEST(files_from_real_machines_are_read)
{
    g_autoptr(GPtrArray) ports = read_rows(&infiniband_traffic, PUBLIC);
    g_autoptr(GPtrArray) lustre =
        read_public(&lustre_traffic, PUBLIC "/lustre-llite-stats-old.txt", "proc/fs/lustre/llite/fs-1/stats");
    g_autoptr(GPtrArray) nfs =
        read_public(&nfs_traffic, PUBLIC "/nfs-mountstats.txt", "proc/self/mountstats");
    g_autoptr(Rapl) rapl = rapl_open(PUBLIC);
    assert_row(&infiniband_traffic, ports, "mlx4_0/2", "4631917 3733440 0 0 ?");
    assert_row(&infiniband_traffic, ports, "i40iw0/1", "? ? ? ? ?");
    assert_row(&lustre_traffic, lustre, "fs", "4194304 93813797294080 1 89467810 136 406");
    assert_row(&nfs_traffic, nfs, "/mnt/nfs/test", "1207640230 0 1210214218 0 1298 0 1 0 79407 0");
    assert_int_equal(rapl_read(rapl, SECOND_US).amount, 0);
}

/* Takes a reading of that many mounts, and returns how many samples it led to. */
static guint sample_mounts(TrafficReader *reader, TrafficSeries *series, Stay *stay, int mounts, int bytes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int i = 0; i < mounts; i++) {
        g_autofree char *path = g_strdup_printf("/m%d", i);
        add_nfs_mount(text, path, i == 1 ? 0 : 100000, bytes);
    }
    put("proc/self/mountstats", text->str);
    gint64 time_us;
    assert_true(traffic_reader_ask(reader));
    g_autoptr(GPtrArray) rows = traffic_reader_take(reader, MINUTE_US, &time_us);
    traffic_series_add(series, rows, time_us);
    g_ptr_array_set_size(stay->outbox, 0);
    traffic_series_queue(series, stay);
    return stay->outbox->len;
}

static gint64 queued_bytes(const Stay *stay, guint index, const char *subject)
{
    const SampleRecord *sample = stay->outbox->pdata[index];
    assert_string_equal(sample->subject, subject);
    return sample->values[METRIC_READ_BYTES];
}

TEST(idle_mounts_cost_no_samples_and_busy_ones_are_bounded)
{
    Stay *stay = stay_new(&(Host){0}, "test", &(JobPlace){0}, clock_boot_us());
    TrafficReader *reader = traffic_reader_new(&nfs_traffic, root);
    TrafficSeries series;
    traffic_series_init(&series, &nfs_traffic);
    assert_false(traffic_reader_ask(reader));
    put("proc/fs/nfsfs/servers", "");

    assert_int_equal(sample_mounts(reader, &series, stay, 1, 100), 0);
    assert_int_equal(sample_mounts(reader, &series, stay, 1, 100), 0);
    /* Only /m1 is young enough to have counted from 0. */
    assert_int_equal(sample_mounts(reader, &series, stay, 500, 100), 2);
    assert_int_equal(queued_bytes(stay, 0, "/m1"), 0);
    assert_int_equal(queued_bytes(stay, 1, "/m1"), 101);
    assert_int_equal(sample_mounts(reader, &series, stay, 500, 100), 1);
    assert_int_equal(sample_mounts(reader, &series, stay, 500, 100), 0);
    assert_false(series.merged);

    assert_int_equal(sample_mounts(reader, &series, stay, 500, 110), 2 * (MOST_TRAFFIC_SERIES + 1));
    assert_int_equal(queued_bytes(stay, 0, "/m1"), 101);
    assert_int_equal(queued_bytes(stay, 1, "/m1"), 111);
    assert_int_equal(queued_bytes(stay, stay->outbox->len - 1, OTHER_SUBJECTS),
                     10 * (500 - MOST_TRAFFIC_SERIES));
    assert_true(series.merged);
    assert_int_equal(series.losses, 0);
    traffic_series_clear(&series);
    traffic_reader_free(reader);
    stay_free(stay);
}

#define ROOTED(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_misbehaviour_gives_a_spike),
        ROOTED(energy_is_packages_and_memory_each_with_its_own_range),
        ROOTED(busy_time_leaves_out_idling_and_stolen_time),
        ROOTED(a_jobs_share_of_energy_follows_its_part_of_the_busy_time_in_each_interval),
        ROOTED(infiniband_prefers_wide_counters_and_passes_over_ports_that_are_down),
        ROOTED(lustre_matches_whole_names_and_takes_an_absent_line_as_zero),
        ROOTED(nfs_counts_a_file_system_once_however_often_it_is_mounted),
        ROOTED(idle_mounts_cost_no_samples_and_busy_ones_are_bounded),
    };
    const struct CMUnitTest public_tests[] = {ROOTED(files_from_real_machines_are_read)};
    return cmocka_run_group_tests(tests, NULL, NULL) +
           (g_file_test(PUBLIC, G_FILE_TEST_IS_DIR) ? cmocka_run_group_tests(public_tests, NULL, NULL) : 0);
}
