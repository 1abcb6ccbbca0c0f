/* Removes what looks like a secret, by its name or by its shape. */
#pragma once

#include "base/config.h"
#include "record/record.h"

#define REDACTED "[redacted]"

/* The site's own patterns: `name` and `value` in [redact]. */
extern const ConfigKey redact_keys[];

/* Safe from any thread. */
typedef struct Redactor Redactor;

Redactor *redactor_new(const Config *config);
void redactor_free(Redactor *redactor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Redactor, redactor_free)

/* Redacts every list of arguments, environment and error output in the record, in place. Scripts stay exact.
 * Doing it again changes nothing. Returns whether it changed the record. */
gboolean redactor_apply(Redactor *redactor, void *record);

/* A script, or other free text such as a job's name, without its secrets. NULL if it has none. */
GBytes *redactor_apply_to_text(const Redactor *redactor, const char *text, gsize size);

/* Whether the built-in rules hide any of `value` where it follows `option` in a command. */
gboolean redact_hides_value(const char *option, const char *value);
