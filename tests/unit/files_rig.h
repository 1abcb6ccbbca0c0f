/* A roster and its observers, with made-up mounts, one job, and a clock that tests move. */
#pragma once

#include <sys/sysmacros.h>

#include "base/clock.h"
#include "recorder/roster.h"

#define ROOT_DEVICE makedev(8, 1)
#define SCRATCH_DEVICE makedev(0, 50)
#define PROC_DEVICE makedev(0, 5)

typedef struct {
    Roster roster;
    Config *config;
    char *directory;
    CaptureSettings capture;
    Stay *stay;
    gint64 now_us;
    RecordBatch *sent;
} FilesRig;

extern FilesRig files_rig;

/* For cmocka. The source counts files. */
int files_rig_set_up(void **state);
int files_rig_tear_down(void **state);
#define FILES_TEST(name) cmocka_unit_test_setup_teardown(name, files_rig_set_up, files_rig_tear_down)

/* Stops the agent's run and begins another, in which the job goes on. */
void files_rig_restart(const char *config, gboolean counts_files);

/* Lets the time pass, then samples and reports. Returns how many records of that kind the report had. */
guint files_rig_report(gint64 seconds, RecordKind kind);
void files_rig_end(void);

/* An event on /scratch or on /, by its path. */
FileEvent files_rig_event(const char *path, FileUse use);
void files_rig_tell(FileEvent event);
#define USE(path, ...) files_rig_tell(files_rig_event(path, (FileUse){__VA_ARGS__}))

/* The latest, or NULL. */
const void *files_rig_last(RecordKind kind);
const FileRecord *files_rig_file(const char *path);
const MountRecord *files_rig_mount(const char *path);
gint64 files_rig_gap(const char *cause);
