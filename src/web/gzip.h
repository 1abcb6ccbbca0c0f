/* The one kind of compression that browsers undo for a script. */
#pragma once

#include <glib.h>

GBytes *gzip_bytes(const void *data, gsize size);
