/* What a job did to each file, directory or mount, or the calls that failed. */
#include "api/file_use.h"
#include "api/question.h"
#include "base/error.h"

static const char *const levels[] = {"file", "directory", "mount", NULL};

static const char *const orders[] = {"bytes",  "read", "write", "calls", "metadata",
                                     "errors", "time", "path",  NULL};

/* In the order of `orders`. The rows are sorted by the sum of these fields. */
static const char *const order_fields[][2] = {
    {"read_bytes", "write_bytes"},
    {"read_bytes"},
    {"write_bytes"},
    {"reads", "writes"},
    {"metadata_calls"},
    {"errors"},
    {"io_seconds"},
    {"path"},
};

static void keep_mount(json_t *rows, const char *field, const char *mount)
{
    for (gsize i = json_array_size(rows); mount && i-- > 0;) {
        g_autofree char *its = json_dup_text(json_array_get(rows, i), field);
        if (g_strcmp0(its, mount) != 0)
            json_array_remove(rows, i);
    }
}

static gboolean check_failed(const Request *request, GError **error)
{
    if (request_text(request, "by") || request_text(request, "sort") || request_text(request, "mount"))
        return fail(error, ERROR_USAGE, "--failed lists calls by time (leave out --by, --sort and --mount)");
    return TRUE;
}

static json_t *answer(const Request *request, GError **error)
{
    gint64 level = LEVEL_FILE, order = 0, limit = 0;
    gboolean failed = FALSE;
    if (!request_word(request, "by", levels, &level, error) ||
        !request_word(request, "sort", orders, &order, error) ||
        !request_count(request, "limit", &limit, error) || !request_flag(request, "failed", &failed, error) ||
        (failed && !check_failed(request, error)))
        return NULL;
    g_autoptr(Job) job = request_load_job(request, JOB_PART_TOTALS | JOB_PART_FILES, error);
    if (!job ||
        !request_check_choice(request, "node", job->nodes, offsetof(Record, node), "records", error) ||
        !request_check_choice(request, "mount", job->mounts, offsetof(MountRecord, path), "calls", error))
        return NULL;

    const char *node = request_text(request, "node");
    json_t *rows = failed ? file_use_failed_calls(job, node) : file_use_rows(job, (FileLevel)level, node);
    keep_mount(rows, level == LEVEL_MOUNT ? "path" : "mount", request_text(request, "mount"));
    if (!failed)
        document_sort(rows, order_fields[order][0], order_fields[order][1]);
    while (limit > 0 && (gint64)json_array_size(rows) > limit)
        json_array_remove(rows, failed ? 0 : json_array_size(rows) - 1);
    return rows;
}

static const char *const parameters[] = {JOB_PARAMETERS, "node",  "mount",  "by",
                                         "sort",         "limit", "failed", NULL};

const Question question_files = {"files", parameters, answer};
