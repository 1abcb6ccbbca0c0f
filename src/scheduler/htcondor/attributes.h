/* The attributes that a job was submitted with. */
#pragma once

#include "scheduler/htcondor/classad.h"

/* FALSE for claims and keys, for the schedd's bookkeeping, and for what a record holds in another field. */
gboolean attributes_include(const char *name);

/* Adds them to a list, as a submission's environment has them. Returns FALSE if some were left out for their
 * size. */
gboolean attributes_append(GString *list, const ClassAd *ad);
