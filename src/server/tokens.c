#include "server/tokens.h"

#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"

#define SCHEME "Bearer "

enum {
    DIGEST_BYTES = 32,
    ADVISED_LENGTH = 16,
};

typedef struct {
    guint8 digest[DIGEST_BYTES];
    Grant grant;
} Accepted;

struct Tokens {
    char *path;
    struct stat read; /* the file as it was then */
    LogFault fault;

    GMutex lock;
    GArray *accepted;
};

static void digest_of(const char *secret, guint8 *digest)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    gsize size = DIGEST_BYTES;
    g_checksum_update(checksum, (const guchar *)secret, (gssize)strlen(secret));
    g_checksum_get_digest(checksum, digest, &size);
}

static gboolean digests_equal(const guint8 *a, const guint8 *b)
{
    volatile guint8 difference = 0;
    for (gsize i = 0; i < DIGEST_BYTES; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}

static const Accepted *find(const GArray *accepted, const guint8 *digest)
{
    const Accepted *found = NULL;
    for (guint i = 0; i < accepted->len; i++) {
        if (digests_equal(g_array_index(accepted, Accepted, i).digest, digest))
            found = &g_array_index(accepted, Accepted, i);
    }
    return found;
}

static gboolean load(Tokens *tokens, GError **error)
{
    struct stat status = {0};
    stat(tokens->path, &status);
    g_autoptr(GArray) listed = token_file_read(tokens->path, error);
    if (!listed)
        return FALSE;
    g_autoptr(GArray) accepted = g_array_new(FALSE, FALSE, sizeof(Accepted));
    for (guint i = 0; i < listed->len; i++) {
        const Token *token = &g_array_index(listed, Token, i);
        Accepted entry = {.grant = {token->role, g_intern_string(token->cluster)}};
        digest_of(token->secret, entry.digest);
        if (find(accepted, entry.digest))
            return fail(error, ERROR_FAILED, "%s lists a token twice (keep one of the lines)", tokens->path);
        if (strlen(token->secret) < ADVISED_LENGTH)
            log_line("%s has a token that is short enough to guess (use `openssl rand -hex 32`)",
                     tokens->path);
        g_array_append_val(accepted, entry);
    }
    g_mutex_lock(&tokens->lock);
    g_clear_pointer(&tokens->accepted, g_array_unref);
    tokens->accepted = g_steal_pointer(&accepted);
    g_mutex_unlock(&tokens->lock);
    tokens->read = status;
    return TRUE;
}

Tokens *tokens_open(const char *path, GError **error)
{
    Tokens *tokens = g_new0(Tokens, 1);
    tokens->path = g_strdup(path);
    g_mutex_init(&tokens->lock);
    if (load(tokens, error))
        return tokens;
    tokens_free(tokens);
    return NULL;
}

void tokens_free(Tokens *tokens)
{
    g_clear_pointer(&tokens->accepted, g_array_unref);
    g_mutex_clear(&tokens->lock);
    g_free(tokens->path);
    g_free(tokens);
}

static gboolean is_unchanged(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size && a->st_ctim.tv_sec == b->st_ctim.tv_sec &&
           a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

void tokens_refresh(Tokens *tokens)
{
    struct stat status;
    g_autoptr(GError) error = NULL;
    if (stat(tokens->path, &status) == 0 && is_unchanged(&status, &tokens->read))
        return;
    if (load(tokens, &error)) {
        tokens->fault = (LogFault){0};
        log_line("%s has changed; tokens in it: %u", tokens->path, tokens->accepted->len);
    } else {
        log_fault(&tokens->fault, "the earlier tokens stay valid: %s", error->message);
    }
}

gboolean tokens_check(Tokens *tokens, const char *authorization, Grant *grant)
{
    if (!authorization || g_ascii_strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
        return FALSE;
    guint8 digest[DIGEST_BYTES];
    digest_of(authorization + strlen(SCHEME), digest);
    g_mutex_lock(&tokens->lock);
    const Accepted *found = find(tokens->accepted, digest);
    if (found)
        *grant = found->grant;
    g_mutex_unlock(&tokens->lock);
    return found != NULL;
}
