/* Turns other programs' files into records. A new format is a file that defines an ImportFormat, and a line
 * in the table in import.c. */
#pragma once

#include "base/config.h"
#include "import/lines.h"
#include "store/store.h"

typedef struct {
    const char *path;
    const char *name; /* the last part of the path */
    GBytes *content;  /* followed by a NUL, outside its size */
    gint64 uid;       /* the file's owner */
    gint64 modified_us;
    int directory; /* open; AT_FDCWD for a file that the caller named */
} ImportFile;

typedef struct ImportRequest ImportRequest;

/* The same files must give the same records, whatever their order, so that an import is safe to repeat. */
typedef struct {
    const char *name; /* as on the command line */
    gboolean (*wants)(const char *file_name);

    /* Adds the file's records. ERROR_INVALID skips the file, and needs no path in its message. Any other
     * error stops the import. */
    gboolean (*read)(void *state, const ImportFile *file, RecordBatch *records, GError **error);

    /* The rest may be NULL. `finish` is for records that need several files, and comes after the last. */
    void *(*open)(Import *import, const ImportRequest *request, GError **error);
    gboolean (*finish)(void *state, Import *import, GError **error);
    void (*close)(void *state);

    gboolean filtered; /* by the program that wrote it, so the site's filters and sampling do not apply */

    /* In place of `read`, for files of lines, which may be of any size, and for "-", standard input. It gives
     * its records to import_put, and counts jobs in the summary. Errors are as for `read`. */
    gboolean (*stream)(void *state, ImportLines *lines, GError **error);

    /* For a call without paths: asks the scheduler about the request's span of time. */
    gboolean (*fetch)(void *state, GError **error);

    const char *unit;    /* what the summary counts; NULL for "Files" */
    const char *ignored; /* what it says of those that were ignored; NULL for "with other names ignored" */
    gboolean takes_cluster;
    gboolean oldest_first; /* its files are parts of a log, and are read in the order of their names */
} ImportFormat;

extern const ImportFormat xalt_format;
extern const ImportFormat links_format;
extern const ImportFormat sarchive_format;
extern const ImportFormat sacct_format;

/* Fails with ERROR_USAGE, listing the formats that there are. */
const ImportFormat *import_format_find(const char *name, GError **error);

struct ImportRequest {
    const ImportFormat *format;
    char *const *paths;            /* files, and directories to search; NULL-terminated */
    const char *scratch_directory; /* private, with room for about 300 bytes a file */
    gsize batch_bytes;             /* how much to gather for one call of `deliver` */
    gboolean (*deliver)(void *context, RecordBatch *batch, GError **error);
    void *context;

    Store *store;        /* as `deliver` fills it, for reading */
    const char *cluster; /* for records that name none; NULL for that of the scheduler on this host */
    const Config *config;
    gint64 since_us; /* this and the next are for `fetch`, and may be UNKNOWN */
    gint64 until_us;
    gboolean keeps_ownerless; /* a script that fits no job is stored without one, and does not wait */
};

typedef struct {
    gint64 imported;
    gint64 skipped;   /* files, directories and lines, each named on standard error */
    gint64 ignored;   /* files whose names are not the format's, or jobs that have not ended */
    gint64 ownerless; /* scripts that are stored for administrators alone */
    gint64 waiting;   /* scripts that cannot be stored until their job is */
} ImportSummary;

/* Tells of its progress on standard error. Skipped files are no failure. */
gboolean import_run(const ImportRequest *request, ImportSummary *summary, GError **error);

/* For a format's `finish`: takes over a record, or takes back a file that `read` accepted. */
gboolean import_put(Import *import, void *record, GError **error);
void import_retract(Import *import, const char *path, const char *reason);

/* For a format to count in. */
ImportSummary *import_summary(Import *import);

/* Names something that is left out, and counts it. */
void import_skip(Import *import, const char *place, const char *reason);

/* Logs the summary so far, if that is due. */
void import_tell_progress(Import *import);

/* Reads another file of the same directory, as warily as the first. ERROR_NOT_FOUND if there is none. */
GBytes *import_read_beside(const ImportFile *file, const char *name, GError **error);
