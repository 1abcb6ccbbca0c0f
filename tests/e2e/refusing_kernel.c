/* Preloaded, it plays a kernel that refuses the BPF programs named in REFUSE_LOAD and REFUSE_ATTACH. All
 * other calls reach the real one. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static long (*real_syscall)(long number, ...);

/* The kernel keeps only the start of a name. Names in the variable end with a space. */
static int is_listed(const char *variable, const char *name)
{
    const char *list = getenv(variable), *found = list && *name ? strstr(list, name) : NULL;
    return found && (strlen(name) == BPF_OBJ_NAME_LEN - 1 || found[strlen(name)] == ' ');
}

static int refuses_to_attach(__u32 program)
{
    struct bpf_prog_info info = {0};
    union bpf_attr request = {.info = {program, sizeof info, (uintptr_t)&info}};
    return real_syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof request.info) == 0 &&
           is_listed("REFUSE_ATTACH", info.name);
}

static int refuses(int command, const union bpf_attr *request)
{
    if (command == BPF_PROG_LOAD)
        return is_listed("REFUSE_LOAD", request->prog_name);
    if (command == BPF_LINK_CREATE)
        return refuses_to_attach(request->link_create.prog_fd);
    return command == BPF_RAW_TRACEPOINT_OPEN && refuses_to_attach(request->raw_tracepoint.prog_fd);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved */
long syscall(long number, ...)
{
    void *words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);
    if (!real_syscall)
        *(void **)&real_syscall = dlsym(RTLD_NEXT, "syscall");
    if (number == SYS_bpf && refuses((int)(intptr_t)words[0], words[1])) {
        errno = EPERM;
        return -1;
    }
    return real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
