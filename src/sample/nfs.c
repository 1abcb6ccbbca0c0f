#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "sample/octal.h"
#include "sample/traffic.h"

enum {
    READ_BYTES,
    WRITE_BYTES,
    RECEIVED_BYTES,
    SENT_BYTES,
    READS,
    WRITES,
    OPENS,
    METADATA_CALLS,
    IO_MS,
    ERRORS
};

/* An operation's line is "NAME: calls transmissions timeouts sent received queue_ms rtt_ms execute_ms". */
enum {
    CALLS_WORD = 1,
    TIMEOUTS_WORD = 3,
    EXECUTE_WORD = 8
};

/* An idle mount makes these too. */
static const char *const keep_alives[] = {"NULL:", "RENEW:", "SEQUENCE:", NULL};

typedef struct {
    GPtrArray *rows;
    GHashTable *numbers; /* a mount's escaped path to its device number */
    GHashTable *seen;    /* the keys of the rows */
    TrafficRow *row;     /* that the lines are about; may be NULL */
    gboolean in_operations;
} Parser;

static void each_line(const char *root, const char *name, void (*take)(Parser *, const char *),
                      Parser *parser)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0;)
        take(parser, line);
    free(line);
    fclose(file);
}

static void take_number(Parser *parser, const char *line)
{
    g_auto(GStrv) words = strstr(line, " - nfs") ? traffic_split(line) : NULL;
    if (words && g_strv_length(words) > 4)
        g_hash_table_insert(parser->numbers, g_strdup(words[4]), g_strdup(words[2]));
}

/* "device SOURCE mounted on PATH with fstype TYPE". Mounts with one device number repeat the same counters,
 * so the first stands for all. */
static void begin_mount(Parser *parser, const char *line)
{
    parser->row = NULL;
    parser->in_operations = FALSE;
    g_auto(GStrv) words = strstr(line, " statvers=") ? traffic_split(line) : NULL;
    if (!words || g_strv_length(words) < 8 || !g_str_has_prefix(words[7], "nfs"))
        return;
    const char *number = g_hash_table_lookup(parser->numbers, words[4]);
    const char *key = number ? number : words[4];
    g_autofree char *path = octal_unescape(words[4]);
    if (g_hash_table_add(parser->seen, g_strdup(key)))
        parser->row = traffic_add_row(parser->rows, key, path);
}

static void add(guint64 *value, const char *word)
{
    *value = counter_sum(*value, counter_parse(word));
}

/* Version 4 leaves the opens of files out of "events:". */
static int column_of(const char *operation)
{
    if (g_str_equal(operation, "READ:") || g_str_equal(operation, "READ_PLUS:"))
        return READS;
    if (g_str_equal(operation, "OPEN:") || g_str_equal(operation, "OPEN_NOATTR:"))
        return OPENS;
    return g_str_equal(operation, "WRITE:") ? WRITES : METADATA_CALLS;
}

static void take_operation(guint64 *values, char *const *words)
{
    if (g_strv_contains(keep_alives, words[0]))
        return;
    if (!g_str_equal(words[0], "COMMIT:"))
        add(&values[column_of(words[0])], words[CALLS_WORD]);
    add(&values[ERRORS], words[TIMEOUTS_WORD]);
    add(&values[IO_MS], words[EXECUTE_WORD]);
}

/* "bytes:" has those read and written by programs, then with O_DIRECT, then from and to the server. */
static void take_figures(Parser *parser, char **words)
{
    guint64 *values = parser->row->values;
    guint length = g_strv_length(words);
    if (parser->in_operations && length > EXECUTE_WORD) {
        take_operation(values, words);
    } else if (length > 6 && g_str_equal(words[0], "bytes:")) {
        values[READ_BYTES] = counter_sum(counter_parse(words[1]), counter_parse(words[3]));
        values[WRITE_BYTES] = counter_sum(counter_parse(words[2]), counter_parse(words[4]));
        values[RECEIVED_BYTES] = counter_parse(words[5]);
        values[SENT_BYTES] = counter_parse(words[6]);
    } else if (length > 5 && g_str_equal(words[0], "events:")) {
        values[OPENS] = counter_parse(words[5]);
    } else if (length == 2 && g_str_equal(words[0], "age:")) {
        parser->row->age_us = (gint64)MIN(counter_parse(words[1]), G_MAXUINT32) * SECOND_US;
    } else if (length > 0 && g_str_equal(words[0], "per-op")) {
        parser->in_operations = TRUE;
        values[READS] = values[WRITES] = values[METADATA_CALLS] = values[IO_MS] = values[ERRORS] = 0;
    }
}

static void take_line(Parser *parser, const char *line)
{
    if (g_str_has_prefix(line, "device ") || g_str_has_prefix(line, "no device ")) {
        begin_mount(parser, line);
    } else if (parser->row && !(parser->in_operations && strstr(line, ": 0 0 0 "))) {
        g_auto(GStrv) words = traffic_split(line);
        take_figures(parser, words);
    }
}

static void read_mounts(const char *root, GPtrArray *rows)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Parser parser = {rows, numbers, seen};
    each_line(root, "proc/self/mountinfo", take_number, &parser);
    each_line(root, "proc/self/mountstats", take_line, &parser);
}

const TrafficType nfs_traffic = {
    SOURCE_NFS,
    {"proc/fs/nfsfs"},
    {
        [READ_BYTES] = {METRIC_READ_BYTES, 1},
        [WRITE_BYTES] = {METRIC_WRITE_BYTES, 1},
        [RECEIVED_BYTES] = {METRIC_RECEIVED_BYTES, 1},
        [SENT_BYTES] = {METRIC_SENT_BYTES, 1},
        [READS] = {METRIC_READS, 1},
        [WRITES] = {METRIC_WRITES, 1},
        [OPENS] = {METRIC_OPENS, 1},
        [METADATA_CALLS] = {METRIC_METADATA_CALLS, 1},
        [IO_MS] = {METRIC_IO_US, MILLISECOND_US},
        [ERRORS] = {METRIC_ERRORS, 1},
    },
    read_mounts,
};
