/* Takes the variables that the site does not want out of an environment. */
#pragma once

#include "filter/conditions.h"
#include "filter/omissions.h"

/* Returns a reference to the record, or to a copy with fewer variables in its field at `offset`. `context`
 * says whose environment it is. */
void *variables_filter(const Conditions *conditions, Subject context, const void *record, gsize offset,
                       Omissions *omissions);
