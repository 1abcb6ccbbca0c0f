/* What differs between two configurations of the same tables. A table of `keys` chooses by section and name
 * alone, either of which may have a *. */
#pragma once

#include "base/config.h"

extern const ConfigKey config_all_keys[];

/* Such as "interval in [sample], url in [client]"; NULL if those keys mean the same in both. */
char *config_name_changes(const Config *first, const Config *second, const ConfigKey *keys);

/* Whether any of those keys has changed, or the order of their sections. */
gboolean config_differs(const Config *first, const Config *second, const ConfigKey *keys);

/* Gives those keys the values that they have in `source`. */
void config_take_values(Config *config, const Config *source, const ConfigKey *keys);

/* NULL if it was made without a file. */
const char *config_file(const Config *config);

Config *config_copy(const Config *config);
