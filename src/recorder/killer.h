/* Who sent a fatal signal, as far as the victim's owner may know. */
#pragma once

#include "recorder/tracker.h"

/* Fills in the killer's fields of `end`. */
void killer_name(const Tracker *tracker, const Process *victim, const SignalSender *sender, RunEnd *end);
