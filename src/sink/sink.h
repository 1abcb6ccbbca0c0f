/* A destination for records. The journal calls it, from a thread of the sink's own, and owns all retrying. */
#pragma once

#include "base/config.h"
#include "record/record.h"

typedef enum {
    SINK_DELIVERED,
    SINK_RETRY,    /* the destination is down or busy: offer the same batch later */
    SINK_REJECTED, /* it will never accept this batch: set it aside and go on */
} SinkResult;

typedef struct {
    const Config *config;
    const char *section; /* "sink.NAME", or NULL for the sink that a program has without being asked */
    const char *data_directory;
    const char *node;       /* the name that this host goes by; NULL for its short name */
    const char *url;        /* this and the next are from the command line, */
    const char *token_file; /* and replace the section's unless they are NULL */
    gboolean relays;        /* the records were made on other hosts */
    /* It goes on from where its last run stopped, and may keep notes on that in the data directory. A replay
     * of history leaves this unset, and gives each stay's samples in the order of their times. */
    gboolean resumes;
    gboolean is_brief;     /* its program is no daemon, so that no later run may come to finish its work */
    const gint *only_node; /* atomic, or NULL: set while this host is known to be no scheduler's controller */
} SinkSettings;

typedef struct {
    const char *type; /* the value of `type` in a [sink.NAME] section */
    void *(*open)(const SinkSettings *settings, GError **error);
    SinkResult (*deliver)(void *sink, const RecordBatch *batch, GError **error);
    void (*close)(void *sink);

    /* May be NULL. Called whenever the sink has had all records, and about every second, until the program
     * begins to stop. A failure is retried like a batch. */
    gboolean (*idle)(void *sink, GError **error);

    const ConfigKey *keys; /* of [sink.NAME], beyond sink_keys; may be NULL */
} SinkType;

/* The keys of [sink.NAME] sections. */
extern const ConfigKey sink_keys[];

/* NULL-terminated. */
extern const SinkType *const sink_types[];

/* The error lists the types that there are. */
const SinkType *sink_type_find(const char *type, GError **error);

/* The type of a [sink.NAME] section, which must have no key of another type. */
const SinkType *sink_type_of(const Config *config, const char *section, GError **error);

/* Takes over a failure, and passes it on. Only ERROR_INVALID rejects a batch. */
SinkResult sink_result_of(GError *failure, GError **error);

/* The SQLite store, in `path` or else in the data directory. */
extern const SinkType store_sink;

/* A jobtrail server: the one in [client], or another in a [sink.NAME] section. */
extern const SinkType server_sink;

/* Software accounting records of finished jobs, written into `path` or posted to `url`. */
extern const SinkType sgas_sink;

/* For the systems that sites already run. */
extern const SinkType influxdb_sink;
extern const SinkType prometheus_sink;
extern const SinkType kafka_sink;
extern const SinkType elasticsearch_sink;
extern const SinkType files_sink;
