/* unruly VERB: does something that a preloaded library could trip over, or shows what one could change. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static void overwrite(char **strings)
{
    for (; *strings; strings++) {
        memset(*strings, '#', strlen(*strings) + 1);
        *strings = (char *)1;
    }
}

/* From here on, asking for the pid kills it. */
static int confine(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter);
}

static int misbehave(char **argv)
{
    if (strcmp(argv[1], "overwrite") == 0) {
        overwrite(environ);
        overwrite(argv);
    } else if (strcmp(argv[1], "clear") == 0) {
        clearenv();
    } else if (strcmp(argv[1], "confine") == 0) {
        return confine() == 0 ? 7 : 1;
    } else if (strcmp(argv[1], "confine-exec") == 0) {
        return confine() == 0 ? execv("/proc/self/exe", (char *[]){argv[0], "_exit", NULL}) : 1;
    } else if (strcmp(argv[1], "_exit") == 0) {
        _exit(7);
    }
    if (fork() == 0)
        exit(0);
    wait(NULL);
    return 7;
}

static void show_errno(const char *after, long result)
{
    printf("%s: %ld, errno %d\n", after, result, errno);
    errno = EDOM;
}

static void show_traces(void)
{
    show_errno("start", 0);
    show_errno("open", open("module.py", O_RDONLY));
    show_errno("fopen", fopen("module.py", "r") != NULL);
    show_errno("missing", open("missing.py", O_RDONLY));
    show_errno("exec", execv("missing", (char *[]){"missing", NULL}));
    fflush(stdout);
    int status = 0, child = fork();
    if (child == 0)
        _exit(errno);
    show_errno("wait", waitpid(child, &status, 0) == child ? status : -1);
    show_errno("wait again", wait(&status));
    printf("status %d, next descriptor %d\n", status, dup(0));
    for (char **variable = environ; *variable; variable++)
        puts(*variable);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    if (strcmp(argv[1], "show") != 0)
        return misbehave(argv);
    show_traces();
    return 0;
}
