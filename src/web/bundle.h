/* The files of the dashboard and of its sign-in page, which the build embeds. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    const char *digest;
    const char *data; /* a NUL follows it, outside its size */
    gsize size;
    const char *gzip;
    gsize gzip_size;
} WebFile;

/* NULL if there is none of that name. */
const WebFile *web_find(const char *name);

/* Fails if the program was built without the dashboard. */
gboolean web_check_built(GError **error);

const char *web_content_type(const WebFile *file);
