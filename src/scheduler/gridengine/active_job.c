#include "scheduler/gridengine/active_job.h"

#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/list.h"
#include "base/units.h"
#include "scheduler/gridengine/fields.h"
#include "scheduler/users.h"

#define ACTIVE_JOBS "/active_jobs/"
#define MOST_FILE_BYTES (16 * MIB)

gboolean active_path_parse(const char *directory, ActivePath *path)
{
    const char *marker = directory ? g_strrstr(directory, ACTIVE_JOBS) : NULL;
    g_auto(GStrv) names = g_strsplit(marker ? marker + strlen(ACTIVE_JOBS) : "", "/", -1);
    g_auto(GStrv) numbers = g_strsplit(names[0] ? names[0] : "", ".", -1);
    if (g_strv_length(numbers) != 2 || g_strv_length(names) > 2)
        return FALSE;
    *path = (ActivePath){g_strndup(directory, marker - directory), gridengine_number(numbers[0]),
                         gridengine_number(numbers[1]), g_strdup(names[1])};
    return path->number > 0 && path->task > 0;
}

void active_path_clear(ActivePath *path)
{
    g_free(path->spool);
    g_free(path->parallel_task);
}

/* Open Cluster Scheduler has a scope in the site's PREFIX-jobs.slice, or a slice of scopes for a job with
 * parallel tasks. Univa names a cgroup JOB.TASK. */
char *active_path_find_cgroup(const ActivePath *path, const char *cgroup)
{
    g_autofree char *pattern = g_strdup_printf(
        "^.*?/(?:([^/]+)-jobs\\.slice/\\1(?:\\.|-jobs-)%1$" G_GINT64_FORMAT "(?:\\.%2$" G_GINT64_FORMAT
        ")?\\.(?:scope|slice)|%1$" G_GINT64_FORMAT "\\.%2$" G_GINT64_FORMAT ")(?=/|$)",
        path->number, path->task);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, cgroup, 0, &match) ? g_match_info_fetch(match, 0) : NULL;
}

static GBytes *read_file(const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    auto_descriptor file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MOST_FILE_BYTES)
        return NULL;
    return file_read_from(file, MOST_FILE_BYTES);
}

/* A list of the file's lines. In the environment, a value's newlines and backslashes are escaped. */
static GBytes *read_lines(const char *directory, const char *name, gboolean escaped)
{
    g_autoptr(GBytes) bytes = read_file(directory, name);
    if (!bytes)
        return NULL;
    GString *list = g_string_sized_new(g_bytes_get_size(bytes));
    for (const char *at = g_bytes_get_data(bytes, NULL); *at; at++) {
        if (escaped && at[0] == '\\' && (at[1] == 'n' || at[1] == '\\'))
            g_string_append_c(list, *++at == 'n' ? '\n' : '\\');
        else
            g_string_append_c(list, *at == '\n' ? '\0' : *at);
    }
    g_autoptr(GBytes) unended = g_string_free_to_bytes(list);
    return list_new(g_bytes_get_data(unended, NULL), g_bytes_get_size(unended));
}

/* A user's text with a newline could add a setting, but not remove the real one. */
static const char *lookup_once(GBytes *config, const char *name)
{
    const char *value = NULL;
    gsize length = strlen(name);
    for (const char *line = NULL; (line = list_next(config, line));) {
        if (strncmp(line, name, length) != 0 || line[length] != '=')
            continue;
        if (value)
            return NULL;
        value = line + length + 1;
    }
    return value;
}

static GBytes *read_command(GBytes *config)
{
    const char *word = list_lookup(config, "script_file");
    if (!word)
        return NULL;
    GString *command = g_string_new(NULL);
    list_append(command, word);
    for (const char *line = NULL; (line = list_next(config, line));) {
        if (g_str_has_prefix(line, "job_arg") && (word = strchr(line, '=')))
            list_append(command, word + 1);
    }
    return g_string_free_to_bytes(command);
}

/* Where a path is a directory, the shepherd makes a file in it. Only the user could look whether it is one,
 * but the default is the working directory. */
static char *name_output(GBytes *config, const char *setting, char letter, const JobStateRecord *state)
{
    const char *path = list_lookup(config, setting);
    if (!path || !state->directory || !state->name)
        return NULL;
    g_autofree char *whole = *path == '/' ? g_strdup(path) : g_build_filename(state->directory, path, NULL);
    if (!g_str_equal(whole, state->directory) && !g_str_has_suffix(whole, "/"))
        return g_steal_pointer(&whole);
    g_autofree char *name = g_strdup_printf("%s.%c%s", state->name, letter, state->head.job);
    return g_build_filename(whole, name, NULL);
}

/* Each line starts with a host. */
static void read_nodes(const char *directory, JobStateRecord *state)
{
    g_autoptr(GBytes) lines = read_lines(directory, "pe_hostfile", FALSE);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) nodes = g_string_new(NULL);
    for (const char *line = NULL; (line = list_next(lines, line));) {
        g_autofree char *node = g_strndup(line, strcspn(line, ". "));
        if (*node && g_hash_table_add(seen, g_strdup(node)))
            list_append(nodes, node);
    }
    if (!nodes->len)
        return;
    state->nodes = g_bytes_new(nodes->str, nodes->len);
    state->node_count = g_hash_table_size(seen);
}

/* The master's word counts for more, and it alone can number the attempts. */
static JobStateRecord *make_state(const char *directory, GBytes *config, gint64 number, const ActiveJob *job)
{
    JobStateRecord *state = gridengine_state_new(number, job->task, STATE_FROM_LOG);
    state->head.time_us = g_get_real_time();
    state->state = JOB_RUNNING;
    state->name = g_strdup(list_lookup(config, "job_name"));
    state->user = g_strdup(lookup_once(config, "job_owner"));
    state->uid = job->uid;
    state->account = gridengine_account(lookup_once(config, "acct_project"), lookup_once(config, "account"));
    state->partition = g_strdup(lookup_once(config, "queue"));
    state->submitted_us = gridengine_submitted_us(gridengine_number(lookup_once(config, "submission_time")));
    state->cpus = gridengine_number(lookup_once(config, "pe_slots"));
    state->command = read_command(config);
    state->directory = g_strdup(list_lookup(config, "cwd"));
    state->stdout_path = name_output(config, "stdout_path", 'o', state);
    state->stderr_path = g_strcmp0(list_lookup(config, "merge_stderr"), "1") == 0
                             ? g_strdup(state->stdout_path)
                             : name_output(config, "stderr_path", 'e', state);
    read_nodes(directory, state);
    return state;
}

/* The script's path is made here, since the one in `config` is the user's choice for a binary job. */
static void read_submission(const char *directory, const ActivePath *path, GBytes *config, ActiveJob *job)
{
    g_autofree char *name = g_strdup_printf("job_scripts/%" G_GINT64_FORMAT, path->number);
    const char *started = list_lookup(config, "script_file");
    auto_record SubmissionRecord *submission = record_new(RECORD_SUBMISSION);
    submission->head.job = g_strdup(job->state->head.job);
    submission->head.time_us = job->state->submitted_us;
    submission->script = read_file(path->spool, name);
    submission->environment = read_lines(directory, "environment", TRUE);
    gboolean usable = submission->head.time_us != UNKNOWN && submission->environment;
    job->script_is_lost = started && g_str_has_suffix(started, name) && !(usable && submission->script);
    if (usable && !job->script_is_lost)
        job->submission = g_steal_pointer(&submission);
}

gboolean active_job_read(const char *directory, ActiveJob *job)
{
    g_auto(ActivePath) path = {0};
    g_autofree char *pid_file = g_build_filename(directory, "pid", NULL);
    struct stat started;
    if (!active_path_parse(directory, &path) || lstat(pid_file, &started) != 0)
        return FALSE;
    g_autoptr(GBytes) config = read_lines(directory, "config", FALSE);
    if (!config)
        return FALSE;
    const char *owner = lookup_once(config, "job_owner");
    gboolean is_array = path.task > 1 || gridengine_number(lookup_once(config, "ja_task_id")) > 0;
    *job = (ActiveJob){is_array ? path.task : 0, owner ? users_uid_of(owner) : UNKNOWN,
                       gridengine_number(lookup_once(config, "add_grp_id"))};
    if (job->gid == 0)
        job->gid = UNKNOWN;
    if (path.parallel_task)
        return TRUE;
    job->state = make_state(directory, config, path.number, job);
    job->state->started_us = MAX(started.st_mtime * SECOND_US, job->state->submitted_us);
    read_submission(directory, &path, config, job);
    if (job->state->submitted_us == UNKNOWN)
        record_clear(&job->state);
    return TRUE;
}

void active_job_clear(ActiveJob *job)
{
    record_clear(&job->state);
    record_clear(&job->submission);
}
