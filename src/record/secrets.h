/* Finds the bytes of a list that are secret. Only redact.c and the secrets_*.c files use it.
 *
 * One pass looks for short cues, such as "token" or "://", and a rule then looks around each. A job chooses
 * the text, so no rule may look far ahead without either hiding what it passed or remembering how far it got.
 */
#pragma once

#include <glib.h>

typedef struct {
    const char *text; /* a list, so a NUL ends it */
    const char *end;
    gboolean arguments;     /* else an environment */
    const GPtrArray *names; /* the site's GRegex patterns */
    guint8 *hidden;         /* a flag for each byte; NULL while there is no secret */
    const char *name_end;   /* of the latest name that was judged */
    const char *command_end;
    gboolean is_script;     /* or other free text: no item is a variable or an argument */
    const char *plain_name; /* the latest that was found to be no secret's, since options repeat */
    gsize plain_length;
} SecretScan;

typedef struct SecretCue SecretCue;
struct SecretCue {
    const char *text; /* in any letter case, unless the rule is stricter */
    void (*rule)(SecretScan *scan, const char *at, const SecretCue *cue);
    const char *detail; /* these two are for the rule */
    gsize length;
};

/* Each ends with a zeroed entry. */
extern const SecretCue secret_name_cues[];
extern const SecretCue secret_site_name_cues[];
extern const SecretCue secret_shape_cues[];

/* Does nothing where a redaction begins already. */
void secret_hide(SecretScan *scan, const char *start, const char *end);

/* The end of the word at `start`, as a shell would take it. */
const char *secret_word_end(const char *start);

/* The start of the command's word after the one that ends at `end`, or NULL. */
const char *secret_next_word(const SecretScan *scan, const char *end);

/* An argument that begins at `start` is one word, whatever it holds. */
const char *secret_argument_end(const SecretScan *scan, const char *start);

static inline gboolean secret_starts_item(const SecretScan *scan, const char *at)
{
    return at == scan->text || at[-1] == '\0';
}

static inline gboolean is_one_of(char byte, const char *set)
{
    for (; *set; set++) {
        if (*set == byte)
            return TRUE;
    }
    return FALSE;
}
