#include <fcntl.h>
#include <locale.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/arguments.h"

/* Output meant for a closed standard descriptor must not land in the next file that is opened. Writes to
 * these still fail, and a recorded command still finds them closed. */
static void reserve_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
}

static gboolean perform(Call *call, GError **error)
{
    if (!call->version)
        return call->command->perform(call, error);
    g_string_append(call->page->text, "jobtrail " JOBTRAIL_VERSION "\n");
    return TRUE;
}

int main(int argc, char **argv)
{
    reserve_standard_descriptors();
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
