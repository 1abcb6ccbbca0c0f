/* The rules that need no configuration. */
#pragma once

#include "software/rules.h"

/* `name` starts with its module, if it has one, and nothing else. */
void builtin_identify(const SoftwareClue *clue, SoftwareName *name);
