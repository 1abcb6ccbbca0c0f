#include "software/rules/pattern.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

/* About a millisecond. The older PCRE recurses on the C stack, at some 500 bytes a level. */
#define LIMITS "(*LIMIT_MATCH=50000)(*LIMIT_RECURSION=2000)"

struct Pattern {
    GRegex *characters; /* for UTF-8, so that a dot takes a whole character */
    GRegex *bytes;
    char *needed; /* text that every match has: looking for it is much quicker than matching */
    char *place;
    gint overran;
};

/* Python's {,n} is plain text to PCRE, and its \Z is PCRE's \z. */
static char *from_python(const char *text)
{
    GString *result = g_string_new(NULL);
    for (const char *next = text; *next; next++) {
        g_string_append_c(result, *next);
        if (*next == '\\' && next[1]) {
            next++;
            g_string_append_c(result, *next == 'Z' ? 'z' : *next);
        } else if (*next == '{' && g_regex_match_simple("^\\{,\\d*\\}", next, G_REGEX_RAW, 0)) {
            g_string_append_c(result, '0');
        }
    }
    return g_string_free(result, FALSE);
}

/* PCRE would grant the limit anew at each place where a match may start, so the pattern does the searching.
 */
static char *bounded(const char *source, Dialect dialect)
{
    if (dialect == DIALECT_SAMS || *source == '^')
        return g_strconcat(LIMITS, source, NULL);
    return g_strconcat(LIMITS "^(?s:.*?)(?:", source, ")", NULL);
}

static char *plain_start(const char *source)
{
    const char *start = source + (*source == '^');
    gsize size = 0;
    while (!strchr(source, '|') &&
           (g_ascii_isalnum(start[size]) || (start[size] && strchr("/_-", start[size]))))
        size++;
    /* A repeat may follow, even behind a comment, and make the last character optional. */
    return g_strndup(start, size > 0 ? size - 1 : 0);
}

Pattern *pattern_new(const char *text, Dialect dialect, const char *place, GError **error)
{
    GRegexCompileFlags flags = G_REGEX_NEWLINE_LF | (dialect == DIALECT_SAMS ? G_REGEX_ANCHORED : 0);
    g_autofree char *source = dialect == DIALECT_SAMS ? from_python(text) : g_strdup(text);
    g_autofree char *whole = bounded(source, dialect);
    g_autoptr(GRegex) as_written = g_regex_new(source, flags | G_REGEX_RAW, 0, error);
    GRegex *bytes = as_written ? g_regex_new(whole, flags | G_REGEX_RAW, 0, error) : NULL;
    if (!bytes) {
        g_prefix_error(error, "%s: ", place);
        error_advise(error, "mend the regular expression");
        return NULL;
    }
    Pattern *pattern = g_new(Pattern, 1);
    GRegex *characters = g_utf8_validate(whole, -1, NULL) ? g_regex_new(whole, flags, 0, NULL) : NULL;
    *pattern =
        (Pattern){characters ? characters : g_regex_ref(bytes), bytes, plain_start(source), g_strdup(place)};
    return pattern;
}

void pattern_free(Pattern *pattern)
{
    g_regex_unref(pattern->characters);
    g_regex_unref(pattern->bytes);
    g_free(pattern->needed);
    g_free(pattern->place);
    g_free(pattern);
}

/* -1 if there is none. */
static int group_number(const Pattern *pattern, const char *group)
{
    gint64 number;
    if (!text_to_integer(group, &number))
        return g_regex_get_string_number(pattern->bytes, group);
    return number >= 1 && number <= g_regex_get_capture_count(pattern->bytes) ? (int)number : -1;
}

gboolean pattern_has_group(const Pattern *pattern, const char *group)
{
    return group_number(pattern, group) >= 0;
}

GMatchInfo *pattern_match(Pattern *pattern, const char *subject)
{
    if (!strstr(subject, pattern->needed))
        return NULL;
    gboolean wide = !g_str_is_ascii(subject) && g_utf8_validate(subject, -1, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    if (g_regex_match_full(wide ? pattern->characters : pattern->bytes, subject, -1, 0, 0, &match, &error))
        return g_steal_pointer(&match);
    if (error && g_atomic_int_compare_and_exchange(&pattern->overran, FALSE, TRUE))
        log_line("%s: the regular expression takes too long on some paths, and counts as not matching them "
                 "(avoid nested repeats such as (.*)*)",
                 pattern->place);
    return NULL;
}

char *pattern_fetch(const Pattern *pattern, const GMatchInfo *match, const char *group)
{
    int number = group_number(pattern, group);
    if (number < 0)
        return NULL;
    char *text = g_match_info_fetch(match, number);
    return text ? text : g_strdup("");
}
