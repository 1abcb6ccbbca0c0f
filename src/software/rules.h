/* From an executable's path to the software that it is. Records keep raw paths, and are named when someone
 * asks, so changing the rules relabels past jobs. */
#pragma once

#include "base/config.h"

extern const ConfigKey rules_keys[];

/* Constant once loaded, and safe from any thread. */
typedef struct Rules Rules;

/* The site's rules, then the built-in ones. An error names the file, the line and the cure. */
Rules *rules_load(const Config *config, GError **error);
void rules_free(Rules *rules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rules, rules_free)

/* All but the path may be NULL. */
typedef struct {
    const char *path;
    const char *system_package;
    const char *system_version;
    const char *user; /* this and the next fill a rule's templates */
    const char *account;
} SoftwareClue;

typedef struct {
    char *software;      /* NULL if no rule knows it */
    char *version;       /* this and the rest may be NULL */
    char *local_version; /* the site's build of that version, such as "2024.1-foss-2023b" */
    char *module;        /* whose tree the path is in, by Lmod's reverse map */
    char *rule;          /* which one gave the name: "FILE:LINE", or "built-in: NAME" */
    gboolean user_compiled;
    gboolean ignored; /* it is to be left out of reports */
} SoftwareName;

/* Reads no file. */
void rules_identify(const Rules *rules, const SoftwareClue *clue, SoftwareName *name);
void software_name_clear(SoftwareName *name);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SoftwareName, software_name_clear)

/* Every module in the reverse map, sorted and NULL-terminated; empty if the site has none. */
const char *const *rules_modules(const Rules *rules);

/* The `module` that rules_identify would give, without the work of naming. */
const char *rules_module_of(const Rules *rules, const char *path);

/* Whether a name can depend on the clue's user or account. */
gboolean rules_use_owner(const Rules *rules);
