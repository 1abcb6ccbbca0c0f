/* The check of the shared mounts, for people and for a node health check. */
#pragma once

#include "cli/call.h"

/* Prints how each mount is, and sets the call's status to 1 if one is hung or failing. */
gboolean doctor_mounts(Call *call, GError **error);
