/* Trying settings out beside a program that may be using them, and leaving nothing behind. */
#pragma once

#include <glib.h>

/* The path of a new private directory below `parent`. Freeing it removes the directory. */
typedef char Scratch;
Scratch *scratch_new(const char *parent, GError **error);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* As listener_open_tcp, but on a free port of the address's host. */
int rehearsal_listen(const char *address, gboolean loopback_only, GError **error);
