#include "record/secrets.h"

#include <string.h>

#include "record/redact.h"

#define WORD_ENDS " \t\r\n;&|<>"

void secret_hide(SecretScan *scan, const char *start, const char *end)
{
    if (start >= end || strncmp(start, REDACTED, strlen(REDACTED)) == 0)
        return;
    if (!scan->hidden)
        scan->hidden = g_malloc0(scan->end - scan->text);
    memset(scan->hidden + (start - scan->text), 1, end - start);
}

/* Returns what follows the closing byte, or else the end of the item. */
static const char *skip_enclosed(const char *at, char closing)
{
    for (at++; *at && *at != closing; at++) {
        if (*at == '\\' && at[1] && closing != '\'')
            at++;
    }
    return *at ? at + 1 : at;
}

const char *secret_word_end(const char *start)
{
    const char *at = start;
    while (*at && !is_one_of(*at, WORD_ENDS)) {
        if (is_one_of(*at, "\"'`")) {
            /* One at the word's end closes a string that began before the word. */
            if (at > start && (!at[1] || is_one_of(at[1], WORD_ENDS ")")))
                break;
            at = skip_enclosed(at, *at);
            if (is_one_of(*at, ",})]"))
                break;
        } else if (at[0] == '$' && at[1] == '(') {
            at = skip_enclosed(at, ')');
        } else {
            at += at[0] == '\\' && at[1] ? 2 : 1;
        }
    }
    return at;
}

const char *secret_next_word(const SecretScan *scan, const char *end)
{
    if (!*end)
        return scan->arguments && end + 1 < scan->end ? end + 1 : NULL;
    const char *next = end;
    while (*next == ' ' || *next == '\t' || (next[0] == '\\' && next[1] == '\n'))
        next += *next == '\\' ? 2 : 1;
    return next > end && *next && !is_one_of(*next, WORD_ENDS) ? next : NULL;
}

const char *secret_argument_end(const SecretScan *scan, const char *start)
{
    return secret_starts_item(scan, start) ? start + strlen(start) : secret_word_end(start);
}
