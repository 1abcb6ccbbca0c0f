/* Records a command that this process starts and waits for, as a job with no cgroup. Without an exact capture
 * source, being its parent makes up for part of what sweeps miss. */
#pragma once

#include "recorder/recorder.h"

typedef struct {
    Recorder *recorder;
    Stay *stay;
    int pid;
    int io_file; /* opened early, since an ended process's is root's */
    gint64 earlier_cpu_us;
} Launch;

/* Before the fork. The recorder must have been made without schedulers. */
void launch_prepare(Launch *launch, Recorder *recorder, const char *cluster, const char *job);

/* After the exec. `program` and `environment` stand in where the command has ended too soon to be read. */
void launch_started(Launch *launch, int pid, const Program *program, GBytes *environment);

/* After a failed exec. Leaves no record. */
void launch_abandon(Launch *launch);

typedef struct {
    int wait_status;
    gint64 ended_us;        /* real time */
    gboolean out_of_memory; /* the kernel killed some process for want of memory */
} LaunchEnd;

/* Collects the command, which has ended, and sends the job's last report. */
LaunchEnd launch_finish(Launch *launch);
