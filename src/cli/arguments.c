#include "cli/arguments.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

typedef struct {
    Call *call;
    char **next;
    GPtrArray *operands;
    gboolean help;
    gboolean options_ended;
} Parser;

static const Option *find_option(const Command *command, const char *name)
{
    g_autoptr(GPtrArray) options = command_options(command);
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        if (g_str_equal(option->name, name))
            return option;
    }
    return NULL;
}

static gboolean refuse_option(const Command *command, const char *word, const char *name, GError **error)
{
    for (gsize i = 0; !command && commands[i]; i++) {
        if (find_option(commands[i], name) && g_str_has_prefix(word, "--"))
            return fail(error, ERROR_USAGE, "--%s belongs to a command (put it after the command's name)",
                        name);
    }
    g_autoptr(GPtrArray) options = command_options(command);
    g_autofree const char **names = g_new0(const char *, options->len + 1);
    for (guint i = 0; i < options->len; i++)
        names[i] = ((const Option *)options->pdata[i])->name;
    return fail(error, ERROR_USAGE,
                "unknown option %.*s (the nearest is --%s; jobtrail help%s%s lists them all)",
                (int)strcspn(word, "="), word, text_nearest(name, names), command ? " " : "",
                command ? command->name : "");
}

static gboolean set_format(Call *call, OutputFormat format, GError **error)
{
    if (call->format != OUTPUT_TEXT && call->format != format)
        return fail(error, ERROR_USAGE, "--json and --csv do not go together (give one of them)");
    call->format = format;
    return TRUE;
}

static gboolean apply_option(Parser *parser, const char *name, const char *value, GError **error)
{
    Call *call = parser->call;
    if (g_str_equal(name, "json") || g_str_equal(name, "csv"))
        return set_format(call, g_str_equal(name, "json") ? OUTPUT_JSON : OUTPUT_CSV, error);
    if (g_str_equal(name, "data"))
        call->data = value;
    else if (g_str_equal(name, "server"))
        call->server = value;
    else if (g_str_equal(name, "config"))
        call->config = value;
    else if (g_str_equal(name, "help"))
        parser->help = TRUE;
    else if (g_str_equal(name, "version"))
        call->version = TRUE;
    else if (call_get(call, name))
        return fail(error, ERROR_USAGE, "--%s is given twice (give it once)", name);
    else
        call_set(call, name, value);
    return TRUE;
}

static gboolean read_option(Parser *parser, const char *word, GError **error)
{
    const char *start = word + strspn(word, "-");
    const char *equals = strchr(start, '=');
    g_autofree char *name = g_strndup(start, strcspn(start, "="));
    const Option *option = start == word + 2 ? find_option(parser->call->command, name) : NULL;
    if (!option)
        return refuse_option(parser->call->command, word, name, error);
    if (!option->value && equals)
        return fail(error, ERROR_USAGE, "--%s takes no value (leave out \"%s\")", name, equals);
    if (!option->value)
        return apply_option(parser, name, "true", error);

    const char *value = equals ? equals + 1 : "";
    if (!equals && *parser->next && !g_str_has_prefix(*parser->next, "--"))
        value = *parser->next++;
    if (!*value)
        return fail(error, ERROR_USAGE, "--%s needs a value (write --%s %s)", name, name, option->value);
    return apply_option(parser, name, value, error);
}

static gboolean read_word(Parser *parser, const char *word, GError **error)
{
    Call *call = parser->call;
    if (!parser->options_ended && g_str_equal(word, "--")) {
        parser->options_ended = TRUE;
        return TRUE;
    }
    if (!parser->options_ended && word[0] == '-' && word[1])
        return read_option(parser, g_str_equal(word, "-h") ? "--help" : word, error);
    if (!call->command) {
        call->command = command_find(word, error);
        return call->command != NULL;
    }
    g_ptr_array_add(parser->operands, g_strdup(word));
    parser->options_ended |= call->command->operand == OPERAND_COMMAND;
    return TRUE;
}

static gboolean check_operands(Call *call, GError **error)
{
    const Command *command = call->command;
    if (!command)
        return fail(error, ERROR_USAGE, "no command was given (jobtrail help lists them)");
    const char *first = call->operands[0];
    if (command->operand == OPERAND_COMMAND)
        return first || fail(error, ERROR_USAGE, "%s needs a command (write jobtrail %s %s)", command->name,
                             command->name, command->operand_help);
    if (command->operand == OPERAND_WORDS)
        return first || fail(error, ERROR_USAGE, "%s needs more words (write jobtrail %s %s)", command->name,
                             command->name, command->operand_help);
    if (first && call->operands[1])
        return fail(error, ERROR_USAGE, "\"%s\" is one word too many (write jobtrail %s %s)",
                    call->operands[1], command->name, command->operand_help);
    if (command->operand == OPERAND_JOB && (!first || !*first))
        return fail(error, ERROR_USAGE, "%s needs a job (give its id, or \"last\" for your latest)",
                    command->name);
    if (command->operand == OPERAND_JOB)
        call_set(call, "job", first);
    return TRUE;
}

static gboolean check_server(Call *call, GError **error)
{
    call->local = call->command->local_only;
    if (call->server && call->data)
        return fail(error, ERROR_USAGE, "--server and --data do not go together (give one of them)");
    if (call->server && call->local)
        return fail(error, ERROR_USAGE,
                    "%s works only on a store on this host (leave out --server, and name one with --data)",
                    call->command->name);
    return TRUE;
}

gboolean arguments_parse(Call *call, char **words, GError **error)
{
    g_autoptr(GPtrArray) operands = g_ptr_array_new_with_free_func(g_free);
    Parser parser = {call, words, operands};
    while (*parser.next) {
        if (!read_word(&parser, *parser.next++, error))
            return FALSE;
    }
    if (parser.help && call->command != &command_help) {
        g_ptr_array_set_size(operands, 0);
        g_ptr_array_add(operands, call->command ? g_strdup(call->command->name) : NULL);
        call->command = &command_help;
    }
    g_ptr_array_add(operands, NULL);
    call->operands = (char **)g_ptr_array_free(g_steal_pointer(&operands), FALSE);
    return call->version || (check_operands(call, error) && check_server(call, error));
}
