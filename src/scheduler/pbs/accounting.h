/* The accounting log of Torque, OpenPBS and PBS Professional. It escapes nothing, so a user's text can hold
 * whole lines. Its states are therefore STATE_FROM_LOG and name no submission, unless the caller has changed
 * that in an earlier one of the same job. */
#pragma once

#include "scheduler/accounting.h"

#define TORQUE_NAME "torque"

extern const AccountingFormat pbs_accounting;
