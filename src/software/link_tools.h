/* The programs of a tool chain, known by their names. */
#pragma once

#include <glib.h>

/* Whether it is jobtrail's own `ld` wrapper. */
gboolean link_is_wrapper(const char *executable);

/* Whether it is a compiler's driver or an MPI library's wrapper of one. */
gboolean link_is_compiler(const char *executable);

/* Whether it may run between a builder's call of a compiler and the linker. */
gboolean link_is_in_tool_chain(const char *executable);

/* Of a linker's ancestors, the compiler that the builder called: the outermost before a program, such as
 * make, that is no part of a compiler. NULL if there is none. */
char *link_find_compiler(GBytes *ancestors);
