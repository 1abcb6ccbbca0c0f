/* Sources of process events. A Capture belongs to one thread, and calls its listener only from within
 * capture_drain and capture_sweep. */
#pragma once

#include "base/config.h"
#include "capture/bpf/file_counter.h"
#include "capture/file_event.h"

/* `source`, `software` and `drop_directory` in [capture]. */
extern const ConfigKey capture_keys[];

typedef struct {
    const CgroupAnchor *anchors;          /* ends with a zeroed entry; must outlive the capture */
    const LauncherRule *const *launchers; /* NULL-terminated, or NULL for none; likewise */
    gboolean launched;                    /* also follow this process's descendants */
    const char *const *endings; /* of the names that give an EVENT_OPEN; NULL for no events about files */
    const char *const
        *keepers; /* root's calls on files under these process names are no job's; may be NULL */
    CaptureListener listener;
    FileListener files;
    FileGuide guide;            /* needed with `files` */
    const char *drop_directory; /* for the preload library's notes; capture_open fills it in */
} CaptureSettings;

typedef struct {
    const char *name;
    gboolean exact; /* it reports every fork, exec and exit; else only what a sweep finds */

    void *(*open)(const CaptureSettings *settings, GError **error);

    /* Becomes readable when draining is urgent. While jobs run, the caller drains every second anyway. */
    int (*descriptor)(void *source);

    /* Reports what has happened since the last call. */
    void (*drain)(void *source);

    /* Drains, and gives an EVENT_ALIVE for each process whose EVENT_EXIT has not been given. Returns FALSE
     * if it may have left some out. */
    gboolean (*sweep)(void *source);

    void (*close)(void *source);

    /* Where events about files cost the whole node, they come only while this is on. May be NULL. */
    void (*watch_files)(void *source, gboolean on);

    /* Makes it report again the files and environments that it has reported. May be NULL. */
    void (*repeat)(void *source);

    /* What counts calls on files for the settings' FileListener, or NULL. May be NULL itself. */
    FileCounter *(*counter)(void *source);

    /* What it goes without, as Capture's `lack`. May be NULL. */
    char *(*describe_lack)(void *source, gboolean *hides_processes);
} CaptureType;

extern const CaptureType bpf_capture;
extern const CaptureType procfs_capture;

/* For sources: reports an array of ProcessEvents, parents before their children. */
void capture_report_sweep(const CaptureListener *listener, GArray *events);

typedef struct {
    const CaptureType *type;
    void *source;
    gboolean counts_files; /* it feeds the settings' FileListener */
    char *passed_over;     /* why a better source did not work, or NULL */
    char *lack;            /* which hooks the kernel refuses and what that costs, or NULL */
    gboolean sees_all;     /* it is exact, and lacks no hook on processes */
} Capture;

/* Opens the configured source, or else the best that works. */
gboolean capture_open(Capture *capture, const Config *config, const CaptureSettings *settings,
                      GError **error);
void capture_close(Capture *capture);

/* Where the preload library should write its notes, or NULL if it is not needed or they cannot be collected.
 */
const char *capture_drop_directory(const Capture *capture);

/* Whether the preload library has lately told of this user's process. */
gboolean capture_has_note_of(const Capture *capture, int pid);

/* Subtracts what the preload library itself has read and written, in all processes. */
void capture_discount_notes(const Capture *capture, Usage *usage);
