/* A job file is named SUBMITTED.ID, and with MAX_INFO_DIRS is in a numbered folder. It is a shell script that
 * exports the submitter's environment and has the user's input between two marks. */
#include "scheduler/lsf/spool.h"

#include <string.h>

#include "base/clock.h"
#include "base/path.h"
#include "scheduler/log_values.h"

#define INPUT_START "# LSBATCH: User input\n"
#define INPUT_END "\n# LSBATCH: End user input"
#define AFTER_COMMAND "\nExitStat=$?\nwait"
#define HERE_WORD "_USER_SCRIPT_"

/* Each line that only looks like a variable's first costs a search of the whole file. */
#define MOST_FALSE_STARTS 100

/* A file that is still without its marks then is of another form. */
#define WRITING_US (15 * SECOND_US)

static gboolean is_folder(const char *name)
{
    return log_number(name) >= 0;
}

static gboolean read_name(const char *path, gint64 *submitted, gint64 *id)
{
    const char *name = path_name(path);
    *submitted = log_take_number(&name);
    if (*submitted <= 0 || *submitted > G_MAXUINT32 || *name++ != '.')
        return FALSE;
    *id = log_take_number(&name);
    return *id != UNKNOWN && !*name;
}

static char *job_of(const char *path)
{
    gint64 submitted, id;
    return read_name(path, &submitted, &id) ? log_job_id(id, UNKNOWN) : NULL;
}

/* NAME='value'; export NAME, where the value may have any number of lines. Returns what follows, or NULL. */
static const char *read_variable(const char *line, GString *environment, int *false_starts)
{
    gsize length = strcspn(line, "=\n");
    if (*line == '#' || !g_str_has_prefix(line + length, "='"))
        return NULL;
    g_autofree char *closing = g_strdup_printf("'; export %.*s\n", (int)length, line);
    const char *value = line + length + 2, *end = strstr(value, closing);
    *false_starts += !end;
    if (!end)
        return NULL;
    g_string_append_len(environment, line, (gssize)length + 1);
    g_string_append_c(g_string_append_len(environment, value, end - value), '\0');
    return end + strlen(closing);
}

/* Returns where the user's input starts, or NULL. */
static const char *read_environment(const char *line, GString *environment)
{
    for (int false_starts = 0; line && !g_str_has_prefix(line, INPUT_START);) {
        if (false_starts > MOST_FALSE_STARTS)
            return NULL;
        const char *next = read_variable(line, environment, &false_starts), *newline = strchr(line, '\n');
        line = next ? next : newline ? newline + 1 : NULL;
    }
    return line ? line + strlen(INPUT_START) : NULL;
}

/* A script from bsub's standard input is wrapped in a here-document. */
static GBytes *unwrap(const char *start, const char *end)
{
    gsize tail = strlen(AFTER_COMMAND);
    if ((gsize)(end - start) >= tail && memcmp(end - tail, AFTER_COMMAND, tail) == 0)
        end -= tail;
    const char *newline = memchr(start, '\n', end - start);
    gboolean wrapped = newline && *start == '(' && g_strstr_len(start, newline - start, "<<_USER_");
    const char *closing = wrapped ? g_strrstr_len(newline, end - newline, "\n" HERE_WORD "\n") : NULL;
    return closing && closing > newline ? g_bytes_new(newline + 1, closing - newline - 1)
                                        : g_bytes_new(start, end - start);
}

SubmissionRecord *lsf_job_file_parse(GBytes *content)
{
    g_autoptr(GString) environment = g_string_new(NULL);
    const char *start = read_environment(g_bytes_get_data(content, NULL), environment);
    const char *end = start ? g_strrstr(start, INPUT_END) : NULL;
    if (!end)
        return NULL;
    SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->script = unwrap(start, end);
    submission->environment = g_string_free_to_bytes(g_steal_pointer(&environment));
    return submission;
}

/* The file as a whole is not kept, since the secrets in it could not be told from the script. */
static Record *gap_new(gint64 time_us)
{
    GapRecord *gap = record_new(RECORD_GAP);
    gap->run = time_us;
    gap->cause = g_strdup("script-missed");
    gap->detail = g_strdup("LSF's job file has no marks around the user's input");
    gap->count = 1;
    return &gap->head;
}

static SpoolStatus read_job(G_GNUC_UNUSED void *data, int spool, const char *path, RecordBatch *records)
{
    g_autoptr(GBytes) content = NULL;
    gint64 modified_us, submitted = 0, id;
    SpoolStatus status = spool_read_file(spool, path, &content, &modified_us);
    if (status != SPOOL_WHOLE)
        return status;
    Record *record = (Record *)lsf_job_file_parse(content);
    if (!record && ABS(g_get_real_time() - modified_us) < WRITING_US)
        return SPOOL_PARTIAL;
    if (!record)
        record = gap_new(modified_us);
    read_name(path, &submitted, &id);
    record->job = job_of(path);
    record->time_us = submitted * SECOND_US;
    g_ptr_array_add(records, record);
    return SPOOL_WHOLE;
}

const SpoolLayout lsf_spool_layout = {
    .scheduler = "LSF",
    .advice = "run as root, or as LSF's administrator where root is squashed",
    .progress = "archived",
    .is_folder = is_folder,
    .job_of = job_of,
    .read = read_job,
};
