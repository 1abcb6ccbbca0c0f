#include "scheduler/dialects/shell.h"

#include <string.h>

#define MOST_OPEN_DOCUMENTS 16

gboolean shell_is_in_text(const Shell *shell)
{
    return shell->quote || shell->endings.length > 0;
}

/* `text` follows "<<". Returns what follows the word. */
static const char *open_document(Shell *shell, const char *text)
{
    GString *word = g_string_new(NULL);
    text += *text == '-';
    text += strspn(text, " \t");
    for (char quote = 0; *text && (quote || !strchr(" \t\r;&|<>()", *text)); text++) {
        if (quote ? *text == quote : *text == '\'' || *text == '"')
            quote = quote ? '\0' : *text;
        else if (*text != '\\')
            g_string_append_c(word, *text);
    }
    if (word->len > 0 && shell->endings.length < MOST_OPEN_DOCUMENTS)
        g_queue_push_tail(&shell->endings, g_string_free(word, FALSE));
    else
        g_string_free(word, TRUE);
    return text;
}

static void read_code(Shell *shell, const char *line)
{
    gboolean arithmetic = FALSE, substitution = FALSE; /* the latter within double quotes */
    for (const char *at = line; *at;) {
        char letter = *at++;
        if (letter == '\\' && shell->quote != '\'')
            at += *at != '\0';
        else if (letter == '(' && *at == '(')
            arithmetic = TRUE;
        else if (letter == ')' && *at == ')')
            arithmetic = FALSE;
        else if (letter == '<' && *at == '<' && !arithmetic && (!shell->quote || substitution))
            at = at[1] == '<' ? at + 2 : open_document(shell, at + 1);
        else if (shell->quote == '"' && (letter == ')' || (letter == '$' && *at == '(')))
            substitution = letter == '$';
        else if (shell->quote)
            shell->quote = letter == shell->quote ? '\0' : shell->quote;
        else if (letter == '\'' || letter == '"')
            shell->quote = letter;
        else if (letter == '#' && (at - 1 == line || strchr(" \t;", at[-2])))
            return;
    }
}

void shell_read_line(Shell *shell, const char *line)
{
    if (shell->endings.length == 0)
        read_code(shell, line);
    else if (g_str_equal(line + strspn(line, "\t"), g_queue_peek_head(&shell->endings)))
        g_free(g_queue_pop_head(&shell->endings));
}

void shell_clear(Shell *shell)
{
    while (shell->endings.length > 0)
        g_free(g_queue_pop_head(&shell->endings));
}
