/* The names that users give to parts of a job. */
#pragma once

#include <glib.h>

/* Whether an array's waiting tasks, such as "10_[1,4-20:2%3]", include one such as "10_6". */
gboolean alias_covers(const char *waiting, const char *task);
