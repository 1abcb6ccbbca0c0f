#include "cli/command.h"

#include "base/error.h"
#include "base/text.h"
#include "program/paths.h"

#define COMMAND_ADDRESS(name) &command_##name,
const Command *const commands[] = {COMMANDS(COMMAND_ADDRESS) NULL};

static const Option global_options[] = {
    {"data", "DIR", "use the store in DIR (default: $JOBTRAIL_DATA, else a server or your own)"},
    {"server", "URL", "ask https://HOST:PORT or unix:PATH (default: $JOBTRAIL_SERVER, else the site's)"},
    {"config", "FILE", "read this configuration (default: $JOBTRAIL_CONFIG, else " DEFAULT_CONFIG_PATH ")"},
    {"json", NULL, "print JSON"},
    {"csv", NULL, "print CSV"},
    {"help", NULL, "print this help"},
    {"version", NULL, "print the version"},
    {0},
};

static const Option job_options[] = {
    {"attempt", "N", "this attempt of a requeued job, from 0 (default: the latest)"},
    {"cluster", "NAME", "the job's cluster, where several have that id"},
    {0},
};

const Command *command_find(const char *name, GError **error)
{
    const char *names[G_N_ELEMENTS(commands)] = {0};
    for (gsize i = 0; commands[i]; i++) {
        names[i] = commands[i]->name;
        if (g_str_equal(name, names[i]))
            return commands[i];
    }
    if (g_ascii_isdigit(*name) || g_str_equal(name, "last"))
        fail(error, ERROR_USAGE, "unknown command \"%s\" (did you mean jobtrail show %s?)", name, name);
    else
        fail(error, ERROR_USAGE, "unknown command \"%s\" (the nearest is %s; jobtrail help lists them all)",
             name, text_nearest(name, names));
    return NULL;
}

static void add_options(GPtrArray *array, const Option *options)
{
    for (; options && options->name; options++)
        g_ptr_array_add(array, (void *)options);
}

GPtrArray *command_options(const Command *command)
{
    GPtrArray *options = g_ptr_array_new();
    if (command)
        add_options(options, command->options);
    if (command && command->operand == OPERAND_JOB)
        add_options(options, job_options);
    add_options(options, global_options);
    return options;
}
