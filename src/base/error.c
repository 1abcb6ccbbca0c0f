#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/log.h"

GQuark error_domain(void)
{
    return g_quark_from_static_string("jobtrail-error");
}

gboolean fail(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(ERROR_DOMAIN, code, format, arguments));
    va_end(arguments);
    return FALSE;
}

gboolean fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    const char *meaning = g_strerror(cause);
    fail(error, cause == ENOENT ? ERROR_NOT_FOUND : ERROR_FAILED, "%s: %c%s", what,
         g_ascii_tolower(meaning[0]), meaning + 1);
    g_free(what);
    errno = cause;
    return FALSE;
}

gboolean error_advise(GError **error, const char *format, ...)
{
    if (!error || !*error)
        return FALSE;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *advice = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *cause = (*error)->message;
    (*error)->message = g_strdup_printf("%s (%s)", cause, advice);
    return FALSE;
}

int error_report(const GError *error)
{
    log_line("%s", error->message);
    return g_error_matches(error, ERROR_DOMAIN, ERROR_USAGE) ? 2 : 1;
}
