/* Tells from execs and sweeps which program a process runs, and where one run ends and the next begins. */
#pragma once

#include "recorder/tracker.h"

/* The process gets no run if the program is the scheduler's own. */
void runs_begin(Process *process, const Program *program, const ProcessEvent *event, gint64 started_us);
void runs_end_as_replaced(Process *process, gint64 time_us);

void runs_take_exec(const Tracker *tracker, Process *process, const ProcessEvent *event);
void runs_take_environment(Process *process, GBytes *environment, gboolean cut, const Identity *identity);
void runs_take_alive(Process *process, const ProcessEvent *event);
