/* Putting findings into words. Texts last as long as the scene. */
#pragma once

#include "insight/failures/scene.h"

/* A process that failed, with what may explain that. */
typedef struct {
    const Scene *scene;
    const Actor *actor;
    const char *complaint;        /* NULL if it has none that is known */
    const FailedCallRecord *exec; /* the last that failed, by it or by a task that it was to start */
    Findings *findings;
} Suspect;

Suspect suspect_of(const Scene *scene, const Actor *actor, Findings *findings);

/* Adds a finding about the suspect, with how it ended as the start of its evidence. `subject` may be NULL. */
Finding *suspect_accuse(const Suspect *suspect, FindingCode code, const char *subject);

/* Adds its complaint to the evidence, if it has one. */
void suspect_quote(const Suspect *suspect, Finding *finding);

/* Adds a sentence to one of a finding's texts. */
void tell(char **text, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Fills in the finding's node, executable, pid and time. */
void finding_point_at(Finding *finding, const Actor *actor);

gboolean findings_have(const Findings *findings, FindingCode code);

/* "solver", "python3 train.py", or "the script" */
const char *tell_name(const Scene *scene, const Actor *actor);

/* The same at the start of a sentence. */
const char *tell_subject(const Scene *scene, const Actor *actor);

/* "`solver -i in.dat` (pid 12 on node1)" */
const char *tell_process(const Scene *scene, const Actor *actor);

/* "exited with code 3", "was killed by SIGSEGV" */
const char *tell_ending(const Scene *scene, const Actor *actor);

/* Cut to a length that suits a sentence. */
const char *tell_briefly(const Scene *scene, const char *text);

const char *tell_size(const Scene *scene, gint64 bytes);
const char *tell_duration(const Scene *scene, gint64 duration_us);

/* How long the job ran, or UNKNOWN. */
gint64 scene_elapsed_us(const Scene *scene);
