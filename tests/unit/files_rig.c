#include "files_rig.h"

#include "program/settings.h"
#include "recorder/report.h"
#include "unit.h"

FilesRig files_rig;

static const char mountinfo[] = "1 0 8:1 / / rw - ext4 /dev/sda1 rw\n"
                                "2 1 0:50 / /scratch rw - nfs4 server:/scratch rw\n"
                                "3 1 0:5 / /proc rw - proc proc rw\n";

/* Without the series of whatever devices this machine has. */
static void keep(G_GNUC_UNUSED void *context, RecordBatch *batch)
{
    for (guint i = 0; i < batch->len; i++) {
        const SampleRecord *sample = batch->pdata[i];
        if (sample->head.kind != RECORD_SAMPLE || sample->source <= SOURCE_MOUNT)
            g_ptr_array_add(files_rig.sent, record_ref(sample));
    }
}

static FileCounter *no_counter(G_GNUC_UNUSED void *source)
{
    return NULL;
}

static void open_roster(const char *config, gboolean counts_files)
{
    static const CaptureType exact = {"made-up", TRUE, .counter = no_counter};
    Roster *roster = &files_rig.roster;
    g_autofree char *config_path = scratch_write(files_rig.directory, "conf", config, -1);
    g_autofree char *mounts_path = scratch_write(files_rig.directory, "mountinfo", mountinfo, -1);
    files_rig.config = settings_load(config_path, NULL);
    host_init(&roster->host, (RecordOutput){.offer = keep}, "node1");
    roster_init(roster, NULL, NULL);
    roster->host.capture = (Capture){&exact, .counts_files = counts_files, .sees_all = TRUE};
    roster->host.interval_us = 10 * SECOND_US;
    roster->host.mounts = mount_table_new(files_rig.config, mounts_path, NULL);
    files_rig.capture = (CaptureSettings){.listener = roster_listener(roster)};
    assert_true(observers_open(roster, files_rig.config, &files_rig.capture, NULL));
    files_rig.now_us = MAX(files_rig.now_us, clock_boot_us());
    files_rig.stay = roster_add_stay(roster, "test", &(JobPlace){.job = "7", .uid = 7}, files_rig.now_us);
    tracker_add_group(&roster->tracker, 1, files_rig.stay,
                      stay_step(files_rig.stay, NULL, NULL, files_rig.now_us));
}

static void close_roster(void)
{
    roster_clear(&files_rig.roster);
    config_free(files_rig.config);
}

int files_rig_set_up(G_GNUC_UNUSED void **state)
{
    files_rig = (FilesRig){.directory = scratch_new(), .sent = record_batch_new()};
    open_roster("", TRUE);
    return 0;
}

int files_rig_tear_down(G_GNUC_UNUSED void **state)
{
    close_roster();
    g_ptr_array_unref(files_rig.sent);
    scratch_clear(&files_rig.directory);
    return 0;
}

void files_rig_restart(const char *config, gboolean counts_files)
{
    close_roster();
    open_roster(config, counts_files);
}

guint files_rig_report(gint64 seconds, RecordKind kind)
{
    guint count = 0, before = files_rig.sent->len;
    files_rig.now_us += seconds * SECOND_US;
    report_queue_samples(files_rig.stay, files_rig.now_us);
    roster_report(&files_rig.roster, files_rig.stay);
    for (guint i = before; i < files_rig.sent->len; i++)
        count += ((const Record *)files_rig.sent->pdata[i])->kind == kind;
    return count;
}

void files_rig_end(void)
{
    files_rig.stay->ended_us = files_rig.now_us += SECOND_US;
    roster_close_stay(&files_rig.roster, files_rig.stay);
}

FileEvent files_rig_event(const char *path, FileUse use)
{
    dev_t device = g_str_has_prefix(path, "/scratch") ? SCRATCH_DEVICE : ROOT_DEVICE;
    return (FileEvent){1, files_rig.now_us, device, NULL, path, FALSE, use, UNKNOWN, UNKNOWN};
}

void files_rig_tell(FileEvent event)
{
    files_rig.capture.files.file(files_rig.capture.files.context, &event);
}

/* `offset` is that of the text to match, unless `text` is NULL. */
static const void *find_last(RecordKind kind, gsize offset, const char *text)
{
    for (guint i = files_rig.sent->len; i-- > 0;) {
        const Record *record = files_rig.sent->pdata[i];
        if (record->kind == kind && (!text || g_str_equal(G_STRUCT_MEMBER(char *, record, offset), text)))
            return record;
    }
    return NULL;
}

const void *files_rig_last(RecordKind kind)
{
    return find_last(kind, 0, NULL);
}

const FileRecord *files_rig_file(const char *path)
{
    return find_last(RECORD_FILE, offsetof(FileRecord, path), path);
}

const MountRecord *files_rig_mount(const char *path)
{
    return find_last(RECORD_MOUNT, offsetof(MountRecord, path), path);
}

gint64 files_rig_gap(const char *cause)
{
    const GapRecord *gap = find_last(RECORD_GAP, offsetof(GapRecord, cause), cause);
    return gap ? gap->count : 0;
}
