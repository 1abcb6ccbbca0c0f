/* What a sink that writes a record's fields one by one may show of them. */
#pragma once

#include "record/redact.h"

/* A copy whose strings, such as a job's name, have no secrets, and which has no owner that is only claimed.
 */
void *record_for_outside(const void *record, const Redactor *redactor);
