/* Closes the stays of nodes that have died. It asks the store which are open, so a restart forgets none. */
#pragma once

#include "record/output.h"

typedef struct Vigil Vigil;

/* Closing records go to `output`. Any that the node sends later outrank them. */
Vigil *vigil_new(const char *data_directory, gint64 silent_after_us, RecordOutput output);
void vigil_free(Vigil *vigil);

/* Both are safe from any thread. The second says that the server turns agents away, so that their silence
 * means nothing. */
void vigil_note_records(Vigil *vigil, const RecordBatch *records);
void vigil_note_deafness(Vigil *vigil);

/* From one thread. */
void vigil_sweep(Vigil *vigil);
