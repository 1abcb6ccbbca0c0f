#include "base/credentials.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/saved_text.h"
#include "base/units.h"

#define LARGEST_FILE MIB

struct Credentials {
    char *user; /* NULL with a token */
    char *path; /* NULL with neither */
    const char *token_scheme;
    char *secret;
    char *header;
};

char *private_file_read(const char *path, const char *what, GError **error)
{
    struct stat status;
    auto_descriptor file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    g_autoptr(GBytes) bytes =
        file >= 0 && fstat(file, &status) == 0 ? file_read_from(file, LARGEST_FILE) : NULL;
    if (!bytes) {
        fail_errno(error, "cannot read the %s %s", what, path);
        error_advise(error, "correct its path or its owner");
        return NULL;
    }
    if (status.st_mode & (S_IRWXG | S_IRWXO)) {
        fail(error, ERROR_FAILED, "the %s %s is open to other users (chmod 600 it)", what, path);
        return NULL;
    }
    char *text = saved_text_decode(bytes);
    if (!text)
        fail(error, ERROR_FAILED, "the %s %s is not text (save it as plain text, and a key in PEM)", what,
             path);
    return text;
}

static char *secret_file_read(const char *path, const char *what, GError **error)
{
    g_autofree char *text = private_file_read(path, what, error);
    if (!text)
        return NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        if ((*line)[strspn(*line, " \t")])
            return g_strdup(*line);
    }
    fail(error, ERROR_FAILED, "the %s %s is empty (put the secret on its first line)", what, path);
    return NULL;
}

char *password_file_read(const char *path, GError **error)
{
    char *password = secret_file_read(path, "password file", error);
    if (password && (g_ascii_isspace(*password) || g_ascii_isspace(password[strlen(password) - 1])))
        log_line("the password in %s begins or ends with a space, which counts as a part of it", path);
    return password;
}

static char *make_header(const Credentials *credentials, char *secret, GError **error)
{
    if (credentials->user) {
        g_autofree char *pair = g_strconcat(credentials->user, ":", secret, NULL);
        g_autofree char *coded = g_base64_encode((const guchar *)pair, strlen(pair));
        return g_strconcat("Basic ", coded, NULL);
    }
    if (g_regex_match_simple("^[ -~]+$", g_strstrip(secret), G_REGEX_RAW, 0))
        return g_strconcat(credentials->token_scheme, " ", secret, NULL);
    fail(error, ERROR_FAILED, "the token in %s is not printable ASCII (copy it in again)", credentials->path);
    return NULL;
}

static gboolean read_secret(Credentials *credentials, GError **error)
{
    g_autofree char *secret = credentials->user ? password_file_read(credentials->path, error)
                                                : secret_file_read(credentials->path, "token file", error);
    char *header = secret ? make_header(credentials, secret, error) : NULL;
    if (!header)
        return FALSE;
    g_free(credentials->secret);
    g_free(credentials->header);
    credentials->secret = g_steal_pointer(&secret);
    credentials->header = header;
    return TRUE;
}

static gboolean check_keys(const char *user, const char *password_file, const char *token_file,
                           GError **error)
{
    if (token_file && (user || password_file))
        return fail(error, ERROR_INVALID,
                    "there are two ways to log in (keep either token_file, or user and password_file)");
    if (!user != !password_file)
        return fail(error, ERROR_INVALID, "user and password_file go together (set both, or neither)");
    return !user || !strchr(user, ':') ||
           fail(error, ERROR_INVALID, "user cannot have a colon (put the password in password_file)");
}

Credentials *credentials_new(const Config *config, const char *section, const char *token_scheme,
                             GError **error)
{
    const char *user = config_text(config, section, "user");
    const char *password_file = config_text(config, section, "password_file");
    const char *token_file = !token_scheme ? NULL : config_text(config, section, "token_file");
    if (!check_keys(user, password_file, token_file, error))
        return NULL;
    const char *path = user ? password_file : token_file;
    Credentials *credentials = g_new(Credentials, 1);
    *credentials =
        (Credentials){g_strdup(user), path ? config_resolve_path(config, path) : NULL, token_scheme};
    if (!path || read_secret(credentials, error))
        return credentials;
    credentials_free(credentials);
    return NULL;
}

void credentials_free(Credentials *credentials)
{
    g_free(credentials->user);
    g_free(credentials->path);
    g_free(credentials->secret);
    g_free(credentials->header);
    g_free(credentials);
}

const char *credentials_header(const Credentials *credentials)
{
    return credentials->header;
}

gboolean credentials_refresh(Credentials *credentials)
{
    g_autofree char *last = g_strdup(credentials->header);
    return last && read_secret(credentials, NULL) && !g_str_equal(last, credentials->header);
}

static void blot(char *text, const char *secret)
{
    gsize length = strlen(secret);
    for (char *found = text; (found = strstr(found, secret)); found += length)
        memset(found, '*', length);
}

void credentials_hide(const Credentials *credentials, char *text)
{
    if (!credentials->header)
        return;
    blot(text, strchr(credentials->header, ' ') + 1);
    blot(text, credentials->secret);
}
