/* Collects what the hooks have counted of the calls on files, and tells them how closely to count each job.
 * A job is named by the group that its FileGuide gives. */
#pragma once

#include "capture/file_event.h"

typedef struct FileCounter FileCounter;

/* Zeros count everything. */
typedef struct {
    gboolean
        sample_files; /* mounts stay exact, and the files of busy ones get shares by a sample of the calls */
    int slice_stride; /* 0, or a power of two: count during one slice of time in so many */
} CountingPlan;

typedef struct {
    gint64 calls;   /* that passed a hook */
    gint64 cost_ns; /* of the hooks, and of collecting from them */
    gint64 unnamed_calls;
    gint64 missed_calls;
    gint64 foreign_calls; /* 32-bit ones */
    gint64 queues;        /* for asynchronous I/O */
    gint64 mappings;      /* of data, apart from the C library's own */
} CountingTally;

/* Looks for new jobs and mounts. It comes before each round of file_counter_collect. Returns how many calls
 * have been missed since the last time, that may have been any job's. */
gint64 file_counter_survey(FileCounter *counter);

/* Gives the listener what is new of a job, multiplied by `scale`, and adds to the tally. A job of 0 stands
 * for the groups that are in none. */
void file_counter_collect(FileCounter *counter, GroupId job, double scale, CountingTally *tally);

/* Right after file_counter_collect. */
void file_counter_plan(FileCounter *counter, GroupId job, CountingPlan plan);

/* After a job's last file_counter_collect. */
void file_counter_release(FileCounter *counter, GroupId job);

/* Without the hooks, nothing on the node is counted, and no library or package is seen. Returns FALSE if it
 * cannot. */
gboolean file_counter_attach(FileCounter *counter, gboolean on);

/* The rest is for the source. */
struct FileHooks;
struct name_message;

FileCounter *file_counter_new(struct FileHooks *files, const FileListener *listener, const FileGuide *guide);
void file_counter_free(FileCounter *counter);
void file_counter_add_group(FileCounter *counter, GroupId group);
void file_counter_take_name(FileCounter *counter, const struct name_message *message);
