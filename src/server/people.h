/* This host's name service, with its answers kept for a minute. Safe from any thread, and may wait. */
#pragma once

#include <glib.h>

typedef struct People People;

People *people_new(void);
void people_free(People *people);

/* Whether one of the words is that uid, that user's name, or "@" and the name of a group of theirs. */
gboolean people_include(People *people, GStrv words, gint64 uid);

/* These two ask each time, and give UNKNOWN or NULL for nobody. With `numbers`, a name may be a uid. */
gint64 people_find_uid(const char *name, gboolean numbers);
char *people_find_name(gint64 uid);
