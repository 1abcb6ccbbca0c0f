#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

static void G_GNUC_PRINTF(1, 0) write_line(const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    g_autofree char *printable = text_printable(message);
    fprintf(stderr, "%s: %s\n", g_get_prgname() ? g_get_prgname() : "jobtrail", printable);
}

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void log_debug(const char *format, ...)
{
    if (!g_getenv("JOBTRAIL_DEBUG"))
        return;
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void log_fault(LogFault *fault, const char *format, ...)
{
    gint64 now_us = g_get_monotonic_time();
    if (fault->logged_us && now_us - fault->logged_us < MINUTE_US)
        return;
    *fault = (LogFault){.failing = TRUE, .logged_us = now_us};
    va_list arguments;
    va_start(arguments, format);
    write_line(format, arguments);
    va_end(arguments);
}

void log_recovery(LogFault *fault, const char *message)
{
    if (fault->failing)
        log_line("%s", message);
    fault->failing = FALSE;
}
