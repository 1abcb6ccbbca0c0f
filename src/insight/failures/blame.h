/* Which of a job's failed processes matter. Healthy jobs have them too. */
#pragma once

#include "insight/failures/scene.h"

/* Follows a failure down through the shells and launchers that passed it on, to where it began. */
const Actor *blame(const Scene *scene, const Actor *failed);

/* Whether a signal ended it that the job's own workings do not send: a fault, a limit, or one from outside.
 */
gboolean actor_was_struck(const Actor *actor);

/* The process that did much of the job's work and failed, unless that was made good later. May be NULL. */
const Actor *blame_main_program(const Scene *scene);

/* A command that failed unexpectedly while the script went on, after which it did next to nothing. May be
 * NULL. */
const Actor *blame_ignored_command(const Scene *scene);

/* Whether the job went on to do at least half as much work as was lost with the actor. */
gboolean blame_was_made_good(const Scene *scene, const Actor *actor);
