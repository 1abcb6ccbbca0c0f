#include "software/rules/template.h"

#include <string.h>

#include "base/error.h"

struct Template {
    GPtrArray *texts;  /* one before each blank, and one at the end */
    GPtrArray *blanks; /* NULL-terminated */
};

/* Each reads one piece of the template into `text` or `*blank`. Returns what follows; NULL if it is wrong. */
typedef const char *(*PieceReader)(const char *next, GString *text, char **blank);

static const char *read_blank(const char *start, const char *closing, char **blank)
{
    const char *end = strstr(start, closing);
    if (!end || end == start)
        return NULL;
    *blank = g_strndup(start, end - start);
    return end + strlen(closing);
}

static const char *read_own_piece(const char *next, GString *text, char **blank)
{
    /* Other tools' ways to write a group would otherwise pass as fixed text. */
    if (g_regex_match_simple("^(%\\(|\\$[{\\d]|\\\\[g\\d])", next, G_REGEX_RAW, 0))
        return NULL;
    if (next[0] == '{' && next[1] != '{')
        return read_blank(next + 1, "}", blank);
    g_string_append_c(text, *next);
    return next + (next[0] == next[1] && strchr("{}", *next) ? 2 : 1);
}

static const char *read_sams_piece(const char *next, GString *text, char **blank)
{
    gboolean user = g_str_has_prefix(next, "%%(user)s");
    if (user || g_str_has_prefix(next, "%%(project)s")) {
        *blank = g_strdup(user ? BLANK_USER : BLANK_ACCOUNT);
        return strchr(next, ')') + strlen(")s");
    }
    if (next[0] == '%' && next[1] != '%')
        return next[1] == '(' ? read_blank(next + 2, ")s", blank) : NULL;
    g_string_append_c(text, *next);
    return next + (*next == '%' ? 2 : 1);
}

Template *template_new(const char *text, Dialect dialect, const char *place, GError **error)
{
    PieceReader read_piece = dialect == DIALECT_SAMS ? read_sams_piece : read_own_piece;
    Template *template = g_new(Template, 1);
    *template = (Template){g_ptr_array_new_with_free_func(g_free), g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GString) fixed = g_string_new(NULL);
    const char *next = text;
    while (next && *next) {
        char *blank = NULL;
        next = read_piece(next, fixed, &blank);
        if (blank) {
            g_ptr_array_add(template->texts, g_strdup(fixed->str));
            g_ptr_array_add(template->blanks, blank);
            g_string_truncate(fixed, 0);
        }
    }
    g_ptr_array_add(template->texts, g_strdup(fixed->str));
    g_ptr_array_add(template->blanks, NULL);
    if (next)
        return template;
    template_free(template);
    fail(error, ERROR_INVALID, "%s: cannot understand \"%s\" (write %s)", place, text,
         dialect == DIALECT_SAMS ? "%(NAME)s for a group, and %% for a percent sign"
                                 : "{NAME} for a group, and {{ for a brace");
    return NULL;
}

void template_free(Template *template)
{
    g_ptr_array_unref(template->texts);
    g_ptr_array_unref(template->blanks);
    g_free(template);
}

const char *const *template_blanks(const Template *template)
{
    return (const char *const *)template->blanks->pdata;
}

char *template_fill(const Template *template, TemplateLookup lookup, const void *data)
{
    GString *result = g_string_new(template->texts->pdata[0]);
    for (guint i = 1; i < template->texts->len; i++) {
        const char *blank = template->blanks->pdata[i - 1];
        g_autofree char *value = lookup(data, blank);
        if (value)
            g_string_append(result, value);
        else
            g_string_append_printf(result, "{%s}", blank);
        g_string_append(result, template->texts->pdata[i]);
    }
    return g_string_free(result, result->len == 0);
}
