/* The JOB_FINISH records of lsb.acct. */
#pragma once

#include "scheduler/accounting.h"

extern const AccountingFormat lsf_accounting;
