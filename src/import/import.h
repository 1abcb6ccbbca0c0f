/* Turns other programs' files into records. A new format is a file that defines an ImportFormat, and a line
 * in the table in import.c. */
#pragma once

#include "record/record.h"

typedef struct {
    const char *path;
    const char *name; /* the last part of the path */
    GBytes *content;  /* followed by a NUL, outside its size */
    gint64 uid;       /* the file's owner */
} ImportFile;

typedef struct Import Import;

/* The same files must give the same records, whatever their order, so that an import is safe to repeat. */
typedef struct {
    const char *name; /* as on the command line */
    gboolean (*wants)(const char *file_name);

    /* Adds the file's records. ERROR_INVALID skips the file, and needs no path in its message. Any other
     * error stops the import. */
    gboolean (*read)(void *state, const ImportFile *file, RecordBatch *records, GError **error);

    /* The rest may be NULL. `finish` is for records that need several files, and comes after the last. */
    void *(*open)(const char *scratch_directory);
    gboolean (*finish)(void *state, Import *import, GError **error);
    void (*close)(void *state);

    gboolean filtered; /* by the program that wrote it, so the site's filters and sampling do not apply */
} ImportFormat;

extern const ImportFormat xalt_format;
extern const ImportFormat links_format;

/* Fails with ERROR_USAGE, listing the formats that there are. */
const ImportFormat *import_format_find(const char *name, GError **error);

typedef struct {
    const ImportFormat *format;
    char *const *paths;            /* files, and directories to search; NULL-terminated */
    const char *scratch_directory; /* private, with room for about 300 bytes a file */
    gsize batch_bytes;             /* how much to gather for one call of `deliver` */
    gboolean (*deliver)(void *context, RecordBatch *batch, GError **error);
    void *context;
} ImportRequest;

typedef struct {
    gint64 imported;
    gint64 skipped; /* files and directories, each named on standard error */
    gint64 ignored; /* files whose names are not the format's */
} ImportSummary;

/* Tells of its progress on standard error. Skipped files are no failure. */
gboolean import_run(const ImportRequest *request, ImportSummary *summary, GError **error);

/* For a format's `finish`: takes over a record, or takes back a file that `read` accepted. */
gboolean import_put(Import *import, void *record, GError **error);
void import_retract(Import *import, const char *path, const char *reason);
