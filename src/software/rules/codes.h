/* Well-known software: its one spelling, and the names of its directories and executables. */
#pragma once

#include <glib.h>

/* Where a path names several, as /apps/gcc/12/openmpi/4/gromacs/2024 does, the highest is what is there. */
typedef enum {
    RANK_COMPILER,
    RANK_RUNTIME, /* MPI, CUDA, an interpreter */
    RANK_APPLICATION,
} Rank;

typedef struct {
    const char *name;
    const char *executables; /* between spaces; a final # stands for a version and * for any further words */
    const char *aliases;     /* other names of its directories and packages, between spaces */
    Rank rank;
} Code;

/* Ends with a zeroed entry. */
extern const Code codes[];

/* By the first `size` bytes of a name, whatever its letter case, spaces, hyphens and underscores. */
const Code *code_named(const char *name, gsize size);

const Code *code_of_executable(const char *file);

/* For a directory that is a code's name, alone or with more: gromacs, amber22, vasp.6.4.2, lammps-gpu.
 * `*version` points into it, or is NULL. */
const Code *code_of_directory(const char *directory, const char **version);
