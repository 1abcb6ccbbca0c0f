#include "sink/token_file.h"

#include <string.h>

#include "base/credentials.h"
#include "base/error.h"
#include "base/saved_text.h"

#define CLUSTER_PREFIX "cluster="

static void token_clear(void *pointer)
{
    Token *token = pointer;
    g_free(token->secret);
    g_free(token->cluster);
}

static gboolean read_attribute(Token *token, const char *word)
{
    static const char *const roles[] = {"role=full", "role=node", "role=metrics"};
    for (TokenRole role = 0; role < G_N_ELEMENTS(roles); role++) {
        if (g_ascii_strcasecmp(word, roles[role]) == 0) {
            token->role = role;
            return TRUE;
        }
    }
    if (token->cluster || g_ascii_strncasecmp(word, CLUSTER_PREFIX, strlen(CLUSTER_PREFIX)) != 0)
        return FALSE;
    token->cluster = g_strdup(word + strlen(CLUSTER_PREFIX));
    return *token->cluster != '\0';
}

static gboolean read_line(GArray *tokens, const char *line)
{
    g_auto(GStrv) words = g_regex_split_simple("\\s+", line, G_REGEX_RAW, 0);
    g_array_append_vals(tokens, &(Token){g_strdup(words[0])}, 1);
    gboolean sound = g_regex_match_simple("(?i)^(?!role=|cluster=)[!-~]{1,512}$", words[0], G_REGEX_RAW, 0);
    for (char **word = words + 1; sound && *word && **word != '#'; word++)
        sound = read_attribute(&g_array_index(tokens, Token, tokens->len - 1), *word);
    return sound;
}

/* A token may end in = too, so only the attributes' signs lose the spaces around them. */
static char *tidy_spaces(const char *text)
{
    g_autoptr(GRegex) unseen = g_regex_new(BYTE_ORDER_MARK "|" NO_BREAK_SPACE, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) spaced =
        g_regex_new("(?i)[ \t](role|cluster)[ \t]*=[ \t]*(?![^ \t\n]*[=#])", G_REGEX_RAW, 0, NULL);
    g_autofree char *plain = g_regex_replace_literal(unseen, text, -1, 0, " ", 0, NULL);
    return g_regex_replace(spaced, plain, -1, 0, " \\1=", 0, NULL);
}

GArray *token_file_read(const char *path, GError **error)
{
    g_autofree char *text = private_file_read(path, "token file", error);
    if (!text)
        return NULL;
    g_autofree char *tidy = tidy_spaces(text);
    g_auto(GStrv) lines = g_strsplit(tidy, "\n", -1);
    g_autoptr(GArray) tokens = g_array_new(FALSE, FALSE, sizeof(Token));
    g_array_set_clear_func(tokens, token_clear);
    for (guint i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (*line && *line != '#' && !read_line(tokens, line)) {
            fail(error, ERROR_FAILED,
                 "%s:%u: cannot understand this line (write TOKEN [role=full|node|metrics] [cluster=NAME], "
                 "with a token of printable ASCII)",
                 path, i + 1);
            return NULL;
        }
    }
    if (tokens->len > 0)
        return g_steal_pointer(&tokens);
    fail(error, ERROR_FAILED, "%s holds no token (put in a line from `openssl rand -hex 32`)", path);
    return NULL;
}
