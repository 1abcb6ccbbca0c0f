/* The accounting file: fields with colons between them, or a JSON object on each line. */
#pragma once

#include "scheduler/accounting.h"

extern const AccountingFormat gridengine_accounting;
