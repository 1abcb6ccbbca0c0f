#include "cli/fetcher.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/credential.h"

#define UNIX_SCHEME "unix:"
#define LARGEST_ANSWER GIB
#define CONNECT_TIMEOUT_SECONDS 5L

#define CURL_FUNCTIONS(each)                                                                                 \
    each(easy_init) each(easy_setopt) each(easy_perform) each(easy_getinfo) each(easy_strerror)              \
        each(easy_cleanup)

#define DECLARE(name) __typeof__ (&curl_##name)(name);
static struct {
    CURL_FUNCTIONS(DECLARE)
} curl;

struct Fetcher {
    const Config *config;
    CURL *handle;
    char fault[CURL_ERROR_SIZE];
};

static size_t gather(const char *data, size_t size, size_t count, void *body)
{
    return g_string_append_len(body, data, (gssize)(size * count))->len > LARGEST_ANSWER ? 0 : size * count;
}

static void trust_only(CURL *handle, const Config *config, const char *ca_file)
{
    g_autofree char *path = config_resolve_path(config, ca_file);
    gboolean directory = g_file_test(path, G_FILE_TEST_IS_DIR);
    curl.easy_setopt(handle, CURLOPT_CAINFO, directory ? NULL : path);
    curl.easy_setopt(handle, CURLOPT_CAPATH, directory ? path : NULL);
}

Fetcher *fetcher_new(const Config *config, GError **error)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
    gboolean whole = library != NULL;
#define FIND(name) whole = whole && (*(void **)&curl.name = dlsym(library, "curl_" #name));
    CURL_FUNCTIONS(FIND)
    CURL *handle = whole ? curl.easy_init() : NULL;
    if (!handle) {
        fail(error, ERROR_FAILED, "cannot load %s (install libcurl)", whole ? "libcurl" : dlerror());
        return NULL;
    }
    Fetcher *fetcher = g_new(Fetcher, 1);
    *fetcher = (Fetcher){config, handle};
    gint64 timeout_us = MIN(config_number(config, "client", "timeout"), DAY_US);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(timeout_us / MILLISECOND_US));
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
    curl.easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl.easy_setopt(handle, CURLOPT_PROXY, "");
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, gather);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, fetcher->fault);
    if (config_text(config, "client", "ca_file"))
        trust_only(handle, config, config_text(config, "client", "ca_file"));
    return fetcher;
}

void fetcher_free(Fetcher *fetcher)
{
    curl.easy_cleanup(fetcher->handle);
    g_free(fetcher);
}

/* The message leaves the URL out, since it may hold a password. */
gboolean fetcher_check_url(const char *url, GError **error)
{
    return g_regex_match_simple("^(unix:.+|(?i)https?://[^/@?#]+(/[^?#]*)?)\\z", url, G_REGEX_RAW, 0) ||
           fail(error, ERROR_USAGE, "a server's URL is malformed (write https://HOST:PORT or unix:PATH)");
}

GString *fetcher_get(Fetcher *fetcher, const char *url, const char *target, long *status, GError **error)
{
    const char *socket = g_str_has_prefix(url, UNIX_SCHEME) ? url + strlen(UNIX_SCHEME) : NULL;
    g_autofree char *header = socket ? NULL : credential_make(fetcher->config, url, target, error);
    if (!socket && !header)
        return NULL;
    g_autofree char *whole = g_strconcat(socket ? "http://localhost" : url, target, NULL);
    g_autoptr(GString) body = g_string_new(NULL);
    struct curl_slist headers = {header};
    CURL *handle = fetcher->handle;
    *fetcher->fault = '\0';
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, header ? &headers : NULL);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, body);
    CURLcode code = curl.easy_setopt(handle, CURLOPT_UNIX_SOCKET_PATH, socket);
    code = code ? code : curl.easy_setopt(handle, CURLOPT_URL, whole);
    code = code ? code : curl.easy_perform(handle);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, NULL);
    if (code != CURLE_OK) {
        fail(error, ERROR_FAILED, "no answer from %s: %s", url,
             *fetcher->fault && !socket ? fetcher->fault : curl.easy_strerror(code));
        return NULL;
    }
    curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, status);
    return g_steal_pointer(&body);
}
