/* Libraries that are loaded when first needed, so that a program which never needs one pays nothing for it.
 */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;
    void *pointer; /* to the function pointer that is to hold it */
} LibraryFunction;

/* `functions` ends with a zeroed entry. `package` says what to install if this fails. Once it has succeeded,
 * it changes nothing more. */
gboolean library_load(const char *file, const LibraryFunction *functions, const char *package,
                      GError **error);
