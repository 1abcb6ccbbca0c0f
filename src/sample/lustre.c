#include <string.h>

#include "base/files.h"
#include "base/units.h"
#include "sample/traffic.h"

#define NEWER "sys/kernel/debug/lustre/llite"
#define OLDER "proc/fs/lustre/llite"

enum {
    READ_BYTES,
    WRITE_BYTES,
    READS,
    WRITES,
    OPENS,
    METADATA_CALLS,
    COLUMN_COUNT
};

/* A line is "NAME COUNT samples [UNIT] MIN MAX SUM", or ends at the unit. */
enum {
    COUNT_WORD = 1,
    SUM_WORD = 6
};

static const char *const metadata_calls[] = {
    "getattr", "setattr", "truncate", "create", "mknod",    "link",     "symlink",   "unlink",      "mkdir",
    "rmdir",   "rename",  "readdir",  "statfs", "getxattr", "setxattr", "listxattr", "removexattr", NULL};

static void take_line(guint64 *values, const char *line)
{
    g_auto(GStrv) words = traffic_split(line);
    guint length = g_strv_length(words);
    if (length <= COUNT_WORD)
        return;
    guint64 count = counter_parse(words[COUNT_WORD]);
    gboolean reads = g_str_equal(words[0], "read_bytes");
    if (reads || g_str_equal(words[0], "write_bytes")) {
        values[reads ? READS : WRITES] = count;
        values[reads ? READ_BYTES : WRITE_BYTES] = counter_parse(length > SUM_WORD ? words[SUM_WORD] : NULL);
    } else if (g_str_equal(words[0], "open")) {
        values[OPENS] = count;
    } else if (g_strv_contains(metadata_calls, words[0])) {
        values[METADATA_CALLS] = counter_sum(values[METADATA_CALLS], count);
    }
}

/* A line whose count is 0 is left out. */
static void read_client(const char *path, TrafficRow *row)
{
    g_autoptr(GBytes) content = row ? file_read(AT_FDCWD, path, MIB) : NULL;
    const char *text = content ? g_bytes_get_data(content, NULL) : NULL;
    if (!text || !g_str_has_prefix(text, "snapshot_time"))
        return;
    memset(row->values, 0, COLUMN_COUNT * sizeof *row->values);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        take_line(row->values, *line);
}

/* Each mount has a directory NAME-ID. */
static void read_directory(const char *root, const char *below, GPtrArray *rows)
{
    g_autofree char *directory = g_build_filename(root, below, NULL);
    g_autoptr(GDir) clients = g_dir_open(directory, 0, NULL);
    for (const char *client; clients && (client = g_dir_read_name(clients));) {
        g_autofree char *path = g_build_filename(directory, client, "stats", NULL);
        const char *dash = strrchr(client, '-');
        g_autofree char *name = dash ? g_strndup(client, dash - client) : NULL;
        if (name && g_file_test(path, G_FILE_TEST_EXISTS))
            read_client(path, traffic_add_row(rows, client, name));
    }
}

static void read_clients(const char *root, GPtrArray *rows)
{
    read_directory(root, NEWER, rows);
    if (!rows->len)
        read_directory(root, OLDER, rows);
}

const TrafficType lustre_traffic = {
    SOURCE_LUSTRE,
    {NEWER, OLDER},
    {
        [READ_BYTES] = {METRIC_READ_BYTES, 1},
        [WRITE_BYTES] = {METRIC_WRITE_BYTES, 1},
        [READS] = {METRIC_READS, 1},
        [WRITES] = {METRIC_WRITES, 1},
        [OPENS] = {METRIC_OPENS, 1},
        [METADATA_CALLS] = {METRIC_METADATA_CALLS, 1},
    },
    read_clients,
};
