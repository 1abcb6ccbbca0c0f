/* Which cgroups are login sessions, and whose. */
#pragma once

#include "scheduler/scheduler.h"

/* The one step of a session. In the first, root's processes are the login service's own. */
#define LOGIN_STEP "login"
#define LOGIN_STEP_OF_ROOT "root"

/* Reads the value of `cgroups`. Returns paths that start with a slash and do not end with one. */
char **login_cgroups_parse(const char *text, GError **error);

/* Fills in all of the place but its job. The path of a session, or of a cgroup in one, is
 *   LISTED/user-UID.slice/session-ID.scope,
 *   LISTED/session-ID.scope, where LISTED is a user-UID.slice, or else
 *   LISTED/NAME. */
gboolean login_cgroups_locate(const char *listed, const char *path, JobPlace *place);

/* As in "login1-42-3f9a1c07". Session numbers repeat after a reboot, and between hosts. */
char *login_cgroups_job(const char *node, const char *boot_id, const char *job_path);
