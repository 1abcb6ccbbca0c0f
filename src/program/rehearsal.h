/* Trying settings out beside a program that may be using them, and leaving nothing behind. */
#pragma once

#include <glib.h>

/* The path of a new private directory below `parent`. Freeing it removes the directory. */
typedef char RehearsalStage;
RehearsalStage *rehearsal_stage_new(const char *parent, GError **error);
void rehearsal_stage_free(RehearsalStage *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RehearsalStage, rehearsal_stage_free)

/* As listener_open_tcp, but on a free port of the address's host. */
int rehearsal_listen(const char *address, gboolean loopback_only, GError **error);
