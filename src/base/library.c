#include "base/library.h"

#include <dlfcn.h>

#include "base/error.h"

gboolean library_load(const char *file, const LibraryFunction *functions, const char *package, GError **error)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    for (; library && functions->name; functions++) {
        void **held = functions->pointer;
        if (!*held && !(*held = dlsym(library, functions->name)))
            library = NULL;
    }
    return library || fail(error, ERROR_FAILED, "cannot load %s (install %s)", dlerror(), package);
}
