#include "base/signals.h"

#include <signal.h>

char *signal_name(gint64 number)
{
    static const char *const names[] = {
        [SIGHUP] = "HUP",   [SIGINT] = "INT",   [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGPROF] = "PROF", [SIGIO] = "IO",     [SIGVTALRM] = "VTALRM",
        [SIGPWR] = "PWR",   [SIGSYS] = "SYS",
    };
    if (number > 0 && number < (gint64)G_N_ELEMENTS(names) && names[number])
        return g_strconcat("SIG", names[number], NULL);
    return g_strdup_printf("signal %" G_GINT64_FORMAT, number);
}
