/* The secret of a link or of a cookie. It is signed, so any server with the key can check it. */
#pragma once

#include <glib.h>

typedef enum {
    PASS_LINK,
    PASS_SESSION,
} PassKind;

typedef struct {
    PassKind kind;
    char *id;
    char *realm; /* its section */
    gint64 uid;
    gint64 expiry_us;
    char *path; /* the cookie's */
    gboolean secure;
} Pass;

void pass_clear(Pass *pass);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Pass, pass_clear)

/* Gives it a new id. The text is fit for a URL, a header and a cookie. */
char *pass_sign(const Pass *pass, const char *key);

/* Returns whether the text is a pass of that kind with that key's signature, expired or not. */
gboolean pass_read(const char *text, PassKind kind, const char *key, Pass *pass);
