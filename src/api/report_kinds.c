#include "api/report_kinds.h"

#include <string.h>

#include "api/document.h"
#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

#define FLAG_FIELD "user_compiled"
#define FLAG_SET "yes"

enum {
    MOST_FIELDS = 3,
    VERSIONS = 1, /* its place in `kinds` */
};

static const ReportKind kinds[] = {
    {"software", NAMER_SOFTWARE, {"software"}},
    [VERSIONS] = {"versions", NAMER_VERSIONS, {"software", "version", FLAG_FIELD}},
    {"origins", NAMER_VERSIONS, {FLAG_FIELD}},
    {"total", NAMER_VERSIONS, {NULL}},
    {"modules", NAMER_MODULES, {"module"}},
    {"libraries", NAMER_LIBRARIES, {"library"}},
    {"packages", NAMER_PACKAGES, {"language", "name", "version"}},
    {"compilers", NAMER_COMPILERS, {"software", "version", "compiler"}},
    {"user-compiled", NAMER_USER_COMPILED, {"software", "version", "path"}},
    {SITE_MODULES, NAMER_MODULES, {"module"}},
    {UNUSED_MODULES, NAMER_MODULES, {"module"}},
};

struct Picker {
    Labeller labeller;
    const ReportKind *kind;
    const ReportKind *whole; /* whose labels are chosen from, and cut down to the kind's fields */
    Namer namer;
    GHashTable *wanted[MOST_FIELDS]; /* the values of each of its fields; NULL for any */
};

const ReportKind *report_kind_find(const char *name, GError **error)
{
    g_autoptr(GString) choices = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (g_strcmp0(name, kinds[i].name) == 0)
            return &kinds[i];
        g_string_append_printf(choices, "%s%s", i ? ", " : "", kinds[i].name);
    }
    g_string_append(choices, ", storage, failures, waste"); /* which other questions answer */
    if (name)
        fail(error, ERROR_USAGE, "unknown report \"%s\" (choose from %s)", name, choices->str);
    else
        fail(error, ERROR_USAGE, "no report was named (choose from %s)", choices->str);
    return NULL;
}

/* Of the field that `text` names, up to its end or an equals sign; -1 if there is none. */
static int place_of(const ReportKind *kind, const char *text)
{
    gsize length = strcspn(text, "=");
    for (int i = 0; kind->fields[i]; i++) {
        if (strlen(kind->fields[i]) == length && strncmp(kind->fields[i], text, length) == 0)
            return i;
    }
    return -1;
}

const ReportKind *report_kind_for(const char *where)
{
    g_auto(GStrv) pairs = g_strsplit(where, ",", -1);
    for (gsize i = 0; i < G_N_ELEMENTS(kinds); i++) {
        char **pair = pairs;
        while (*pair && place_of(&kinds[i], *pair) >= 0)
            pair++;
        if (!*pair)
            return &kinds[i];
    }
    return kinds;
}

void report_kind_put_label(const ReportKind *kind, json_t *object, GBytes *label)
{
    const char *item = NULL;
    for (const char *const *field = kind->fields; *field && (item = list_next(label, item)); field++) {
        if (g_str_equal(*field, FLAG_FIELD))
            document_put_boolean(object, *field, *item != '\0');
        else
            json_put_text(object, *field, *item ? item : NULL);
    }
}

/* NULL if it is not wanted. */
static GBytes *pick(const Picker *picker, GBytes *label)
{
    const char *items[MOST_FIELDS] = {0}, *item = NULL;
    for (int i = 0; picker->whole->fields[i]; i++) {
        items[i] = item = list_next(label, item);
        if (picker->wanted[i] && !g_hash_table_contains(picker->wanted[i], item))
            return NULL;
    }
    if (picker->kind == picker->whole)
        return g_bytes_ref(label);
    GString *cut = g_string_new(NULL);
    for (const char *const *field = picker->kind->fields; *field; field++)
        list_append(cut, items[place_of(picker->whole, *field)]);
    return g_string_free_to_bytes(cut);
}

static void label_picked(const Labeller *labeller, const Use *use, GPtrArray *labels)
{
    const Picker *picker = (const Picker *)labeller;
    g_autoptr(GPtrArray) given = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    picker->namer.labeller.label(&picker->namer.labeller, use, given);
    for (guint i = 0; i < given->len; i++) {
        GBytes *label = pick(picker, given->pdata[i]);
        if (label)
            g_ptr_array_add(labels, label);
    }
}

/* As a label has it, or NULL. */
static char *read_value(const char *field, const char *text)
{
    gboolean flag;
    if (!g_str_equal(field, FLAG_FIELD))
        return g_uri_unescape_string(text, NULL);
    return text_to_boolean(text, &flag) ? g_strdup(flag ? FLAG_SET : "") : NULL;
}

static gboolean add_wanted(Picker *picker, const char *pair, GError **error)
{
    int place = place_of(picker->whole, pair);
    const char *sign = strchr(pair, '=');
    if (place < 0 || !sign) {
        g_autofree char *choices = g_strjoinv(", ", (char **)picker->whole->fields);
        return fail(error, ERROR_USAGE,
                    "--where cannot have \"%s\" (write FIELD=VALUE, with the fields of one "
                    "report, such as %s)",
                    pair, choices);
    }
    char *value = read_value(picker->whole->fields[place], sign + 1);
    if (!value)
        return fail(error, ERROR_USAGE,
                    "--where cannot have \"%s\" (write %%25 for a percent sign, and true or "
                    "false for " FLAG_FIELD ")",
                    pair);
    if (!picker->wanted[place])
        picker->wanted[place] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(picker->wanted[place], value);
    return TRUE;
}

Picker *picker_new(const ReportKind *kind, const Rules *rules, const char *where, GError **error)
{
    gboolean of_versions = kind->namer == NAMER_VERSIONS || (kind->namer == NAMER_SOFTWARE && where);
    g_autoptr(Picker) picker = g_new0(Picker, 1);
    picker->kind = kind;
    picker->whole = of_versions ? &kinds[VERSIONS] : kind;
    picker->namer = namer_of(picker->whole->namer, rules, NULL);
    picker->labeller = picker->namer.labeller;
    picker->labeller.label = label_picked;
    g_auto(GStrv) pairs = g_strsplit(where ? where : "", ",", -1);
    for (char **pair = pairs; *pair; pair++) {
        if (!add_wanted(picker, *pair, error))
            return NULL;
    }
    return g_steal_pointer(&picker);
}

void picker_free(Picker *picker)
{
    for (int i = 0; i < MOST_FIELDS; i++)
        g_clear_pointer(&picker->wanted[i], g_hash_table_unref);
    g_free(picker);
}

const Labeller *picker_labeller(const Picker *picker)
{
    gboolean plain = picker->kind == picker->whole;
    for (int i = 0; i < MOST_FIELDS; i++)
        plain &= !picker->wanted[i];
    return plain ? &picker->namer.labeller : &picker->labeller;
}
