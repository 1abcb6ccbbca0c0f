#include "cli/process_text.h"

#include <string.h>

#include "base/path.h"

static const char *describe_executable(Page *page, const json_t *process)
{
    const char *executable = format_text(page, process, "executable");
    return executable ? executable : "(unknown)";
}

/* Its arguments, or else its executable. */
static const char *process_text_command(Page *page, const json_t *process)
{
    const char *command = format_command(page, process, "arguments");
    command = command ? command : describe_executable(page, process);
    return json_is_true(json_object_get(process, "forked")) ? page_join(page, "(fork)", " ", command)
                                                            : command;
}

const char *process_text_commands(Page *page, const GPtrArray *processes)
{
    const json_t *first = processes->pdata[0];
    for (guint i = 1; i < processes->len; i++) {
        json_t *arguments = json_object_get(processes->pdata[i], "arguments");
        if (!json_equal(json_object_get(first, "arguments"), arguments))
            return page_join(page, describe_executable(page, first), " ", page_glyph(page, "…", "..."));
    }
    return process_text_command(page, first);
}

const char *process_text_ending(Page *page, const json_t *process)
{
    if (field_is(process, "outcome", "killed")) {
        const char *signal = format_signal(page, process, "signal");
        return signal ? signal : "killed";
    }
    if (field_is(process, "outcome", "exited") && json_get_number(process, "exit_code") == 0)
        return "ok";
    if (field_is(process, "outcome", "exited"))
        return page_join(page, "exit", " ", format_integer(page, process, "exit_code"));
    if (field_is(process, "outcome", "replaced"))
        return "exec";
    return field_is(process, "outcome", "gone") ? "not seen" : format_text(page, process, "outcome");
}

Style process_text_style(const json_t *process)
{
    if (field_is(process, "outcome", "killed") || json_get_number(process, "exit_code") > 0)
        return STYLE_BAD;
    return field_is(process, "outcome", "running") ? STYLE_ACCENT : STYLE_FAINT;
}

static const char *describe_sender(Page *page, const json_t *killer)
{
    const char *name = path_name(format_text(page, killer, "executable"));
    const char *pid = format_integer(page, killer, "pid");
    name = name ? name : "another process of the job";
    return pid ? page_printf(page, "sent by %s (pid %s)", name, pid) : page_printf(page, "sent by %s", name);
}

const char *process_text_killer(Page *page, const json_t *process)
{
    const json_t *killer = json_object_get(process, "killed_by");
    if (field_is(killer, "kind", "out_of_memory"))
        return "out of memory";
    if (field_is(killer, "kind", "kernel"))
        return "sent by the kernel";
    if (field_is(killer, "kind", "self"))
        return "sent by itself";
    if (field_is(killer, "kind", "scheduler"))
        return "sent by the scheduler";
    if (field_is(killer, "kind", "outside"))
        return page_join(page, "sent from outside the job", " by uid ", format_integer(page, killer, "uid"));
    return field_is(killer, "kind", "job") ? describe_sender(page, killer) : NULL;
}

const char *process_text_likeness(Page *page, const json_t *process)
{
    const char *key = page_printf(page, "%d", json_is_true(json_object_get(process, "forked")));
    key = page_join(page, key, "\n", process_text_ending(page, process));
    key = page_join(page, key, "\n", process_text_killer(page, process));
    key = page_join(page, key, "\n", format_text(page, process, "step"));
    return page_join(page, key, "\n", describe_executable(page, process));
}
