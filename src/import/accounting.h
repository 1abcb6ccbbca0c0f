/* The accounting logs of all schedulers in scheduler/accounting.h. */
#pragma once

#include "import/import.h"
#include "scheduler/accounting.h"

/* The result lasts as long as the program. For one thread. */
const ImportFormat *import_format_for(const AccountingFormat *accounting);
