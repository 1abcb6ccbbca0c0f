#include "server/proof.h"

#include <munge.h>
#include <stdlib.h>
#include <string.h>

#include "api/route.h"
#include "record/record.h"

#define SCHEME "MUNGE "

/* "localhost" is another machine's name too, so only a server that no other can reach answers to it. */
GStrv proof_list_urls(const Config *config, const char *address)
{
    const char *named = config_text(config, "server", "urls");
    if (named)
        return api_split_urls(named);
    const char *scheme = config_text(config, "server", "certificate_file") ? "https" : "http";
    const char *of_clients = config_text(config, "client", "url");
    gboolean loopback = g_str_has_prefix(address, "127.") || g_str_has_prefix(address, "[::1]");
    gboolean wildcard = g_str_has_prefix(address, "0.0.0.0:") || g_str_has_prefix(address, "[::]");
    g_autoptr(GString) list = g_string_new(of_clients);
    g_string_append_printf(list, " %s://%s%s", scheme, loopback ? "localhost" : g_get_host_name(),
                           strrchr(address, ':'));
    if (!wildcard)
        g_string_append_printf(list, " %s://%s", scheme, address);
    return api_split_urls(list->str);
}

typedef struct {
    Caller caller;
    guint realms; /* how many accept it */
    gboolean for_this_request;
    munge_err_t fault; /* the most telling */
} Verdict;

static gboolean is_for(const char *payload, int size, GStrv urls, const char *target)
{
    for (; payload && *urls; urls++) {
        g_autofree char *expected = api_credential_payload(*urls, target);
        if (strlen(expected) == (gsize)size && memcmp(expected, payload, size) == 0)
            return TRUE;
    }
    return FALSE;
}

static munge_err_t decode(const char *socket, const char *credential, void **payload, int *size, uid_t *uid)
{
    munge_ctx_t context = munge_ctx_create();
    munge_err_t result = *socket ? munge_ctx_set(context, MUNGE_OPT_SOCKET, socket) : EMUNGE_SUCCESS;
    if (result == EMUNGE_SUCCESS)
        result = munge_decode(credential, context, payload, size, uid, NULL);
    munge_ctx_destroy(context);
    return result;
}

/* The codes rise from a broken socket, through another key, to a credential that is late or used. */
static void note_fault(Verdict *verdict, munge_err_t fault)
{
    gboolean of_its_key = fault > EMUNGE_CRED_INVALID;
    if (!verdict->fault || of_its_key || (fault == EMUNGE_SOCKET && verdict->fault <= EMUNGE_CRED_INVALID))
        verdict->fault = fault;
}

static void ask_realm(const Realm *realm, const char *credential, GStrv urls, const char *target,
                      Verdict *verdict)
{
    for (char **socket = realm->munge_sockets; *socket; socket++) {
        void *payload = NULL;
        int size = 0;
        uid_t uid = 0;
        munge_err_t result = decode(*socket, credential, &payload, &size, &uid);
        gboolean fits = result == EMUNGE_SUCCESS && is_for(payload, size, urls, target);
        free(payload);
        if (result == EMUNGE_SUCCESS) {
            *verdict = (Verdict){{realm, uid}, verdict->realms + 1, fits};
            return;
        }
        note_fault(verdict, result);
        /* Another munged with the same key would not know that the credential has been used. */
        if (result == EMUNGE_CRED_REPLAYED)
            return;
    }
}

static const char *advise(munge_err_t fault)
{
    switch (fault) {
    case EMUNGE_CRED_EXPIRED:
    case EMUNGE_CRED_REWOUND:
        return "make a fresh one for each request, and check both hosts' clocks";
    case EMUNGE_CRED_REPLAYED:
        return "make a fresh one for each request";
    case EMUNGE_CRED_UNAUTHORIZED:
        return "server_user in [client] must be the user that the server runs as";
    default:
        return "the server needs a munged with this cluster's key, as munge_socket in [access]";
    }
}

static void refuse(Exchange *exchange, const Verdict *verdict)
{
    if (verdict->realms > 1)
        exchange_refuse(exchange, REFUSAL_FORBIDDEN,
                        "two [access] sections have this MUNGE key, so it proves no user (join them)");
    else if (verdict->realms == 1)
        exchange_refuse(exchange, REFUSAL_UNAUTHENTICATED,
                        "the credential is for another request or server (use the server's usual URL, or add "
                        "this one to urls in [server])");
    else if (verdict->fault == EMUNGE_SOCKET)
        exchange_refuse(exchange, REFUSAL_FAILED,
                        "the server cannot reach munged (start it there, or set munge_socket in [access])");
    else
        exchange_refuse(exchange, REFUSAL_UNAUTHENTICATED, "MUNGE refuses the credential: %s (%s)",
                        munge_strerror(verdict->fault), advise(verdict->fault));
}

gboolean proof_has_credential(const Exchange *exchange)
{
    const char *authorization = exchange_header(exchange, "Authorization");
    return authorization && g_ascii_strncasecmp(authorization, SCHEME, strlen(SCHEME)) == 0;
}

gboolean proof_check(Exchange *exchange, const GPtrArray *realms, GStrv urls, Caller *caller)
{
    const char *authorization = exchange_header(exchange, "Authorization");
    *caller = (Caller){realms->pdata[0], exchange_peer_uid(exchange)};
    if (!authorization && caller->uid != UNKNOWN)
        return TRUE;
    if (!proof_has_credential(exchange)) {
        exchange_refuse(
            exchange, REFUSAL_UNAUTHENTICATED,
            "%s (use jobtrail --server or jobtrail web, or send Authorization: MUNGE and a credential)",
            authorization ? "a token reads nothing" : "the request does not say who asks");
        return FALSE;
    }
    Verdict verdict = {0};
    for (guint i = 0; i < realms->len; i++)
        ask_realm(realms->pdata[i], authorization + strlen(SCHEME), urls, exchange_target(exchange),
                  &verdict);
    *caller = verdict.caller;
    if (verdict.realms == 1 && verdict.for_this_request)
        return TRUE;
    refuse(exchange, &verdict);
    return FALSE;
}
