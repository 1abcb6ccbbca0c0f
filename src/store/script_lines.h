/* Finds text in a script. */
#pragma once

#include "store/store.h"

/* A ScriptLine for each line that holds `text`, whatever the case of its ASCII letters. */
GArray *script_lines_with(GBytes *script, const char *text);
