#include "cli/doctor/checkup.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/document.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

static const char *const state_names[] = {"ok", "warning", "broken", "unchecked", "skipped", NULL};

void checkup_note(Checkup *checkup, const char *fact, gboolean value)
{
    json_object_set_new(checkup->facts, fact, json_boolean(value));
}

gboolean checkup_knows(const Checkup *checkup, const char *fact)
{
    return json_is_true(json_object_get(checkup->facts, fact));
}

/* Takes over `value`. */
static void send_message(const Checkup *checkup, const char *kind, json_t *value)
{
    g_autoptr(json_t) message = json_pack("{so}", kind, value);
    char *text = json_dumps(message, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    file_write_all(checkup->pipe, line, strlen(line));
    free(text);
}

static void put_printable(json_t *line, const char *name, const char *text)
{
    g_autofree char *printable = text ? text_printable(text) : NULL;
    json_put_text(line, name, printable);
}

void checkup_say(Checkup *checkup, CheckState state, const char *advice, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *summary = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    json_t *line = json_object();
    json_put_text(line, "check", checkup->check);
    put_printable(line, "subject", checkup->subject);
    document_put_choice(line, "state", state, state_names);
    put_printable(line, "summary", summary);
    put_printable(line, "advice", advice);
    if (checkup->pipe >= 0)
        send_message(checkup, "line", line);
    else
        json_array_append_new(checkup->lines, line);
}

static gboolean checkup_lacks_rights(const GError *error)
{
    return geteuid() != 0 && strcasestr(error->message, g_strerror(EACCES));
}

void checkup_blame(Checkup *checkup, CheckState state, const char *advice, const GError *error)
{
    g_auto(GStrv) parts = g_regex_split_simple(" \\(([^()]* [^()]*)\\)\\z", error->message, G_REGEX_RAW, 0);
    const char *summary = parts[0] ? parts[0] : "it failed";
    if (checkup_lacks_rights(error))
        checkup_say(checkup, CHECK_UNCHECKED, "run this as root", "%s", summary);
    else
        checkup_say(checkup, state, parts[0] && parts[1] ? parts[1] : advice, "%s", summary);
}

void checkup_extend(Checkup *checkup, gint64 more_us)
{
    send_message(checkup, "more_us", json_integer(more_us));
}

/* One that is stuck must not keep the caller's pipes open, so even its log goes through the parent. */
static G_GNUC_NORETURN void run_child(Checkup *checkup, const Check *check, int pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(pipe, STDOUT_FILENO);
    dup2(pipe, STDERR_FILENO);
    checkup->pipe = pipe;
    check->run(checkup);
    send_message(checkup, "facts", json_incref(checkup->facts));
    _exit(0);
}

/* Returns FALSE for the child's last. */
static gboolean take_message(Checkup *checkup, const char *text, gint64 *deadline_us)
{
    g_autoptr(json_t) message = json_loads(text, 0, NULL);
    *deadline_us =
        g_get_monotonic_time() + checkup->patience_us + MAX(json_get_number(message, "more_us"), 0);
    if (!message)
        g_printerr("%s\n", text);
    if (json_object_get(message, "line"))
        json_array_append(checkup->lines, json_object_get(message, "line"));
    return json_object_update(checkup->facts, json_object_get(message, "facts")) != 0;
}

static gboolean follow_child(Checkup *checkup, int pipe, GError **error)
{
    g_autoptr(GString) unread = g_string_new(NULL);
    gint64 deadline_us = g_get_monotonic_time() + checkup->patience_us;
    for (;;) {
        char piece[4096];
        gint64 left_ms = CLAMP((deadline_us - g_get_monotonic_time()) / MILLISECOND_US, 0, G_MAXINT);
        if (poll(&(struct pollfd){pipe, POLLIN}, 1, (int)left_ms) == 0)
            return fail(error, ERROR_TIMEOUT,
                        "the check did not finish (look for a hung mount with jobtrail doctor --mounts, or "
                        "raise --timeout)");
        gssize size = read(pipe, piece, sizeof piece);
        if (size <= 0)
            return fail(error, ERROR_FAILED, "the check died (report this as a bug)");
        g_string_append_len(unread, piece, size);
        for (char *end; (end = strchr(unread->str, '\n')); g_string_erase(unread, 0, end + 1 - unread->str)) {
            *end = '\0';
            if (!take_message(checkup, unread->str, &deadline_us))
                return TRUE;
        }
    }
}

static gboolean run_apart(Checkup *checkup, const Check *check, GError **error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return fail_errno(error, "cannot start the check");
    auto_descriptor reading = ends[0];
    int child = fork();
    if (child == 0)
        run_child(checkup, check, ends[1]);
    descriptor_clear(&ends[1]);
    if (child < 0)
        return fail_errno(error, "cannot start the check");
    gboolean finished = follow_child(checkup, reading, error);
    kill(child, SIGKILL);
    waitpid(child, NULL, WNOHANG);
    return finished;
}

void checkup_run(Checkup *checkup, const Check *checks)
{
    checkup->pipe = -1;
    for (const Check *check = checks; check->name; check++) {
        g_autoptr(GError) error = NULL;
        checkup->check = check->name;
        if (check->needs && !checkup_knows(checkup, check->needs))
            checkup_say(checkup, CHECK_UNCHECKED, NULL, "this needs the %s", check->needs);
        else if (!run_apart(checkup, check, &error))
            checkup_blame(checkup, CHECK_BROKEN, NULL, error);
    }
}
