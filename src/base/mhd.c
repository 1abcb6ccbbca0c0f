#include "base/mhd.h"

#include "base/library.h"

Mhd mhd;

#define FIND(name) {"MHD_" #name, &mhd.name},
static const LibraryFunction functions[] = {MHD_FUNCTIONS(FIND){0}};

gboolean mhd_load(GError **error)
{
    return library_load("libmicrohttpd.so.12", functions, "libmicrohttpd", error);
}
