#include "cli/call.h"

enum {
    INDENT = 2
};

static void put_entry(Page *page, const char *term, int width, const char *meaning)
{
    page_pad(page, INDENT);
    page_put(page, STYLE_PLAIN, term);
    page_pad(page, INDENT + width + INDENT);
    page_put_wrapped(page, STYLE_PLAIN, meaning);
}

static const char *option_term(Page *page, const Option *option)
{
    return page_printf(page, "--%s", page_join(page, option->name, " ", option->value));
}

static void put_options(Page *page, const Command *command)
{
    g_autoptr(GPtrArray) options = command_options(command);
    int width = 0;
    for (guint i = 0; i < options->len; i++)
        width = MAX(width, page_width_of(option_term(page, options->pdata[i])));
    page_put_heading(page, "Options");
    for (guint i = 0; i < options->len; i++) {
        const Option *option = options->pdata[i];
        put_entry(page, option_term(page, option), width, option->help);
    }
}

static const char *command_term(Page *page, const Command *command)
{
    return page_join(page, command->name, " ", command->operand_help);
}

static void put_job_note(Page *page)
{
    page_end_line(page);
    page_put_wrapped(page, STYLE_PLAIN,
                     "JOB is an id such as 24, 12_3 or 12+1, or \"last\" for your latest job.");
}

static void put_overview(Page *page)
{
    page_put_wrapped(page, STYLE_PLAIN, "Usage: jobtrail COMMAND [OPTION...]");
    page_put_wrapped(page, STYLE_PLAIN, "Look up what batch jobs ran, what they used and how they ended.");
    int width = 0;
    for (gsize i = 0; commands[i]; i++)
        width = MAX(width, page_width_of(command_term(page, commands[i])));
    page_put_heading(page, "Commands");
    for (gsize i = 0; commands[i]; i++)
        put_entry(page, command_term(page, commands[i]), width, commands[i]->summary);
    put_options(page, NULL);
    put_job_note(page);
}

static void put_command(Page *page, const Command *command)
{
    page_put_wrapped(
        page, STYLE_PLAIN,
        page_printf(page, "Usage: jobtrail %s [OPTION...] %s", command->name, command->operand_help));
    page_put_wrapped(page, STYLE_PLAIN,
                     page_printf(page, "%c%s.", g_ascii_toupper(*command->summary), command->summary + 1));
    put_options(page, command);
    if (command->operand == OPERAND_JOB)
        put_job_note(page);
}

static gboolean perform(Call *call, GError **error)
{
    if (!call->operands[0]) {
        put_overview(call->page);
        return TRUE;
    }
    const Command *command = command_find(call->operands[0], error);
    if (command)
        put_command(call->page, command);
    return command != NULL;
}

const Command command_help = {
    "help", "list the commands, or the options of one", OPERAND_OPTIONAL, "[COMMAND]", NULL, perform,
};
