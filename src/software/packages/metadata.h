/* Reading what packages say about themselves. Any of it may be hostile. */
#pragma once

#include "record/record.h"

/* NULL unless `name` looks like a package's. A `version` that does not look like one is left unknown. */
PackageRecord *package_new(const char *name, const char *version, const char *path);

/* The start of DIRECTORY/NAME, up to its first NUL and without a line that the limit cut. NULL unless it is a
 * regular file that can be read. */
char *metadata_read(const char *directory, const char *name, gsize limit);

enum {
    METADATA_HEAD_BYTES = 64 * 1024
};

/* The value in the first line of the form "Key: value", in any letter case, or NULL. */
char *metadata_field(const char *text, const char *key);

/* The first group of the first match, or NULL. ^ and $ match at each line. */
char *metadata_match(const char *text, const char *pattern);

/* The sorted names in the directory that have one of the NULL-terminated endings. Of a huge directory, only
 * the start is listed. */
GPtrArray *metadata_list(const char *directory, const char *const *endings);
