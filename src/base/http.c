#include "base/http.h"

#include <curl/curl.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/credentials.h"
#include "base/error.h"
#include "base/files.h"
#include "base/library.h"
#include "base/log.h"
#include "base/saved_text.h"
#include "base/text.h"
#include "base/units.h"

#define LIBRARY "libcurl.so.4"
#define UNIX_SCHEME "unix:"
#define LARGEST_ANSWER MIB
#define LONGEST_QUOTE 300
#define CONNECT_TIMEOUT_SECONDS 10L

/* A server that refuses a request while its body is still coming resets the connection, and the reason can be
 * lost. So a larger body waits for the server's leave. */
#define LARGEST_UNANNOUNCED_BODY (256 * KIB)

#define CURL_FUNCTIONS(each)                                                                                 \
    each(global_init) each(easy_init) each(easy_setopt) each(easy_perform) each(easy_getinfo)                \
        each(easy_strerror) each(easy_cleanup) each(slist_append) each(slist_free_all)

#define DECLARE(name) __typeof__ (&curl_##name)(name);
static struct {
    CURL_FUNCTIONS(DECLARE)
} curl;

struct HttpClient {
    CURL *handle;
    char *url;
    char *origin;
    Credentials *credentials; /* may be NULL */
    GString *answer;          /* this and the next are those of the request under way */
    gsize largest_answer;
    gint64 retry_after_us;
    gint64 timeout_us;
    char fault[CURL_ERROR_SIZE];
};

#define FIND(name) {"curl_" #name, &curl.name},
static const LibraryFunction functions[] = {CURL_FUNCTIONS(FIND){0}};

static gboolean load_library(GError **error)
{
    static gboolean started;
    if (!library_load(LIBRARY, functions, "libcurl", error))
        return FALSE;
    started = started || curl.global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
    return started || fail(error, ERROR_FAILED, "libcurl does not start (check its TLS library)");
}

/* "SCHEME://HOST[:PORT]" in lower case and without the scheme's usual port, or NULL. */
static char *split_url(const char *url, const char **path)
{
    g_autoptr(GRegex) form = g_regex_new("^(https?)://([\\w.-]+|\\[[0-9a-f:.]+\\])(:\\d+)?(?=/|\\z)",
                                         G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int end = 0;
    if (!g_regex_match(form, url, 0, &match) || !g_match_info_fetch_pos(match, 0, NULL, &end))
        return NULL;
    *path = url + end;
    char *origin = g_ascii_strdown(url, end);
    if (g_str_has_suffix(origin, g_str_has_prefix(origin, "https") ? ":443" : ":80"))
        *strrchr(origin, ':') = '\0';
    return origin;
}

static size_t gather(const char *data, size_t size, size_t count, void *context)
{
    HttpClient *client = context;
    if (client->answer->len + size * count > client->largest_answer)
        return 0;
    g_string_append_len(client->answer, data, (gssize)(size * count));
    return size * count;
}

static size_t read_header(const char *line, size_t size, size_t count, void *context)
{
    static const char name[] = "Retry-After:";
    HttpClient *client = context;
    gint64 seconds;
    if (size * count < strlen(name) || g_ascii_strncasecmp(line, name, strlen(name)) != 0)
        return size * count;
    g_autofree char *value = g_strndup(line + strlen(name), size * count - strlen(name));
    if (text_to_integer(g_strstrip(value), &seconds))
        client->retry_after_us = CLAMP(seconds, 0, DAY_US / SECOND_US) * SECOND_US;
    return size * count;
}

static gboolean use_file(HttpClient *client, const Config *config, const char *section, const char *key,
                         CURLoption option, GError **error)
{
    if (!config_text(config, section, key))
        return TRUE;
    g_autofree char *path = config_resolve_path(config, config_text(config, section, key));
    if (!g_str_has_prefix(client->origin, "https"))
        return fail(error, ERROR_INVALID, "%s has no effect without TLS (start the url with https://)", key);
    if (access(path, R_OK) != 0) {
        fail_errno(error, "cannot read the %s %s", key, path);
        return error_advise(error, "correct its path or its permissions");
    }
    char start[3];
    if (file_read_small(AT_FDCWD, path, start, sizeof start) == 2 && saved_text_utf16(start, 2))
        return fail(error, ERROR_INVALID, "the %s %s is in UTF-16 (save it as plain text)", key, path);
    if (option == CURLOPT_CAINFO) {
        gboolean directory = g_file_test(path, G_FILE_TEST_IS_DIR);
        curl.easy_setopt(client->handle, directory ? CURLOPT_CAINFO : CURLOPT_CAPATH, NULL);
        option = directory ? CURLOPT_CAPATH : CURLOPT_CAINFO;
    }
    CURLcode code = curl.easy_setopt(client->handle, option, path);
    return code == CURLE_OK ||
           fail(error, ERROR_INVALID, "libcurl cannot use the %s: %s", key, curl.easy_strerror(code));
}

static void set_constants(HttpClient *client)
{
    CURL *handle = client->handle;
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_PROXY, "");
    curl.easy_setopt(handle, CURLOPT_PATH_AS_IS, 1L);
    curl.easy_setopt(handle, CURLOPT_KEYPASSWD, ""); /* else a locked key asks the terminal */
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "jobtrail/" JOBTRAIL_VERSION);
    curl.easy_setopt(handle, CURLOPT_ERRORBUFFER, client->fault);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, gather);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, client);
    curl.easy_setopt(handle, CURLOPT_HEADERFUNCTION, read_header);
    curl.easy_setopt(handle, CURLOPT_HEADERDATA, client);
    curl.easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, CONNECT_TIMEOUT_SECONDS);
}

static gboolean read_url(HttpClient *client, GError **error)
{
    const char *path;
    /* The message leaves the URL out, since it may hold a password. */
    if (!client->url || !(client->origin = split_url(client->url, &path)))
        return fail(error, ERROR_INVALID,
                    "the url is malformed (write https://HOST[:PORT]/PATH, with no user or password)");
    return !g_regex_match_simple("[?&](p|password|token)=", path, G_REGEX_RAW | G_REGEX_CASELESS, 0) ||
           fail(error, ERROR_INVALID, "the url has a secret in it (use password_file or token_file)");
}

static gboolean open_handle(HttpClient *client, const Config *config, const char *section, GError **error)
{
    if (!load_library(error))
        return FALSE;
    if (!(client->handle = curl.easy_init()))
        return fail(error, ERROR_FAILED, "libcurl gives no handle");
    client->timeout_us = config_number(config, section, "timeout");
    set_constants(client);
    return TRUE;
}

static gboolean use_own_certificate(HttpClient *client, const Config *config, const char *section,
                                    GError **error)
{
    if (config_text(config, section, "key_file") && !config_text(config, section, "certificate_file"))
        return fail(error, ERROR_INVALID, "a key_file needs its certificate (set certificate_file)");
    return use_file(client, config, section, "certificate_file", CURLOPT_SSLCERT, error) &&
           use_file(client, config, section, "key_file", CURLOPT_SSLKEY, error);
}

HttpClient *http_client_new_for(const char *url, const Config *config, const char *section, GError **error)
{
    g_autoptr(HttpClient) client = g_new0(HttpClient, 1);
    client->url = g_strdup(url);
    if (!read_url(client, error) || !open_handle(client, config, section, error) ||
        !use_own_certificate(client, config, section, error) ||
        !use_file(client, config, section, "ca_file", CURLOPT_CAINFO, error))
        return NULL;
    return g_steal_pointer(&client);
}

gboolean http_is_socket(const char *url)
{
    return g_str_has_prefix(url, UNIX_SCHEME) && url[strlen(UNIX_SCHEME)];
}

HttpClient *http_client_new_anonymous(const char *url, const Config *config, const char *section,
                                      GError **error)
{
    g_autoptr(HttpClient) client = g_new0(HttpClient, 1);
    client->url = g_strdup(url);
    client->origin = http_is_socket(url) ? g_strdup(url) : NULL;
    if ((!client->origin && !read_url(client, error)) || !open_handle(client, config, section, error))
        return NULL;
    if (http_is_socket(url))
        curl.easy_setopt(client->handle, CURLOPT_UNIX_SOCKET_PATH, url + strlen(UNIX_SCHEME));
    if (g_str_has_prefix(client->origin, "https") &&
        !use_file(client, config, section, "ca_file", CURLOPT_CAINFO, error))
        return NULL;
    return g_steal_pointer(&client);
}

HttpClient *http_client_new(const Config *config, const char *section, GError **error)
{
    return http_client_new_for(config_text(config, section, "url"), config, section, error);
}

gboolean http_client_log_in(HttpClient *client, const Config *config, const char *section,
                            const char *token_scheme, GError **error)
{
    if (!(client->credentials = credentials_new(config, section, token_scheme, error)))
        return FALSE;
    if (credentials_header(client->credentials) && http_is_exposed(client))
        log_line("%s has no TLS, so the secret of [%s] can be read on the network", client->origin, section);
    return TRUE;
}

void http_client_free(HttpClient *client)
{
    g_clear_pointer(&client->credentials, credentials_free);
    if (client->handle)
        curl.easy_cleanup(client->handle);
    g_free(client->url);
    g_free(client->origin);
    g_free(client);
}

/* Only the path of the wanted URL reaches libcurl, so no way of writing it can lead elsewhere. */
static char *resolve(const HttpClient *client, const char *url, GError **error)
{
    if (http_is_socket(client->origin) && g_str_has_prefix(url, client->origin) &&
        url[strlen(client->origin)] == '/')
        return g_strconcat("http://localhost", url + strlen(client->origin), NULL);
    const char *path = url;
    g_autofree char *origin =
        url[0] == '/' && url[1] != '/' ? g_strdup(client->origin) : split_url(url, &path);
    if (g_strcmp0(origin, client->origin) == 0)
        return g_strconcat(client->origin, path, NULL);
    fail(error, ERROR_FAILED, "%s points to %s, which is not followed (if that is right, put it in url)",
         client->origin, origin ? origin : "a malformed address");
    return NULL;
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *name, const char *value)
{
    g_autofree char *line = value ? g_strconcat(name, ": ", value, NULL) : NULL;
    return line ? curl.slist_append(headers, line) : headers;
}

static CURLcode perform(HttpClient *client, const char *url, const HttpRequest *request, GString *answer)
{
    CURL *handle = client->handle;
    const char *authorization = request->authorization;
    if (!authorization && client->credentials)
        authorization = credentials_header(client->credentials);
    struct curl_slist *headers = add_header(NULL, "Authorization", authorization);
    gint64 timeout_us = request->timeout_us ? request->timeout_us : client->timeout_us;
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(MIN(timeout_us, DAY_US) / MILLISECOND_US));
    curl.easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request->method);
    curl.easy_setopt(handle, CURLOPT_HTTPGET, 1L);
    if (request->body) {
        gboolean announced = authorization && request->body->len > LARGEST_UNANNOUNCED_BODY;
        headers = add_header(headers, "Content-Type", request->content_type);
        headers = add_header(headers, "Content-Encoding", request->content_encoding);
        headers = curl.slist_append(headers, announced ? "Expect: 100-continue" : "Expect:");
        curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->len);
        curl.easy_setopt(handle, CURLOPT_POSTFIELDS, request->body->str);
    }
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    client->answer = answer;
    client->largest_answer = request->largest_answer ? request->largest_answer : LARGEST_ANSWER;
    client->fault[0] = '\0';
    client->retry_after_us = 0;
    CURLcode code = curl.easy_setopt(handle, CURLOPT_URL, url);
    if (code == CURLE_OK)
        code = curl.easy_perform(handle);
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, NULL);
    curl.slist_free_all(headers);
    return code;
}

static GString *exchange_once(HttpClient *client, const HttpRequest *request, long *status, GError **error)
{
    g_autofree char *url = resolve(client, request->url ? request->url : client->url, error);
    if (!url)
        return NULL;
    g_autoptr(GString) answer = g_string_new(NULL);
    CURLcode code = perform(client, url, request, answer);
    if (code == CURLE_OK) {
        curl.easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, status);
        return g_steal_pointer(&answer);
    }
    const char *cause =
        *client->fault && !http_is_socket(client->origin) ? client->fault : curl.easy_strerror(code);
    g_autofree char *too_much =
        g_strdup_printf("it sent over %zu MiB", (gsize)(client->largest_answer / MIB));
    fail(error, code == CURLE_OPERATION_TIMEDOUT ? ERROR_TIMEOUT : ERROR_FAILED, "no answer from %s: %s",
         client->origin, code == CURLE_WRITE_ERROR ? too_much : cause);
    return NULL;
}

GString *http_exchange(HttpClient *client, const HttpRequest *request, long *status, GError **error)
{
    GString *answer = exchange_once(client, request, status, error);
    gboolean refused = answer && (*status == 401 || *status == 403);
    if (!refused || !client->credentials || !credentials_refresh(client->credentials))
        return answer;
    g_string_free(answer, TRUE);
    return exchange_once(client, request, status, error);
}

char *http_quote(const HttpClient *client, const char *text)
{
    g_autofree char *copy = g_strdup(text);
    if (client->credentials)
        credentials_hide(client->credentials, copy);
    return g_strstrip(g_strndup(copy, LONGEST_QUOTE));
}

const char *http_origin(const HttpClient *client)
{
    return client->origin;
}

gint64 http_retry_after_us(const HttpClient *client)
{
    return client->retry_after_us;
}

gboolean http_is_exposed(const HttpClient *client)
{
    return !g_regex_match_simple("^unix:|^https:|^http://(localhost|127[0-9.]+|\\[::1\\])(:|\\z)",
                                 client->origin, G_REGEX_RAW, 0);
}
