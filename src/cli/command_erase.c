#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/own_store.h"
#include "store/upkeep.h"

static char *describe(const gint64 *counts)
{
    return g_strdup_printf("jobs %" G_GINT64_FORMAT ", links %" G_GINT64_FORMAT ", roll-ups %" G_GINT64_FORMAT
                           ", unplaced records %" G_GINT64_FORMAT,
                           counts[DATA_JOBS], counts[DATA_LINKS], counts[COUNT_ROLLUPS],
                           counts[COUNT_UNPLACED]);
}

static gboolean confirm(Call *call, const ErasedUser *user, GError **error)
{
    Upkeep found = {.dry_run = TRUE};
    if (!store_erase(call->store, user, &found, error))
        return FALSE;
    g_autofree char *what = describe(found.counts);
    log_line("this erases all that the store has of %s, and cannot be undone: %s", call_get(call, "user"),
             what);
    if (!isatty(STDIN_FILENO))
        return fail(error, ERROR_USAGE,
                    "nothing was erased, because there is no terminal to ask on (add --yes)");
    fputs("Type yes to go on: ", stderr);
    char answer[8] = "";
    return (fgets(answer, sizeof answer, stdin) && g_str_equal(answer, "yes\n")) ||
           fail(error, ERROR_FAILED, "nothing was erased");
}

static void put_outcome(Call *call, const gint64 *counts)
{
    if (counts[DATA_JOBS] + counts[DATA_LINKS] + counts[COUNT_ROLLUPS] + counts[COUNT_UNPLACED] == 0)
        log_line("the store had nothing of %s", call_get(call, "user"));
    log_line("on a cluster where no record has both their name and their uid, erase each of the two");
    if (counts[COUNT_UNFINISHED] > 0)
        log_line("jobs that were still waiting or running: %" G_GINT64_FORMAT
                 " (they may be recorded anew, so erase again once they have ended)",
                 counts[COUNT_UNFINISHED]);
    if (counts[COUNT_SHARED_UIDS] > 0)
        log_line("their uid has also had another name, so jobs and links that have only the uid were left");
    log_line("this does not reach journals, backups, other sinks or stores, running jobs, "
             "or other users' records that name this user");
    g_autoptr(json_t) document = json_object();
    json_put_number(document, "jobs", counts[DATA_JOBS]);
    json_put_number(document, "unfinished_jobs", counts[COUNT_UNFINISHED]);
    json_put_number(document, "links", counts[DATA_LINKS]);
    json_put_number(document, "rollups", counts[COUNT_ROLLUPS]);
    json_put_number(document, "unplaced", counts[COUNT_UNPLACED]);
    g_autofree char *what = describe(counts);
    if (!call_put_data(call, document, "jobs,unfinished_jobs,links,rollups,unplaced"))
        g_string_append_printf(call->page->text, "Erased: %s\n", what);
}

static gboolean perform(Call *call, GError **error)
{
    ErasedUser user = {call_get(call, "user"), UNKNOWN, call_get(call, "cluster")};
    if (!user.name || call->operands[0])
        return fail(error, ERROR_USAGE, "erase needs one user (write jobtrail erase --user NAME)");
    if (g_ascii_string_to_signed(user.name, 10, 0, G_MAXUINT32, &user.uid, NULL))
        user.name = NULL;
    Upkeep erased = {0};
    if (!own_store_open(call, STORE_CHANGE, error) ||
        (!call_get(call, "yes") && !confirm(call, &user, error)) ||
        !store_erase(call->store, &user, &erased, error))
        return FALSE;
    put_outcome(call, erased.counts);
    return TRUE;
}

static const Option options[] = {
    {"user", "USER", "whose data, by name or uid"},
    {"cluster", "NAME", "only on this cluster"},
    {"yes", NULL, "do not ask for confirmation"},
    {0},
};

const Command command_erase = {
    "erase",
    "remove all of one user's data from the store",
    OPERAND_OPTIONAL,
    "",
    options,
    perform,
    .local_only = TRUE,
};
