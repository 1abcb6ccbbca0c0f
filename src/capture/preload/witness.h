/* Turns notes into events. It keeps who is who, from notes and from sweeps, so that both give a process one
 * id and a sweep does not bring back one that has ended. One user's notes never touch another's entries. */
#pragma once

#include "capture/capture.h"
#include "capture/preload/note_reader.h"

typedef struct Witness Witness;

/* The listener must outlive it. */
Witness *witness_new(const CaptureListener *listener);
void witness_free(Witness *witness);

/* Takes the EVENT_ALIVEs of a sweep, before the notes that were written until its end. */
void witness_learn(Witness *witness, GArray *events, gint64 began_us);

/* After those notes: removes the processes that have ended, and the library's share of the others' usage. */
void witness_correct(Witness *witness, GArray *events);

gboolean witness_knows(const Witness *witness, guint32 uid, int pid);

/* Whether the last sweep found a process of that user in the group. */
gboolean witness_has_seen(const Witness *witness, guint32 uid, GroupId group);

/* Reports what the note says. `group` is where it claims to be from, if that is the user's, or else 0.
 * Returns FALSE if it cannot be placed yet. With `last_chance` it does not wait for a sweep. */
gboolean witness_take(Witness *witness, guint32 uid, const Note *note, GroupId group, gboolean last_chance);

/* Subtracts what the library itself has read and written, in all processes. */
void witness_discount(const Witness *witness, Usage *usage);

/* The lineage of the note's writer or else of its parent, among that user's processes, or 0. */
GroupId witness_find_lineage(const Witness *witness, guint32 uid, const NoteHead *head);
