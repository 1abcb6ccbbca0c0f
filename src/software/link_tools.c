#include "software/link_tools.h"

#include <string.h>

#include "base/list.h"
#include "base/path.h"
#include "software/link.h"

/* clang-format off */
static const char *const linkers[] = {"ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "gold", "lld", "mold", NULL};

static const char *const c_compilers[] = {
    "cc", "gcc", "clang", "icc", "icx", "nvc", "pgcc", "xlc", "xlc_r", "amdclang", "armclang", "craycc", "fcc",
    NULL,
};
static const char *const cxx_compilers[] = {
    "c++", "CC", "g++", "clang++", "icpc", "icpx", "dpcpp", "nvc++", "pgc++", "xlC", "xlC_r", "xlc++",
    "amdclang++", "armclang++", "crayCC", "FCC", NULL,
};
static const char *const fortran_compilers[] = {
    "f77", "f90", "f95", "ftn", "gfortran", "flang", "flang-new", "ifort", "ifx", "nvfortran", "pgf77", "pgf90",
    "pgfortran", "xlf", "xlf_r", "xlf90", "xlf90_r", "amdflang", "armflang", "crayftn", "nagfor", "frt", NULL,
};
static const char *const other_compilers[] = {
    "nvcc", "hipcc", "rustc", "gccgo", "gdc", "ldc2", "ghc", "chpl", "opal_wrapper", "mpicc", "mpiCC", "mpic++",
    "mpicxx", "mpif77", "mpif90", "mpifort", "mpiicc", "mpiicx", "mpiicpc", "mpiicpx", "mpiifort", "mpiifx", NULL,
};

/* What may stand between a compiler and the linker, or between two compilers. */
static const char *const go_betweens[] = {
    "collect2", "clang-linker-wrapper", "ccache", "sh", "bash", "dash", "env", NULL,
};
/* clang-format on */

/* The name may have a target before it and a version behind it, as in x86_64-linux-gnu-gcc-12. */
static gboolean is_named(const char *executable, const char *const *names)
{
    const char *name = path_name(executable), *dash = strrchr(name, '-');
    gboolean versioned = dash && dash[1] && !dash[1 + strspn(dash + 1, "0123456789.")];
    gsize length = versioned ? (gsize)(dash - name) : strlen(name);
    for (; *names; names++) {
        gsize tail = strlen(*names);
        if (tail <= length && memcmp(name + length - tail, *names, tail) == 0 &&
            (tail == length || name[length - tail - 1] == '-'))
            return TRUE;
    }
    return FALSE;
}

gboolean link_is_linker(const char *executable)
{
    return is_named(executable, linkers);
}

gboolean link_is_wrapper(const char *executable)
{
    return g_str_equal(path_name(executable), "jobtrail-ld");
}

gboolean link_is_compiler(const char *executable)
{
    return is_named(executable, c_compilers) || is_named(executable, cxx_compilers) ||
           is_named(executable, fortran_compilers) || is_named(executable, other_compilers);
}

gboolean link_is_in_tool_chain(const char *executable)
{
    return is_named(executable, go_betweens) || link_is_compiler(executable) || link_is_linker(executable);
}

/* Open MPI's wrappers are all links to one program, and the compiler that it ran tells which was called. */
static char *name_open_mpi_wrapper(const char *wrapper, const char *compiler)
{
    g_autofree char *directory = g_path_get_dirname(wrapper);
    const char *name = is_named(compiler, fortran_compilers) ? "mpifort"
                       : is_named(compiler, cxx_compilers)   ? "mpicxx"
                                                             : "mpicc";
    return g_build_filename(directory, name, NULL);
}

char *link_find_compiler(GBytes *ancestors)
{
    const char *outer = NULL, *inner = NULL;
    for (const char *ancestor = NULL; (ancestor = list_next(ancestors, ancestor));) {
        if (link_is_compiler(ancestor)) {
            inner = inner ? inner : ancestor;
            outer = ancestor;
        } else if (!link_is_in_tool_chain(ancestor)) {
            break;
        }
    }
    if (outer != inner && g_str_equal(path_name(outer), "opal_wrapper"))
        return name_open_mpi_wrapper(outer, inner);
    return g_strdup(outer);
}
