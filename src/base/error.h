/* Errors for people: one line with what failed, on what, and (in brackets) what to do. */
#pragma once

#include <glib.h>

#define ERROR_DOMAIN (error_domain())

typedef enum {
    ERROR_FAILED,
    ERROR_USAGE,     /* a wrong call; programs exit with 2 */
    ERROR_NOT_FOUND, /* also for what the caller may not see */
    ERROR_INVALID,   /* input that will never be accepted */
    ERROR_TIMEOUT,
} ErrorCode;

GQuark error_domain(void);

/* Both return FALSE, so that a caller can write `return fail(...)`. */
gboolean fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Appends ": " and the meaning of errno, which it preserves. ENOENT gives ERROR_NOT_FOUND. */
gboolean fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends " (ADVICE)" to an error that is already set. Returns FALSE. */
gboolean error_advise(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Logs the error and returns the exit status for it. For `main`. */
int error_report(const GError *error);
