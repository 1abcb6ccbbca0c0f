#include "scheduler/htcondor/classad.h"

#include <string.h>

#include "base/units.h"

#define MOST_ASIDE_BYTES (64 * KIB)

struct ClassAd {
    GHashTable *attributes;
    ClassAd *parent;
    int references;
    gboolean cut;
    GString *aside; /* names and expressions in turn, each with its NUL; may be NULL */
};

static guint classad_name_hash(gconstpointer name)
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

gboolean classad_name_is_among(const char *name, const char *names, GHashTable **index)
{
    if (g_once_init_enter(index)) {
        GHashTable *table = g_hash_table_new(classad_name_hash, classad_name_equal);
        g_autofree char **words = g_strsplit(names, " ", -1);
        for (char **word = words; *word; word++)
            g_hash_table_add(table, *word);
        g_once_init_leave(index, table);
    }
    return g_hash_table_contains(*index, name);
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
        if (ad->aside)
            g_string_free(ad->aside, TRUE);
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

static const char *next_text(const char *text)
{
    return text + strlen(text) + 1;
}

void classad_set_aside(ClassAd *ad, const char *name, const char *expression)
{
    if (!ad->aside)
        ad->aside = g_string_new(NULL);
    if (ad->aside->len + strlen(name) + strlen(expression) > MOST_ASIDE_BYTES)
        ad->cut = TRUE;
    else
        g_string_append_printf(ad->aside, "%s%c%s%c", name, '\0', expression, '\0');
}

static void visit_aside(const ClassAd *ad, GHFunc visit, void *data)
{
    for (const char *name = ad->aside ? ad->aside->str : NULL; name && name < ad->aside->str + ad->aside->len;
         name = next_text(next_text(name)))
        visit((void *)name, (void *)next_text(name), data);
}

static void add_to_tree(void *name, void *expression, void *tree)
{
    g_tree_replace(tree, name, expression);
}

gboolean classad_list(const ClassAd *ad, GTraverseFunc take_name_and_expression, void *data)
{
    g_autoptr(GTree) all = g_tree_new((GCompareFunc)g_ascii_strcasecmp);
    g_autoptr(GSList) eldest_first = NULL;
    for (; ad; ad = ad->parent)
        eldest_first = g_slist_prepend(eldest_first, (void *)ad);
    gboolean whole = TRUE;
    for (const GSList *item = eldest_first; item; item = item->next) {
        ad = item->data;
        visit_aside(ad, add_to_tree, all);
        g_hash_table_foreach(ad->attributes, add_to_tree, all);
        whole &= !ad->cut;
    }
    g_tree_foreach(all, take_name_and_expression, data);
    return whole;
}

static gboolean move_attribute(gpointer name, gpointer expression, gpointer attributes)
{
    g_hash_table_insert(attributes, name, expression);
    return TRUE;
}

static void set_aside_in(void *name, void *expression, void *ad)
{
    classad_set_aside(ad, name, expression);
}

void classad_absorb(ClassAd *ad, ClassAd *from)
{
    visit_aside(from, set_aside_in, ad);
    if (from->aside)
        g_string_truncate(from->aside, 0);
    ad->cut |= from->cut;
    from->cut = FALSE;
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
