/* Reads the command line. GOption and getopt_long would not do: between them they recode values, take any
 * prefix of a name, which a later option could break, and cannot suggest the option that was meant. */
#pragma once

#include "cli/call.h"

/* Fills in `call` from the words after the program's name, which must outlive it. Fails with ERROR_USAGE. */
gboolean arguments_parse(Call *call, char **words, GError **error);
