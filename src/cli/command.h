/* A subcommand. A new one is a file that defines `command_NAME`, and a line in COMMANDS. */
#pragma once

#include <glib.h>

typedef struct Call Call;

typedef struct {
    const char *name;
    const char *value; /* its value's name in the help; NULL for a flag */
    const char *help;
} Option;

/* For the commands that choose among jobs. */
/* clang-format off */
#define OWNER_OPTIONS \
    {"user", "USER", "only this user's, by name or uid"}, \
    {"account", "NAME", "only this account's"}, \
    {"partition", "NAME", "only in this partition"}, \
    {"cluster", "NAME", "only on this cluster"}
#define PLACE_OPTIONS \
    {"node", "NAME", "only those that had this node"}, \
    {"name", "PATTERN", "only with this name, in which * and ? are wildcards"}
#define SOFTWARE_OPTIONS \
    {"software", "NAME", "only those that ran NAME or NAME/VERSION; here and below, * and ? are wildcards"}, \
    {"module", "NAME", "only those that used the module NAME or NAME/VERSION"}, \
    {"library", "NAME", "only those that loaded this shared library, by path, file name or stem"}, \
    {"package", "NAME", "only those that loaded the package NAME or NAME/VERSION"}
/* clang-format on */

typedef enum {
    OPERAND_JOB,      /* becomes the parameter "job"; brings --attempt and --cluster with it */
    OPERAND_OPTIONAL, /* one word or none */
    OPERAND_WORDS,    /* one or more */
    OPERAND_COMMAND,  /* all that follows the options */
} Operand;

typedef struct {
    const char *name;
    const char *summary;
    Operand operand;
    const char *operand_help;
    const Option *options; /* ends with a zeroed entry; NULL for none */
    gboolean (*perform)(Call *call, GError **error);
    gboolean local_only; /* it works on a store's files, so no server can do it */
} Command;

/* In the order of the help. */
/* clang-format off */
#define COMMANDS(each) \
    each(run) \
    each(jobs) \
    each(top) \
    each(show) \
    each(why) \
    each(diff) \
    each(script) \
    each(env) \
    each(procs) \
    each(files) \
    each(metrics) \
    each(software) \
    each(search) \
    each(report) \
    each(web) \
    each(inspect) \
    each(identify) \
    each(import) \
    each(export) \
    each(prune) \
    each(backup) \
    each(erase) \
    each(doctor) \
    each(condor_cron) \
    each(help)
/* clang-format on */

#define COMMAND_DECLARE(name) extern const Command command_##name;
COMMANDS(COMMAND_DECLARE)

/* NULL-terminated. */
extern const Command *const commands[];

/* Fails with ERROR_USAGE, naming the nearest. */
const Command *command_find(const char *name, GError **error);

/* The options that it takes, as `const Option *`: its own, then the global ones. NULL gives those alone. */
GPtrArray *command_options(const Command *command);
