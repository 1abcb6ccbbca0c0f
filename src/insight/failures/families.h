/* The families of failure. src/insight/failures.c says in which order they are tried. */
#pragma once

#include "insight/failures/telling.h"

/* Each adds a finding and returns it, if it can tell why the suspect failed. */
typedef Finding *Diagnosis(const Suspect *suspect);

Diagnosis diagnose_memory_refused;
Diagnosis diagnose_full_disk;
Diagnosis diagnose_signal;
Diagnosis diagnose_interpreter;
Diagnosis diagnose_command;
Diagnosis diagnose_library;
Diagnosis diagnose_package;
Diagnosis diagnose_failing_mount;
Diagnosis diagnose_file;

/* Says what is known, where none of those can. */
Diagnosis diagnose_unexplained;

/* The suspect failed, and the job still counts as completed. */
Diagnosis diagnose_hidden;

/* Each adds what it finds in the job as a whole. */
typedef void Examination(const Scene *scene, Findings *findings);

Examination examine_node_failure;
Examination examine_fatal_memory_kill;
Examination examine_any_memory_kill;
Examination examine_hung_mount;
Examination examine_failed_writes;
Examination examine_timeout;
Examination examine_cancellation;

/* Adds a finding if the script could not set up its environment or its directory before the suspect failed
 * for want of something. */
Diagnosis diagnose_failed_setup;

/* Whether it is one like `module`, which a job's shell has only if it has read the right start-up files. */
gboolean is_setup_command(const Scene *scene, const char *name);

Finding *accuse_missing_command(const Suspect *suspect, const char *name);

/* The command that a shell's or make's line says was not found, or NULL. */
const char *missing_command_in(const Scene *scene, const char *line);

/* The suspect's last failed open that was no search for software or settings, or NULL. */
const FailedCallRecord *last_notable_open(const Suspect *suspect);

/* Adds that open to the evidence, as something that may be beside the point. */
void tell_last_open(const Suspect *suspect, Finding *finding);
