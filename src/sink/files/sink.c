/* Documents in files: sarchive's tree, or JSON Lines. */
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "sink/documents/document_sink.h"
#include "sink/documents/line_file.h"
#include "sink/files/tree.h"

static const ConfigKey keys[] = {
    DOCUMENT_KEYS,
    PERIOD_KEY,
    {"sink.*", "format", CONFIG_CHOICE, "sarchive", "sarchive jsonl"},
    {"sink.*", "max_file_size", CONFIG_SIZE, "100M", "1K"},
    {"sink.*", "max_files", CONFIG_INTEGER, "10", "2"},
    {"sink.*", "group", CONFIG_TEXT},
    {0},
};

typedef struct {
    char *directory;
    char *period;
    Rotation rotation;
    char *prefix; /* of the names of JSON Lines files */
} Files;

static gboolean is_tree(const SinkSettings *settings)
{
    return g_str_equal(config_text(settings->config, settings->section, "format"), "sarchive");
}

static gboolean read_group(const SinkSettings *settings, gid_t *group, GError **error)
{
    const char *name = config_text(settings->config, settings->section, "group");
    if (!name)
        return TRUE;
    if (is_tree(settings))
        return fail(error, ERROR_INVALID, "sarchive's tree is private (remove group, or set format = jsonl)");
    const struct group *entry = getgrnam(name);
    if (!entry)
        return fail(error, ERROR_INVALID,
                    "there is no group \"%s\" (name that of the program that reads the files)", name);
    *group = entry->gr_gid;
    return TRUE;
}

/* A directory that is there already stays as the site made it. */
static gboolean make_directory(const Files *files, GError **error)
{
    gid_t group = files->rotation.group;
    if (g_file_test(files->directory, G_FILE_TEST_IS_DIR))
        return TRUE;
    if (!directory_make_private(files->directory, error))
        return FALSE;
    return group == NO_GROUP ||
           (chown(files->directory, (uid_t)-1, group) == 0 && chmod(files->directory, 0750) == 0) ||
           fail_errno(error, "cannot open %s to the group", files->directory);
}

static void close_files(void *outlet)
{
    Files *files = outlet;
    g_free(files->directory);
    g_free(files->period);
    g_free(files->prefix);
    g_free(files);
}

/* A replay has files of its own. In the live stream's, it would rotate away lines that nobody has read, and
 * might leave files that the server's user cannot write. */
static char *replay_prefix(void)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%Y%m%dT%H%M%SZ");
    return g_strdup_printf("export-%s-%d-", time, (int)getpid());
}

static void *open_files(const SinkSettings *settings, GError **error)
{
    const Config *config = settings->config;
    const char *section = settings->section, *path = config_text(config, section, "path");
    if (!path) {
        fail(error, ERROR_INVALID, "a files sink needs a directory (set path)");
        return NULL;
    }
    Files *files = g_new(Files, 1);
    *files = (Files){
        config_resolve_path(config, path),
        g_strdup(config_text(config, section, "period")),
        {config_number(config, section, "max_file_size"),
         settings->resumes ? config_number(config, section, "max_files") : 0, NO_GROUP},
        settings->resumes ? g_strdup("") : replay_prefix(),
    };
    if (read_group(settings, &files->rotation.group, error) && make_directory(files, error))
        return files;
    close_files(files);
    return NULL;
}

static gboolean send_to_tree(void *outlet, const GPtrArray *documents, GError **error)
{
    const Files *files = outlet;
    gboolean going = TRUE;
    for (guint i = 0; going && i < documents->len; i++)
        going = tree_write(files->directory, files->period, documents->pdata[i], error);
    return going;
}

static gboolean send_as_lines(void *outlet, const GPtrArray *documents, GError **error)
{
    const Files *files = outlet;
    gboolean going = make_directory(files, error);
    for (Stream stream = 0; going && stream < STREAM_COUNT; stream++) {
        g_autoptr(GPtrArray) own = g_ptr_array_new();
        for (guint i = 0; i < documents->len; i++) {
            if (((const Document *)documents->pdata[i])->stream == stream)
                g_ptr_array_add(own, documents->pdata[i]);
        }
        g_autofree char *path =
            g_strdup_printf("%s/%s%s.jsonl", files->directory, files->prefix, stream_names[stream]);
        going = line_file_append(path, &files->rotation, own, error);
    }
    return going;
}

static void *open_sink(const SinkSettings *settings, GError **error)
{
    static const OutletType tree = {open_files, send_to_tree, close_files, .is_archive = TRUE};
    static const OutletType lines = {open_files, send_as_lines, close_files};
    return document_sink_open(settings, is_tree(settings) ? &tree : &lines, error);
}

const SinkType files_sink = {
    "files", open_sink, document_sink_deliver, document_sink_close, document_sink_idle, keys};
