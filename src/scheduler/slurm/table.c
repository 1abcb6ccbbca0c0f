#include "scheduler/slurm/table.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/child.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"

#define TIMEOUT_US (2 * MINUTE_US)
#define MAX_OUTPUT_BYTES (4 * GIB)
#define MAX_ROW_BYTES (64 * MIB)
#define MAX_FIELD_BYTES (8 * KIB)

/* The first character is nowhere else in the delimiter, so the end of a field cannot pass for its start. */
void slurm_table_init(SlurmTable *table, guint columns, SlurmRowParser parser, SlurmJobReader reader,
                      void *data)
{
    *table = (SlurmTable){"|", columns, parser, reader, data, g_string_new(NULL)};
    guchar noise[sizeof table->delimiter - 2];
    if (TEMP_FAILURE_RETRY(getrandom(noise, sizeof noise, 0)) != sizeof noise)
        g_error("the kernel gave no random bytes");
    for (gsize i = 0; i < sizeof noise; i++)
        table->delimiter[i + 1] = "abcdefghijklmnopqrstuvwxyzABCDEF"[noise[i] % 32];
}

void slurm_table_clear(SlurmTable *table)
{
    g_string_free(table->rest, TRUE);
}

/* Reads one row and returns what follows it, or returns NULL and changes nothing if it is not yet whole. */
static char *take_row(SlurmTable *table, char *at, const char *end, char **fields)
{
    gsize length = strlen(table->delimiter);
    for (guint i = 0; i < table->columns; i++) {
        fields[i] = at;
        if (!(at = memmem(at, end - at, table->delimiter, length)))
            return NULL;
        at += length;
    }
    if (at == end)
        return NULL;
    fields[table->columns] = at;
    for (guint i = 0; i < table->columns; i++)
        fields[i][MIN(fields[i + 1] - fields[i] - (gssize)length, MAX_FIELD_BYTES)] = '\0';

    if (*at == '\n' && table->row_reader) {
        table->row_reader(table->data, fields);
        return at + 1;
    }
    auto_record JobStateRecord *job = *at == '\n' ? table->parser(fields) : NULL;
    if (job)
        table->reader(table->data, job);
    else
        table->rejected_rows++;
    return at + 1;
}

gboolean slurm_table_feed(void *data, const char *output, gsize size, GError **error)
{
    SlurmTable *table = data;
    GString *rest = g_string_append_len(table->rest, output, (gssize)size);
    g_autofree char **fields = g_new(char *, table->columns + 1);
    char *row = rest->str;
    for (char *next; (next = take_row(table, row, rest->str + rest->len, fields));)
        row = next;
    g_string_erase(rest, 0, row - rest->str);
    return rest->len <= MAX_ROW_BYTES || fail(error, ERROR_INVALID, "Slurm's answer has a row without end");
}

gboolean slurm_table_finish(const SlurmTable *table, GError **error)
{
    if (table->rest->len == 0 && table->rejected_rows == 0)
        return TRUE;
    return fail(error, ERROR_INVALID,
                "cannot understand Slurm's answer (jobtrail needs Slurm 20.11 or later)");
}

/* A service's PATH seldom has a Slurm that was installed under a prefix of its own. */
static char *find_program(const SlurmConf *conf, const char *name, GError **error)
{
    char *path = g_find_program_in_path(name);
    if (path)
        return path;
    g_autofree char *etc = g_path_get_dirname(conf->path);
    if (g_str_has_suffix(etc, "/etc")) {
        g_autofree char *beside = g_build_filename(etc, "..", "bin", name, NULL);
        path = g_find_program_in_path(beside);
    }
    if (!path)
        fail(error, ERROR_NOT_FOUND, "cannot find %s (add its directory to PATH)", name);
    return path;
}

gboolean slurm_table_run(SlurmTable *table, const SlurmClient *client, const char *const *arguments,
                         const char *variable, GError **error)
{
    g_auto(GStrv) words = g_strdupv((char **)arguments);
    char *program = find_program(client->conf, arguments[0], error);
    if (!program)
        return FALSE;
    g_free(words[0]);
    words[0] = program;

    g_autofree char *conf = g_strconcat("SLURM_CONF=", client->conf->path, NULL);
    const char *environment[] = {
        "PATH=/usr/bin:/bin",    "LC_ALL=C", "TZ=UTC0", "SLURM_TIME_FORMAT=%s",
        "SLURM_BITSTR_LEN=4096", conf,       variable,  NULL,
    };
    ChildCommand command = {(const char *const *)words, environment, TIMEOUT_US, MAX_OUTPUT_BYTES,
                            client->cancel};
    return child_run(&command, slurm_table_feed, table, error) && slurm_table_finish(table, error);
}
