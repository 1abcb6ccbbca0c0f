/* A [sink.NAME] section as librdkafka's properties. No error quotes a value that may be secret. */
#pragma once

#include "base/config.h"

typedef struct {
    char *name;
    char *value;
    char *origin; /* the key or the line that set it */
} Property;

/* Property, in the order in which to set them. */
GArray *properties_read(const Config *config, const char *section, GError **error);

/* Blots their passwords and keys out of a message. */
void properties_hide(const GArray *properties, char *text);
