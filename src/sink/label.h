/* Users' bytes as the name of a series: an InfluxDB tag or a Prometheus label. */
#pragma once

#include <glib.h>

/* Appends valid UTF-8 of bounded length, which differs for different texts. Control characters, invalid
 * bytes, backslashes and percent signs become %XX. Characters in `quoted` get a backslash. */
void label_append(GString *line, const char *text, const char *quoted);
