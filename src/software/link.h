/* What a run of a linker made, and from what. */
#pragma once

#include "record/record.h"

/* By its name alone. */
gboolean link_is_linker(const char *executable);

typedef struct {
    const char *linker;
    GBytes *arguments; /* with the program's own name first */
    const char *directory;
    GBytes *ancestors;          /* list of their executables, the parent's first */
    GBytes *environment;        /* may be NULL */
    GBytes *compiler_arguments; /* of the nearest ancestor that link_tools.h calls a compiler; may be NULL */
    gboolean cut;               /* `arguments` lacks its end */
} LinkRun;

/* For a run that has succeeded. Reads no file. Returns a list of NAME=value, or NULL if it made no program or
 * shared library. */
GBytes *link_question(const LinkRun *run);

/* Runs as the builder, in the job's mount namespace, under a deadline. Adds a LinkRecord without its head,
 * uid or user, unless the output has gone. */
void link_inspect(GBytes *question, RecordBatch *answer);
