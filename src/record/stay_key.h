/* For tables of records, by the cluster, job and stay that they are about. */
#pragma once

#include <glib.h>

guint stay_key_hash(const void *record);
gboolean stay_key_equal(const void *a, const void *b);
