/* Something that adds figures of its own to the stays on this node. A new one is a file and a line in
 * observer.c. All calls come from the recorder's thread, and must not wait for a file system or a device. */
#pragma once

#include "recorder/process.h"

typedef struct Roster Roster;

/* Any function but `open` and `close` may be NULL. */
typedef struct {
    const ConfigKey *keys; /* may be NULL */

    /* Before the capture is opened, whose settings it may add to. Returns NULL, with no error, where it has
     * nothing to do. */
    void *(*open)(Roster *roster, const Config *config, CaptureSettings *capture, GError **error);

    /* After each batch of events, which may have begun stays. It must cost next to nothing. */
    void (*look)(void *self);

    /* Every second while jobs run, and ahead of any sample. */
    void (*tick)(void *self, gint64 now_us);

    /* Queues its own series, and may fill in the job's sample. It is the last one if the stay has ended. */
    void (*sample)(void *self, Stay *stay, SampleRecord *job_sample, gint64 time_us);

    /* Queues what has changed, and may fill in the node's totals. */
    void (*report)(void *self, Stay *stay, NodeTotalsRecord *totals, gboolean final);

    /* An EVENT_ENVIRONMENT or EVENT_ERROR_FILE. */
    void (*described)(void *self, const Process *process, const ProcessEvent *event);

    /* The process's run is about to end. */
    void (*run_ended)(void *self, const Process *process, const RunEnd *end);

    /* Its last report by this run of the agent comes next, and the tracker still knows its groups. */
    void (*leaving)(void *self, Stay *stay);

    /* The stay is about to be freed. It may be one that this observer has never heard of. */
    void (*forget)(void *self, Stay *stay);

    void (*close)(void *self);
} ObserverType;

extern const ObserverType energy_observer;
extern const ObserverType files_observer;
extern const ObserverType budget_observer;
extern const ObserverType gpu_observer;
extern const ObserverType health_observer;
extern const ObserverType network_observer;

/* NULL-terminated. */
extern const ObserverType *const observer_types[];

/* Fills in the host's `observers`. The rest call each of those in turn. */
gboolean observers_open(Roster *roster, const Config *config, CaptureSettings *capture, GError **error);
void observers_look(const Host *host);
void observers_tick(const Host *host, gint64 now_us);
void observers_sample(Stay *stay, SampleRecord *job_sample, gint64 time_us);
void observers_report(Stay *stay, NodeTotalsRecord *totals, gboolean final);
void observers_described(const Process *process, const ProcessEvent *event);
void observers_run_ended(const Process *process, const RunEnd *end);
void observers_leaving(Stay *stay);
void observers_forget(Stay *stay);
void observers_close(Host *host);
