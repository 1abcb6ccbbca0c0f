#include "scheduler/htcondor/classad.h"

#include <string.h>

struct ClassAd {
    GHashTable *attributes;
    ClassAd *parent;
    int references;
};

guint classad_name_hash(gconstpointer name)
{
    guint hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 31 + (guchar)g_ascii_tolower(*at);
    return hash;
}

gboolean classad_name_equal(gconstpointer name, gconstpointer other)
{
    return g_ascii_strcasecmp(name, other) == 0;
}

ClassAd *classad_new(ClassAd *parent)
{
    ClassAd *ad = g_new(ClassAd, 1);
    *ad = (ClassAd){g_hash_table_new_full(classad_name_hash, classad_name_equal, g_free, g_free), parent, 1};
    if (parent)
        parent->references++;
    return ad;
}

void classad_unref(ClassAd *ad)
{
    while (ad && --ad->references == 0) {
        ClassAd *parent = ad->parent;
        g_hash_table_unref(ad->attributes);
        g_free(ad);
        ad = parent;
    }
}

gboolean classad_split_line(char *line, const char **name, const char **expression)
{
    char *start = line + strspn(line, " \t"), *end = start;
    while (g_ascii_isalnum(*end) || *end == '_' || *end == '.')
        end++;
    char *equals = end + strspn(end, " \t");
    if (end == start || *equals != '=')
        return FALSE;
    *end = '\0';
    *name = start;
    *expression = g_strstrip(equals + 1);
    return TRUE;
}

ClassAd *classad_parse(const char *text)
{
    ClassAd *ad = classad_new(NULL);
    g_auto(GStrv) lines = g_strsplit_set(text, "\n", -1);
    const char *name, *expression;
    for (char **line = lines; *line; line++) {
        if (classad_split_line(*line, &name, &expression))
            classad_set(ad, name, expression);
    }
    return ad;
}

gboolean classad_set(ClassAd *ad, const char *name, const char *expression)
{
    if (!expression)
        return g_hash_table_remove(ad->attributes, name);
    if (g_strcmp0(g_hash_table_lookup(ad->attributes, name), expression) == 0)
        return FALSE;
    g_hash_table_insert(ad->attributes, g_strdup(name), g_strdup(expression));
    return TRUE;
}

static gboolean move_attribute(gpointer name, gpointer expression, gpointer attributes)
{
    g_hash_table_insert(attributes, name, expression);
    return TRUE;
}

void classad_absorb(ClassAd *ad, ClassAd *from)
{
    g_hash_table_foreach_steal(from->attributes, move_attribute, ad->attributes);
}

gboolean classad_is_empty(const ClassAd *ad)
{
    return g_hash_table_size(ad->attributes) == 0;
}

const char *classad_expression(const ClassAd *ad, const char *name)
{
    const char *expression = NULL;
    for (; ad && !expression; ad = ad->parent)
        expression = g_hash_table_lookup(ad->attributes, name);
    return expression;
}

/* A backslash escapes only a quote, and not even that if the quote is the last. */
char *classad_text(const ClassAd *ad, const char *name)
{
    const char *expression = classad_expression(ad, name);
    gsize length = expression ? strlen(expression) : 0;
    if (length < 2 || expression[0] != '"' || expression[length - 1] != '"')
        return NULL;
    g_autoptr(GString) text = g_string_sized_new(length);
    for (const char *at = expression + 1, *end = expression + length - 1; at < end; at++) {
        if (*at == '"')
            return NULL;
        at += at[0] == '\\' && at[1] == '"' && at + 1 < end;
        g_string_append_c(text, *at);
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}

gint64 classad_number(const ClassAd *ad, const char *name, gint64 scale)
{
    const char *expression = classad_expression(ad, name);
    if (!expression || !g_ascii_isdigit(expression[*expression == '-']))
        return UNKNOWN;
    char *end;
    double number = g_ascii_strtod(expression, &end) * (double)scale;
    return *end == '\0' && ABS(number) < (double)(G_MAXINT64 / 4) ? (gint64)number : UNKNOWN;
}

gboolean classad_boolean(const ClassAd *ad, const char *name, gboolean fallback)
{
    const char *expression = classad_expression(ad, name);
    if (expression && g_ascii_strcasecmp(expression, fallback ? "false" : "true") == 0)
        return !fallback;
    return fallback;
}

char *classad_quote(const char *text)
{
    GString *literal = g_string_new("\"");
    for (const char *at = text; *at;) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        gboolean valid = g_unichar_validate(character);
        if (!valid || character == '\\' || g_unichar_iscntrl(character))
            g_string_append_c(literal, '?');
        else if (character == '"')
            g_string_append(literal, "\\\"");
        else
            g_string_append_unichar(literal, character);
        at = valid ? g_utf8_next_char(at) : at + 1;
    }
    return g_string_free(g_string_append_c(literal, '"'), FALSE);
}
