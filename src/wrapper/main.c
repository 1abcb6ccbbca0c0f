/* jobtrail-ld: stands in for the linker whose name it is called by. The linker gets its arguments unchanged,
 * and all else happens afterwards in another program. This one uses libc alone, so that no library on a
 * user's LD_LIBRARY_PATH can keep it from starting. */
#include <stdio.h>
#include <string.h>

#include "wrapper/aftermath.h"
#include "wrapper/real_linker.h"
#include "wrapper/stand_in.h"

int main(int count, char **arguments)
{
    if (count < 1)
        return 2;
    const char *slash = strrchr(arguments[0], '/');
    const char *name = slash ? slash + 1 : arguments[0];
    if (strcmp(name, "jobtrail-ld") == 0)
        name = "ld";
    RealLinker linker;
    if (!real_linker_find(&linker, name, arguments)) {
        fprintf(stderr, "jobtrail-ld: found no other %s (install that linker, or add it to PATH)\n", name);
        return 127;
    }
    /* A linker's messages begin with the name that it was called by. */
    if (slash)
        arguments[0] = linker.path;
    if (linker.nested)
        stand_in_exec(linker.path, arguments);
    stand_in_run(linker.path, arguments);
    aftermath_run(linker.path, arguments);
    return 0;
}
