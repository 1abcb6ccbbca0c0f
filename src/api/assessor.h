/* Gives a store the findings that `why` gives, by this process's thresholds. */
#pragma once

#include "store/findings.h"

Assessor assessor_of_site(void);
