/* Passes what is seen of a process's software on to its job's survey. */
#pragma once

#include "recorder/tracker.h"

/* For a linker that has just started, while the compiler that called it lives. */
void sightings_note_ancestors(const Tracker *tracker, Process *process);

/* Both the environment and the identity may be NULL. */
void sightings_take_environment(Process *process, GBytes *environment, const Identity *identity);

/* An EVENT_LIBRARY or EVENT_OPEN. */
void sightings_take_file(const Process *process, const ProcessEvent *event);

/* Reads its libraries from /proc, if no event brings them and it is time to. */
void sightings_look_up_libraries(Process *process, gint64 now_us);
