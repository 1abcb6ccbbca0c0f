/* The objects that the loader has loaded. These functions take the loader's lock. */
#pragma once

#include <stddef.h>

/* Does as dlsym(RTLD_NEXT) for each name, and returns this library's path. dlsym itself would need libdl
 * before glibc 2.34, and would change what dlerror says. */
const char *objects_find_next(const char *const *names, void **functions, size_t count);

/* How many have ever been loaded. */
unsigned long long objects_count(void);
