/* Where a sink keeps files of its own. */
#pragma once

#include "sink/sink.h"

/* DATA/state/sink.NAME.ENDING. Makes the directory. */
char *sink_note_path(const SinkSettings *settings, const char *ending, GError **error);
