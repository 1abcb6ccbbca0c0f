#include "api/file_use.h"
#include "base/log.h"
#include "cli/call.h"
#include "cli/render.h"

#define DIRECTORY_COLUMNS "path,mount,storage,nodes," FILE_USE_FIELDS ",first_used,last_used"

enum {
    TEXT_LIMIT = 40
};

static const char *choose_columns(const Call *call)
{
    if (call_get(call, "failed"))
        return "time,node,pid,process_number,executable,call,path,error,count";
    if (g_strcmp0(call_get(call, "by"), "mount") == 0)
        return "path,device,file_system,storage,shared,nodes," FILE_USE_FIELDS;
    if (g_strcmp0(call_get(call, "by"), "directory") == 0)
        return DIRECTORY_COLUMNS;
    return DIRECTORY_COLUMNS ",size_bytes,modified,read_over_size";
}

static gboolean perform(Call *call, GError **error)
{
    gboolean pattern = call_get(call, "pattern") != NULL, failed = call_get(call, "failed") != NULL;
    call_set(call, "pattern", NULL);
    g_autoptr(json_t) rows = call_ask(call, "files", error);
    if (!rows)
        return FALSE;
    if (call_put_data(call, rows, choose_columns(call)))
        return TRUE;
    const char *level = call_get(call, "by") ? call_get(call, "by") : "file";
    gsize limit = call_get(call, "limit") ? G_MAXSIZE : TEXT_LIMIT;
    if (json_array_size(rows) == 0)
        log_line("no %s of job %s is recorded", failed ? "failed call" : level, call_get(call, "job"));
    else if (failed)
        render_failed_calls(call->page, rows);
    else
        render_files(call->page, rows, &(FilesLayout){limit, 0, pattern, "--limit 0 lists them all"});

    g_autoptr(json_t) job = call_ask_about_job(call, "show", NULL, error);
    render_file_gaps(call->page, job);
    return job != NULL;
}

static const Option options[] = {
    {"by", "LEVEL", "a row for each file (the default), directory or mount"},
    {"sort", "ORDER", "bytes (the default), read, write, calls, metadata, errors, time or path"},
    {"node", "NAME", "only on this node"},
    {"mount", "PATH", "only on this mount"},
    {"pattern", NULL, "show how it was read: sizes, seeks, and the share of the file"},
    {"failed", NULL, "list failed execs, writes that found no room, and failed processes' last failed opens"},
    {"limit", "N", "at most N rows; 0 for all (default: 40, or all as JSON or CSV)"},
    {0},
};

const Command command_files = {
    "files", "list what a job read and wrote, by file, directory or mount", OPERAND_JOB, "JOB", options,
    perform,
};
