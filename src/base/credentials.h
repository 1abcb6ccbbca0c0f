/* How a sink proves who it is: `user` with `password_file`, or `token_file`. No error quotes a secret. */
#pragma once

#include "base/config.h"

/* Reads a file of secrets as saved_text_decode does, and refuses one that anyone but its owner may use.
 * `what` names it in errors. */
char *private_file_read(const char *path, const char *what, GError **error);

/* The first line of a private file that is not blank, with any spaces around it. */
char *password_file_read(const char *path, GError **error);

typedef struct Credentials Credentials;

/* `token_scheme` is the word that goes before a token, such as "Bearer"; NULL if the section has no
 * token_file. */
Credentials *credentials_new(const Config *config, const char *section, const char *token_scheme,
                             GError **error);
void credentials_free(Credentials *credentials);

/* The value of an Authorization header; NULL if the section has no credentials. */
const char *credentials_header(const Credentials *credentials);

/* Reads the file again. Returns whether it has another secret now. */
gboolean credentials_refresh(Credentials *credentials);

/* Blots the secret out of what a server said. */
void credentials_hide(const Credentials *credentials, char *text);
