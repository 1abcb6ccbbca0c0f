#include "cli/credential.h"

#include <munge.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "api/route.h"
#include "base/error.h"
#include "base/library.h"
#include "base/text.h"
#include "record/record.h"

enum {
    LIFETIME_SECONDS = 120 /* also how far the two hosts' clocks may differ */
};

#define MUNGE_FUNCTIONS(each) each(ctx_create) each(ctx_destroy) each(ctx_set) each(ctx_strerror) each(encode)

#define DECLARE(name) __typeof__ (&munge_##name)(name);
static struct {
    MUNGE_FUNCTIONS(DECLARE)
} munge;

#define FIND(name) {"munge_" #name, &munge.name},
static const LibraryFunction functions[] = {MUNGE_FUNCTIONS(FIND){0}};

static gboolean find_reader(const Config *config, gint64 *uid, GError **error)
{
    const char *name = config_text(config, "client", "server_user");
    if (!name || (text_to_integer(name, uid) && *uid >= 0 && *uid < G_MAXUINT32))
        return TRUE;
    const struct passwd *user = getpwnam(name);
    if (!user) {
        fail(error, ERROR_INVALID, "there is no user %s (give the uid that the server runs as)", name);
        return config_blame(config, "client", "server_user", error);
    }
    *uid = user->pw_uid;
    return TRUE;
}

char *credential_make(const Config *config, const char *url, const char *target, GError **error)
{
    gint64 reader = UNKNOWN;
    if (!find_reader(config, &reader, error) || !library_load("libmunge.so.2", functions, "MUNGE", error))
        return NULL;
    const char *socket = config_text(config, "client", "munge_socket");
    munge_ctx_t context = munge.ctx_create();
    munge.ctx_set(context, MUNGE_OPT_TTL, LIFETIME_SECONDS);
    if (socket)
        munge.ctx_set(context, MUNGE_OPT_SOCKET, socket);
    if (reader != UNKNOWN)
        munge.ctx_set(context, MUNGE_OPT_UID_RESTRICTION, (uid_t)reader);

    g_autofree char *payload = api_credential_payload(url, target);
    char *credential = NULL, *header = NULL;
    if (munge.encode(&credential, context, payload, (int)strlen(payload)) == EMUNGE_SUCCESS)
        header = g_strconcat("MUNGE ", credential, NULL);
    else
        fail(error, ERROR_FAILED,
             "MUNGE cannot say who you are: %s (start munged, or set munge_socket in [client])",
             munge.ctx_strerror(context));
    free(credential);
    munge.ctx_destroy(context);
    return header;
}
