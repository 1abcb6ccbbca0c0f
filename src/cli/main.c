#include <locale.h>

#include "base/error.h"
#include "cli/arguments.h"

static gboolean perform(Call *call, GError **error)
{
    if (!call->version)
        return call->command->perform(call, error);
    g_string_append(call->page->text, "jobtrail " JOBTRAIL_VERSION "\n");
    return TRUE;
}

int main(int argc, char **argv)
{
    g_set_prgname("jobtrail");
    /* Only the character set: numbers and messages are the same everywhere. */
    setlocale(LC_CTYPE, "");

    g_autoptr(GError) error = NULL;
    g_autoptr(Call) call = call_new();
    if (!arguments_parse(call, argv + (argc > 0), &error) || !perform(call, &error) ||
        !call_flush(call, &error))
        return error_report(error);
    return call->status;
}
