/* The inputs that a target starts from. In seeds/TARGET.txt, a line "=== PARSER" starts one, a line
 * "<<< PATH" stands for that file of tests/data, and \xHH is a byte. */
#pragma once

#include "fuzz.h"

/* GBytes, each with its parser's line. */
GPtrArray *seeds_load(const char *target, const Parser *parsers);
