#include "capture/bpf/pins.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "base/files.h"

/* Newer than some C libraries, and the same on all processors. */
enum {
    NUMBER_OF_FSOPEN = 430,
    NUMBER_OF_FSCONFIG = 431,
    NUMBER_OF_FSMOUNT = 432,
    CLOSE_ON_EXEC = 1,
    COMMAND_CREATE = 6,
};

/* It is in no directory, so it goes with its descriptor, however this process ends. */
static int make_private_file_system(void)
{
    auto_descriptor context = (int)syscall(NUMBER_OF_FSOPEN, "bpf", CLOSE_ON_EXEC);
    if (context < 0 || syscall(NUMBER_OF_FSCONFIG, context, COMMAND_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return (int)syscall(NUMBER_OF_FSMOUNT, context, CLOSE_ON_EXEC, 0);
}

void pins_add(int *pins, const struct bpf_link *link)
{
    if (*pins <= 0)
        *pins = make_private_file_system();
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d/%d", *pins, bpf_link__fd(link));
    if (*pins > 0)
        bpf_obj_pin(bpf_link__fd(link), path);
}

void pins_clear(int *pins)
{
    if (*pins > 0)
        close(*pins);
    *pins = 0;
}
