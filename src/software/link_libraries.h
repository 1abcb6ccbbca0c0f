/* The libraries that a link line leads to, and the functions that its output took from them. */
#pragma once

#include "software/link_elf.h"
#include "software/link_line.h"

typedef struct {
    char *path; /* without symbolic links */
    gboolean shared;
    GBytes *symbols; /* a list that link_find_functions keeps for the next link, or NULL */
} LinkLibrary;

/* Searches as the linker does, for an output of that `target`. Returns each LinkLibrary once, in the order
 * of the line. */
GPtrArray *link_find_libraries(const LinkLine *line, const char *directory, guint32 target);

/* A sorted list of the functions that `output` takes from libraries outside the system's directories. */
GBytes *link_find_functions(const LinkLine *line, const char *directory, const GPtrArray *libraries,
                            const Binary *output);
