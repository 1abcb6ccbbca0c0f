/* Python: from an imported module to the distribution that installed it.
 *
 * A module is named by its path without an ending: DIRECTORY/numpy/__init__, DIRECTORY/six. A question has
 * that "path", and for a module outside the site directories the "path_files" that may lead to it. It has
 * "compiling" if the evidence is a source file that an installer may have read, and "mirrored" if the path
 * has the prefix of a cache before it. */
#pragma once

#include "software/packages/language.h"

#define PYTHON_INIT "/__init__"

/* The length of the site directory, or unpacked egg, that the path is in; 0 if it is in none. */
gsize python_site_length(const char *path);

/* The length of the well-known namespace that the path ends with, such as /google/cloud; else 0. */
gsize python_namespace_length(const char *directory);

PackageRecord *python_inspect(const char *module, const json_t *question);

/* The .dist-info or .egg-info that describes one distribution. */
typedef struct {
    char *path;
    char *key; /* its name, as python_key gives it */
} Distribution;

/* A name in lower case and without punctuation, up to `length` bytes of it. */
char *python_key(const char *name, gsize length);

/* Lists the directory, and reads nothing. */
GPtrArray *distributions_list(const char *directory);

/* Of several with that key, as careless upgrades leave them, the latest. NULL if there is none. */
const Distribution *distributions_find(const GPtrArray *distributions, const char *key);

/* The one that installed `module`, which is relative to their directory. NULL if none did. */
const Distribution *distributions_owner(const GPtrArray *distributions, const char *module);

/* Whether its installer has finished, and made no bytecode. */
gboolean distribution_is_uncompiled(const Distribution *distribution);

/* Whether top_level.txt lists the name. */
gboolean distribution_exports(const Distribution *distribution, const char *name);

/* From the metadata at `info`, or failing that from its file name. */
PackageRecord *distribution_describe(const char *info, const char *location);
