/* A job's error output. All its processes share that, and anything may be printed there, so a line counts
 * only for a process that failed and can have written it. */
#pragma once

#include "insight/failures/scene.h"

/* What a shell puts before its own messages: "job.sh: line 3: ", "sh: 1: " or "job.sh:3: ". */
#define SHELL_PREFIX "^(?:[^ :]+: (?:(?:eval|-c): )?(?:line )?\\d+: |[^ :]+:\\d+: |-?(?:ba|k|z)?sh: )"

/* The lines that are not empty, which the scene keeps. */
GPtrArray *errors_read(const Scene *scene);

/* The line in which the actor said why it failed, or NULL. */
const char *errors_complaint(const Scene *scene, const Actor *actor);

/* The last line that says anything is wrong, whoever wrote it, but for those that only pass a failure on. */
const char *errors_last_complaint(const Scene *scene);

/* The last line that says something, and is no launcher's; or NULL. */
const char *errors_last_words(const Scene *scene);

/* The last line that the pattern matches, or NULL. */
const char *errors_find(const Scene *scene, const char *pattern);
