/* The identities with which users' files are read for processes that notes tell of. They come from the
 * kernel, never from a note. */
#pragma once

#include "capture/event.h"

typedef struct Identities Identities;

Identities *identities_new(void);
void identities_free(Identities *identities);

/* That of the event's process or, if it has ended, of another of the user's in its group and in the mount
 * namespace that it claims. Failing that, one with less in it. It lasts until the next call. */
const Identity *identities_find(Identities *identities, const ProcessEvent *exec, guint32 mount_namespace);
