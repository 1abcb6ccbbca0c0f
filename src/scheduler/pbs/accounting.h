/* The accounting log of Torque, OpenPBS and PBS Professional. It escapes nothing, so a user's text can hold
 * whole lines: its states are STATE_FROM_LOG, unless the caller vouches for an earlier one of the job. */
#pragma once

#include "scheduler/accounting.h"

#define TORQUE_NAME "torque"

extern const AccountingFormat pbs_accounting;
