/* A site's regular expression. Users choose the paths that it meets, so any bytes are safe and its work on
 * each is bounded. */
#pragma once

#include <glib.h>

typedef enum {
    DIALECT_OWN,  /* Perl's expressions, found anywhere; {name} in templates */
    DIALECT_SAMS, /* Python's, anchored at the start; %(name)s in templates */
} Dialect;

typedef struct Pattern Pattern;

/* `place` is "FILE:LINE", for messages. */
Pattern *pattern_new(const char *text, Dialect dialect, const char *place, GError **error);
void pattern_free(Pattern *pattern);

/* `group` is a name or a number. */
gboolean pattern_has_group(const Pattern *pattern, const char *group);

/* NULL for no match, as when the work runs out, which is logged once. `subject` must outlive the result. */
GMatchInfo *pattern_match(Pattern *pattern, const char *subject);

/* NULL if the pattern has no such group; empty if the group took no part. */
char *pattern_fetch(const Pattern *pattern, const GMatchInfo *match, const char *group);
