/* What the schedulers' targets share. */
#pragma once

#include "fuzz.h"
#include "scheduler/accounting.h"
#include "scheduler/spool.h"

/* Reads the lines as a follower does, with a restart half way. */
gboolean read_accounting(const AccountingFormat *format, Input input);

/* The input is an entry's path, and then the files of /spool. */
gboolean read_spool(const SpoolLayout *layout, void *data, Input input);
