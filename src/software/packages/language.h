/* One language's way from an opened file to a package. */
#pragma once

#include "software/packages.h"

/* What a watch remembers about its executable. */
typedef struct {
    GHashTable *marks;
    gsize marked_bytes;
    GPtrArray *path_files; /* Python's .pth files that may stand for editable installs */
    gboolean compiles;     /* Python has loaded compileall */
} Trail;

/* Returns FALSE if the mark was there. A full trail forgets its marks, so a question may come twice but is
 * never lost. */
gboolean trail_mark(Trail *trail, const char *mark);
gboolean trail_has(const Trail *trail, const char *mark);

/* A question with just a "path", or NULL if the trail has had it. */
json_t *trail_ask(Trail *trail, const char *path);

typedef struct {
    const char *name;
    const char *runtime; /* matches the names of its interpreters, and of the code that embeds one */
    json_t *(*note)(Trail *trail, const char *path, gboolean mapped);

    /* `path` is the question's. Returns a record from package_new, or NULL. */
    PackageRecord *(*inspect)(const char *path, const json_t *question);
} Language;

extern const Language python_language, r_language, octave_language, matlab_language, julia_language;
