#include "server/secret.h"

#include <string.h>
#include <sys/random.h>

#include "base/credentials.h"
#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "sink/token_file.h"

enum {
    RANDOM_BYTES = 32,
    LEAST_LENGTH = 32,
};

char *secret_new(GError **error)
{
    guint8 random[RANDOM_BYTES];
    if (getrandom(random, sizeof random, 0) == sizeof random)
        return g_compute_checksum_for_data(G_CHECKSUM_SHA256, random, sizeof random);
    fail_errno(error, "cannot make a secret");
    return NULL;
}

gboolean secret_create_file(const char *path, const char *what, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_EXISTS))
        return TRUE;
    g_autofree char *secret = secret_new(error);
    g_autofree char *line = secret ? g_strconcat(secret, "\n", NULL) : NULL;
    if (!line || !file_replace(path, line, strlen(line), FILE_DURABLE, error))
        return FALSE;
    log_line("made %s in %s", what, path);
    return TRUE;
}

char *secret_read_file(const char *path, const char *what, GError **error)
{
    g_autofree char *secret = private_file_read(path, what, error);
    if (secret && strlen(g_strstrip(secret)) < LEAST_LENGTH) {
        fail(error, ERROR_INVALID, "the %s %s is short enough to guess (fill it with `openssl rand -hex 32`)",
             what, path);
        return NULL;
    }
    return g_steal_pointer(&secret);
}

gboolean secrets_equal(const char *a, const char *b)
{
    g_autofree char *first = g_compute_checksum_for_string(G_CHECKSUM_SHA256, a, -1);
    g_autofree char *second = g_compute_checksum_for_string(G_CHECKSUM_SHA256, b, -1);
    volatile guint8 difference = 0;
    for (gsize i = 0; first[i]; i++)
        difference |= first[i] ^ second[i];
    return difference == 0;
}
