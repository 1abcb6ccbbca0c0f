/* What the storage report gathers from the store: each mount's health, and what the jobs did on it. */
#pragma once

#include "api/question.h"
#include "insight/overlap.h"
#include "insight/verdict.h"

typedef enum {
    LOAD_READ_BYTES,
    LOAD_WRITE_BYTES,
    LOAD_READS,
    LOAD_WRITES,
    LOAD_METADATA_CALLS,
    LOAD_ESTIMATED_US,
    LOAD_FIGURES,
} LoadFigure;

/* What one job, one user or all did on a mount in the report's span. */
typedef struct {
    Job job; /* only its state and attempts; for a user, one of theirs */
    gint64 jobs;
    gint64 figures[LOAD_FIGURES];
    TimeSpan active;
    double peak_metadata_rate; /* of a job: each node's busiest interval, summed */
    gboolean in_episode;

    /* A job's busiest file for each Strain, and how busy. For metadata it may be a directory. */
    char *paths[STRAIN_COUNT];
    double path_weights[STRAIN_COUNT];
} Load;

typedef struct {
    char *cluster;
    char *path;
    char *device;
    char *storage;
    gint64 shared;
    GPtrArray *other_paths; /* at which jobs reach the same file system */

    GPtrArray *health;
    Episode *episode; /* NULL if it was well, or the viewer is no administrator */
    GArray *demands;  /* JobDemand, whose job is a Load */

    Load total;
    GPtrArray *jobs;      /* Load; at least the heaviest by each measure, and those in the episode */
    guint settled_jobs;   /* how many there were when they were last thinned */
    GHashTable *users;    /* Load, by uid */
    GPtrArray *hot_files; /* HotFile, the most read first */
} SurveyedMount;

typedef struct {
    const Request *request;
    TimeSpan span;
    gint64 horizon_us; /* nothing earlier is read */
    gint64 limit;
    GPtrArray *mounts;
    GHashTable *by_path;
    GStringChunk *names;
    GHashTable *probers; /* a cluster to the set of its nodes that probe any mount; both are in `names` */
    gboolean files_thinned;
} StorageSurvey;

StorageSurvey *storage_survey_new(const Request *request, TimeSpan span, const char *only_mount, gint64 limit,
                                  GError **error);
void storage_survey_free(StorageSurvey *survey);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StorageSurvey, storage_survey_free)

/* NULL for one that is not surveyed. */
SurveyedMount *storage_survey_find(const StorageSurvey *survey, const char *cluster, const char *path);

/* How many of the mount's cluster's nodes probe any mount, also one that the viewer may not see. */
guint storage_survey_count_probers(const StorageSurvey *survey, const SurveyedMount *mount);

/* The jobs that were there from that time to the survey's end. */
JobFilter storage_survey_jobs(const StorageSurvey *survey, gint64 since_us);

/* The owner's name, or else the uid, or NULL. */
char *storage_name_user(const JobStateRecord *state);

/* storage_load.c. The first fills in the mounts' loads and demands. */
gboolean storage_survey_loads(StorageSurvey *survey, GError **error);
void load_init(Load *load);
void load_free(Load *load);
gboolean episode_has_baseline(const Episode *episode, const StorageSurvey *survey);

typedef enum {
    MEASURE_BYTES,
    MEASURE_METADATA,
    MEASURE_STORM, /* metadata calls in a second, where they are a storm */
    MEASURE_COUNT,
} Measure;

/* The first `limit` Loads that have any, the most first. The array holds no references. */
GPtrArray *loads_rank(const GPtrArray *loads, Measure measure, gint64 limit);
double load_measure(const Load *load, Measure measure);

/* storage_files.c */
typedef struct {
    SurveyedMount *mount;
    char *node; /* NULL on a shared mount */
    char *path;
    gint64 size_bytes;
    double read_bytes, calls;
    gboolean estimated;
    GArray *readers;  /* a TimeSpan for each job */
    guint at_once;    /* the most of those */
    guint most_nodes; /* of one job */
    GPtrArray *ids;   /* this and the next: of the first few */
    GPtrArray *users;
    guint last_job, nodes; /* while it is gathered */
} HotFile;

/* Fills in the mounts' hot files, and the paths of their jobs. */
gboolean storage_survey_files(StorageSurvey *survey, GError **error);
void hot_file_free(HotFile *file);
