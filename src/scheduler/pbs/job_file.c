#include "scheduler/pbs/job_file.h"

#include <string.h>

#include "base/list.h"

#define VARIABLES "Variable_List"
#define ESCAPED_VARIABLES "escaped " VARIABLES /* a name that no file has */

/* Takes the text up to the next tag. Users' bytes need not be UTF-8, which GMarkup would refuse. */
static char *unescape(const char *text)
{
    static const char *const entities[] = {"<&lt;", ">&gt;", "&&amp;", "\"&quot;", "'&apos;"};
    GString *plain = g_string_new(NULL);
    for (; *text && *text != '<'; text++) {
        gsize i = 0;
        while (*text == '&' && i < G_N_ELEMENTS(entities) && !g_str_has_prefix(text, entities[i] + 1))
            i++;
        char *end = NULL;
        gboolean is_hex = g_str_has_prefix(text, "&#x");
        guint64 code =
            g_str_has_prefix(text, "&#") ? g_ascii_strtoull(text + 2 + is_hex, &end, is_hex ? 16 : 10) : 0;
        if (code > 0 && code <= G_MAXINT32 && *end == ';') {
            g_string_append_unichar(plain, (gunichar)code);
            text = end;
        } else if (*text == '&' && i < G_N_ELEMENTS(entities)) {
            g_string_append_c(plain, entities[i][0]);
            text += strlen(entities[i]) - 2;
        } else {
            g_string_append_c(plain, *text);
        }
    }
    return g_string_free(plain, FALSE);
}

/* An element with elements in it, such as Resource_List, gives them its name as a prefix. */
static PbsAttributes *parse_xml(const char *text)
{
    const char *end = strstr(text, "</attributes>");
    const char *tag = strstr(text, "<attributes>");
    if (!tag || !end)
        return NULL;
    PbsAttributes *attributes = pbs_attributes_new();
    g_autofree char *group = NULL;
    for (const char *inside; (tag = strchr(tag + 1, '<')) && tag < end && (inside = strchr(tag, '>'));) {
        const char *next = strchr(inside, '<');
        g_autofree char *name = g_strndup(tag + 1, strcspn(tag + 1, " >"));
        if (*name == '/' && g_strcmp0(name + 1, group) == 0)
            g_clear_pointer(&group, g_free);
        if (*name == '/' || inside[-1] == '/' || !next)
            continue;
        if (next[1] != '/') {
            g_free(group);
            group = g_steal_pointer(&name);
            continue;
        }
        g_autofree char *full_name = group ? g_strconcat(group, ".", name, NULL) : g_strdup(name);
        g_autofree char *value = unescape(inside + 1);
        pbs_attributes_add(attributes, full_name, value);
    }
    return attributes;
}

/* An attribute is a struct, then its name and its value. The struct differs between releases, but ends with
 * four sizes and a word of flags: the whole's, the name's, the resource's and the value's. Users' texts hold
 * no NUL, so they cannot pass for those. */
static gboolean has_sizes_before(const char *start, const char *name, const char *value)
{
    gint32 sizes[4];
    for (gsize back = sizeof sizes + 4; back <= 2 * sizeof sizes && back <= (gsize)(name - start);
         back += 4) {
        memcpy(sizes, name - back, sizeof sizes);
        if (sizes[1] == value - name && sizes[2] == 0 && sizes[3] > (gint64)strlen(value) &&
            sizes[0] > sizes[3])
            return TRUE;
    }
    return FALSE;
}

static const char *find_value(const char *start, gsize size, const char *wanted)
{
    const char *end = start + size;
    for (const char *name = start; (name = memmem(name, end - name, wanted, strlen(wanted) + 1)); name++) {
        const char *value = name + strlen(wanted) + 1;
        if (memchr(value, '\0', end - value) && has_sizes_before(start, name, value))
            return value;
    }
    return NULL;
}

static PbsAttributes *parse_structs(const char *start, gsize size)
{
    const char *variables = find_value(start, size, VARIABLES), *user = find_value(start, size, "euser");
    if (!variables || !user)
        return NULL;
    PbsAttributes *attributes = pbs_attributes_new();
    pbs_attributes_add(attributes, ESCAPED_VARIABLES, variables);
    pbs_attributes_add(attributes, "euser", user);
    return attributes;
}

PbsAttributes *pbs_job_file_parse(GBytes *content)
{
    gsize size;
    const char *text = g_bytes_get_data(content, &size);
    return g_str_has_prefix(text, "<?xml") || g_str_has_prefix(text, "<job>") ? parse_xml(text)
                                                                              : parse_structs(text, size);
}

static gboolean starts_variable(const char *text)
{
    const char *end = text;
    while (g_ascii_isalnum(*end) || *end == '_' || *end == '%')
        end++;
    return end > text && *end == '=' && !g_ascii_isdigit(*text);
}

/* Structs have a backslash before a value's comma. XML has none, so there a variable starts wherever a name
 * follows a comma. */
GBytes *pbs_job_file_environment(PbsAttributes *attributes)
{
    const char *escaped = pbs_attribute(attributes, ESCAPED_VARIABLES);
    const char *text = escaped ? escaped : pbs_attribute(attributes, VARIABLES);
    if (!text)
        return NULL;
    g_autoptr(GString) list = g_string_new(NULL);
    for (; *text; text++) {
        if (escaped && *text == '\\' && text[1])
            g_string_append_c(list, *++text);
        else
            g_string_append_c(list, *text == ',' && (escaped || starts_variable(text + 1)) ? '\0' : *text);
    }
    return list_new(list->str, list->len);
}
