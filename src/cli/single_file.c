/* The data is compressed and in base64, so no text of a user's meets the browser's parser of HTML. */
#include "cli/single_file.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/api.h"
#include "base/error.h"
#include "base/files.h"
#include "web/bundle.h"
#include "web/gzip.h"

#define OUTPUT "-"

static gboolean fail_to_write(const char *path, GError **error)
{
    fail_errno(error, "cannot write %s", path);
    error_advise(error, "give --html another file");
    return FALSE;
}

gboolean single_file_check(const Call *call, GError **error)
{
    const char *path = call_get(call, "html");
    if (call->format != OUTPUT_TEXT)
        return fail(error, ERROR_USAGE, "--html is a format of its own (leave out --json and --csv)");
    if (!*path)
        return fail(error, ERROR_USAGE, "--html names no file (write --html FILE)");
    if (!web_check_built(error))
        return FALSE;
    if (g_str_equal(path, OUTPUT))
        return TRUE;
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return fail(error, ERROR_FAILED, "%s is not a plain file (name one, or - for standard output)", path);
    g_autofree char *directory = g_path_get_dirname(path);
    return access(directory, W_OK | X_OK) == 0 || fail_to_write(path, error);
}

/* As the browser will have it, since the policy names it by its digest. */
static char *find_inline(const char *page, const char *ending, GError **error)
{
    g_autofree char *name = g_strconcat("single-", page, ending, NULL);
    const WebFile *file = web_find(name);
    if (!file ||
        g_regex_match_simple("</(script|style)|<!--", file->data, G_REGEX_RAW | G_REGEX_CASELESS, 0)) {
        fail(error, ERROR_FAILED, "this program has no %s that can go into a page (build it again)", name);
        return NULL;
    }
    return g_strdelimit(g_strdup(file->data), "\r", '\n');
}

static char *digest_of(const char *text)
{
    guint8 digest[32];
    gsize size = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

static void append_head(GString *html, const char *script, const char *style)
{
    g_autofree char *script_digest = digest_of(script);
    g_autofree char *style_digest = digest_of(style);
    g_string_append_printf(
        html,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; script-src 'sha256-%s';"
        " style-src 'sha256-%s'; img-src data:; base-uri 'none'; form-action 'none'\">\n"
        "<meta name=\"referrer\" content=\"no-referrer\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta name=\"color-scheme\" content=\"light dark\">\n"
        "<title>jobtrail</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>%s</style>\n</head>\n",
        script_digest, style_digest, style);
}

static void append_data(GString *html, const char *id, const void *data, gsize size)
{
    g_autoptr(GBytes) packed = gzip_bytes(data, size);
    g_autofree char *text = g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    g_string_append_printf(html, "<script type=\"application/gzip\" id=\"%s\">", id);
    g_string_append(g_string_append(html, text), "</script>\n");
}

/* The draft's name is new, since others may write to the directory. */
static gboolean replace(const char *path, const GString *html, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *draft = g_build_filename(directory, ".jobtrail-XXXXXX", NULL);
    auto_descriptor file = g_mkstemp_full(draft, O_WRONLY | O_CLOEXEC, 0600);
    if (file >= 0 && file_write_all(file, html->str, html->len) && fsync(file) == 0 &&
        rename(draft, path) == 0)
        return TRUE;
    fail_to_write(path, error);
    if (file >= 0)
        unlink(draft);
    return FALSE;
}

gboolean single_file_write(Call *call, const char *page, const json_t *document, GBytes *numbers,
                           GError **error)
{
    g_autofree char *script = single_file_check(call, error) ? find_inline(page, ".js", error) : NULL;
    g_autofree char *style = script ? find_inline(page, ".css", error) : NULL;
    if (!style)
        return FALSE;
    g_autoptr(GString) html = g_string_new(NULL);
    append_head(html, script, style);
    g_string_append(html, "<body>\n<noscript>This file needs JavaScript.</noscript>\n");
    g_autofree char *json = json_dumps(document, API_DUMP_FLAGS | JSON_COMPACT);
    append_data(html, "document", json, strlen(json));
    if (numbers)
        append_data(html, "numbers", g_bytes_get_data(numbers, NULL), g_bytes_get_size(numbers));
    g_string_append_printf(html, "<script>%s</script>\n</body>\n</html>\n", script);

    if (!g_str_equal(call_get(call, "html"), OUTPUT))
        return replace(call_get(call, "html"), html, error);
    g_string_append_len(call->page->text, html->str, (gssize)html->len);
    return TRUE;
}
