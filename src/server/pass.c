#include "server/pass.h"

#include <string.h>

#include "record/json.h"
#include "server/secret.h"

void pass_clear(Pass *pass)
{
    g_clear_pointer(&pass->id, g_free);
    g_clear_pointer(&pass->realm, g_free);
    g_clear_pointer(&pass->path, g_free);
}

static char *append_signature(const char *body, PassKind kind, const char *key)
{
    g_autofree char *message = g_strconcat(kind == PASS_LINK ? "link " : "session ", body, NULL);
    g_autofree char *signature =
        g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)key, strlen(key), message, -1);
    return g_strconcat(body, ".", signature, NULL);
}

char *pass_sign(const Pass *pass, const char *key)
{
    g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
    g_autoptr(json_t) fields = json_pack("[ssIIsb]", id, pass->realm, (json_int_t)pass->uid,
                                         (json_int_t)pass->expiry_us, pass->path, pass->secure);
    g_autofree char *text = json_dumps(fields, JSON_COMPACT);
    g_autofree char *body = g_base64_encode((const guchar *)text, strlen(text));
    g_strdelimit(g_strdelimit(body, "+", '-'), "/", '_')[strcspn(body, "=")] = '\0';
    return append_signature(body, pass->kind, key);
}

gboolean pass_read(const char *text, PassKind kind, const char *key, Pass *pass)
{
    g_autofree char *body = g_strndup(text, strcspn(text, "."));
    g_autofree char *expected = append_signature(body, kind, key);
    if (!secrets_equal(text, expected))
        return FALSE;
    g_autofree char *padded = g_strconcat(g_strdelimit(g_strdelimit(body, "-", '+'), "_", '/'),
                                          &"==="[(strlen(body) + 3) % 4], NULL);
    gsize size = 0;
    g_autofree guchar *decoded = g_base64_decode(padded, &size);
    g_autoptr(json_t) fields = json_loadb((const char *)decoded, size, 0, NULL);
    const char *id, *realm, *path;
    json_int_t uid, expiry_us;
    gboolean secure;
    if (json_unpack(fields, "[ssIIsb]", &id, &realm, &uid, &expiry_us, &path, &secure) != 0)
        return FALSE;
    *pass = (Pass){kind, g_strdup(id), g_strdup(realm), uid, expiry_us, g_strdup(path), secure};
    return TRUE;
}
