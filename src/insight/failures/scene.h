/* A job's record, arranged for finding out why it failed. */
#pragma once

#include "insight/finding.h"
#include "record/role.h"

/* One process, through all its execs. */
typedef struct Actor Actor;
struct Actor {
    const ProcessRecord *record; /* of its last program */
    Actor *parent;
    GPtrArray *children;
    GPtrArray *calls; /* FailedCallRecord, by time */
    const char *name; /* as it was called, without a directory; "" if that is unknown */
    Role role;
    gint64 started_us;
    gint64 ended_us; /* or when it was last known to run */
    gint64 cpu_us;   /* its own */
    gint64 family_cpu_us;
};

typedef struct {
    const Job *job;
    const JobStateRecord *state;
    const RecordBatch *mount_health;
    GPtrArray *actors;        /* each comes after its parent */
    Actor *root;              /* the job's script or command. If its end was not seen, it has the job's */
    GPtrArray *stray_execs;   /* failed ones of no known process, as when a task could not be started */
    GHashTable *interpreters; /* from a file that could not be run to its missing interpreter */
    gboolean exact;           /* every process was seen to its end, though not all may be kept */
    gboolean whole;           /* all that were seen are kept */
    GPtrArray *errors;        /* the lines of the error output */
    char **script;            /* its lines, with continued ones joined; NULL if it is unknown */
    GPtrArray *kept;
    ProcessRecord *stand_in;
} Scene;

Scene *scene_new(const Case *subject);
void scene_free(Scene *scene);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scene, scene_free)

/* These give strings that last as long as the scene. scene_keep takes one that came from g_malloc. */
const char *scene_keep(const Scene *scene, char *text);
const char *scene_printf(const Scene *scene, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The pattern's first group in `text`, or else the whole match. NULL if it has none, or `text` is NULL. Both
 * are bytes, and the pattern is a literal. */
const char *scene_match(const Scene *scene, const char *pattern, const char *text);

/* Whether `word` is in `text` with no letter, digit or the like next to it. `text` may be NULL. */
gboolean has_word(const char *text, const char *word);

/* What follows the last slash. "" for NULL. */
const char *base_name(const char *path);

/* Whether `path` is `directory` or below it. Either may be NULL. */
gboolean is_under(const char *path, const char *directory);

/* As a shell would give it: the exit code, or 128 and the signal. 0 unless it failed. */
gint64 actor_status(const Actor *actor);

enum {
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNALLED = 128,
};

/* Whether it runs things to see if they work, as `configure` does. */
gboolean actor_configures(const Scene *scene, const Actor *actor);

/* Whether it runs tests, some of which may be meant to fail. */
gboolean actor_runs_tests(const Scene *scene, const Actor *actor);

/* Whether it is one like `conda run`. */
gboolean actor_lends_environment(const Scene *scene, const Actor *actor);

gboolean actor_is_python(const Actor *actor);
gboolean actors_overlap(const Actor *a, const Actor *b);

/* Its argument at `index`, or NULL. */
const char *actor_argument(const Actor *actor, guint index);

/* Whether an argument but the first has the word. */
gboolean actor_was_given(const Actor *actor, const char *word);

/* Its latest failed call of that kind, or NULL. */
const FailedCallRecord *last_call(const GPtrArray *calls, FailedCall kind);

/* What ran until the job's end, but for shells and the like that only waited. The busiest comes first. `node`
 * may be NULL. */
GPtrArray *scene_last_running(const Scene *scene, const char *node);
