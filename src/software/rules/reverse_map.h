/* Lmod's reverse map, from directories to the modules that put them on a search path. */
#pragma once

#include <glib.h>

typedef struct ReverseMap ReverseMap;

ReverseMap *reverse_map_new(void);
void reverse_map_free(ReverseMap *map);

/* Adds the output of `spider -o jsonReverseMapT` or `spider -o xalt_rmapT`. */
gboolean reverse_map_read(ReverseMap *map, const char *path, GError **error);

/* The module of the nearest directory above the file, or NULL. */
const char *reverse_map_find(const ReverseMap *map, const char *path);

/* Sorted and NULL-terminated. */
const char *const *reverse_map_modules(const ReverseMap *map);
