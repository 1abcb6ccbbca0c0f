/* A text that holds a name is replaced whole, since what was left of it could tell the name. */
#include "api/rollups/anonymous.h"

#include <string.h>

#include "api/report_kinds.h"
#include "api/rollups/numbering.h"
#include "base/path.h"
#include "software/rules/codes.h"

enum {
    SHORTEST_INSIDE = 4, /* a shorter name counts only between characters that are not letters */
};

#define ELLIPSIS "\xe2\x80\xa6"

typedef struct {
    const Rules *rules;
    GHashTable *names; /* in small letters */
    gsize longest;
    Numbering hidden;
} Mask;

static void add_name(Mask *mask, const char *name)
{
    if (!name || !*name || g_str_equal(name, "root"))
        return;
    g_hash_table_add(mask->names, g_ascii_strdown(name, -1));
    mask->longest = MAX(mask->longest, strlen(name));
}

static void add_field(Mask *mask, const json_t *objects, const char *field)
{
    for (gsize i = 0; i < json_array_size(objects); i++) {
        g_autofree char *name = json_dup_text(json_array_get(objects, i), field);
        add_name(mask, name);
    }
}

/* Those of jobs outside the report too: one user may run what is named after another. */
static gboolean add_owners(Mask *mask, const Request *request, GError **error)
{
    g_autoptr(Picker) picker = picker_new(report_kind_find("total", NULL), request->rules, NULL, NULL);
    ReportQuestion question = {picker_labeller(picker), COHORT_ANY, UNKNOWN, UNKNOWN,
                               .by = BY_USER | BY_ACCOUNT};
    g_autoptr(Report) report = store_report(request->store, request->viewer, &question, error);
    for (guint i = 0; report && i < report->rows->len; i++) {
        add_name(mask, g_array_index(report->rows, ReportRow, i).cohort.user);
        add_name(mask, g_array_index(report->rows, ReportRow, i).cohort.account);
    }
    return report != NULL;
}

/* A home directory need not be named as its owner is, and its owner need not have jobs. */
static void add_homes(Mask *mask, const json_t *libraries)
{
    g_autoptr(GRegex) home =
        g_regex_new("/(?:home\\d*|users|people)/(?:[^/]/)*([^/]+)/", G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    for (gsize i = 0; i < json_array_size(libraries); i++) {
        g_autofree char *path = json_dup_text(json_array_get(libraries, i), "library");
        g_autoptr(GMatchInfo) match = NULL;
        g_autofree char *name =
            path && g_regex_match(home, path, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
        add_name(mask, name);
    }
}

static gboolean holds_name(const Mask *mask, const char *text)
{
    g_autofree char *small = g_ascii_strdown(text, -1);
    for (char *start = small; *start; start++) {
        gboolean starts_word = start == small || !g_ascii_isalpha(start[-1]);
        for (gsize length = 1; length <= mask->longest && start[length - 1]; length++) {
            char after = start[length];
            if (length < SHORTEST_INSIDE && (!starts_word || g_ascii_isalpha(after)))
                continue;
            start[length] = '\0';
            if (g_hash_table_contains(mask->names, start))
                return TRUE;
            start[length] = after;
        }
    }
    return FALSE;
}

static void replace(json_t *object, const char *field, const char *text)
{
    g_autofree char *exact = g_strconcat(field, "_base64", NULL);
    json_object_del(object, exact);
    json_put_text(object, field, text);
}

/* The same text gets the same number. */
static void hide(Mask *mask, json_t *object, const char *field, const char *text)
{
    g_autofree char *number = g_strdup_printf("hidden-%u", numbering_add_text(&mask->hidden, text) + 1);
    replace(object, field, number);
}

static gboolean has_path(const char *text)
{
    return *text == '/' || *text == '~' || strstr(text, "./") || strstr(text, "//");
}

static void mask_text(Mask *mask, json_t *object, const char *field)
{
    g_autofree char *text = json_dup_text(object, field);
    if (text && (has_path(text) || holds_name(mask, text)))
        hide(mask, object, field, text);
}

/* What users built is named after their directories, so only the names of well-known codes stay. */
static void mask_program(Mask *mask, json_t *label, G_GNUC_UNUSED const char *field)
{
    g_autofree char *software = json_dup_text(label, "software");
    const Code *code = software ? code_named(software, strlen(software)) : NULL;
    gboolean well_known = code && g_str_equal(code->name, software);
    gboolean own = json_is_true(json_object_get(label, "user_compiled"));
    if (software && own && !well_known)
        hide(mask, label, "software", software);
    else if (!well_known)
        mask_text(mask, label, "software");
    if (own)
        replace(label, "version", NULL);
    mask_text(mask, label, "version");
}

/* Homes can be anywhere, so a directory stays only if it is the system's or a module's. */
static void mask_library(Mask *mask, json_t *label, const char *field)
{
    g_autofree char *path = json_dup_text(label, field);
    if (!path)
        return;
    gboolean public = rules_module_of(mask->rules, path) ||
                      g_regex_match_simple("^(/usr(/local)?)?/lib(32|64)?/", path, G_REGEX_RAW, 0);
    if (public && !holds_name(mask, path))
        return;
    const char *file = path_name(path);
    g_autofree char *cut = g_strconcat(ELLIPSIS "/", file, NULL);
    if (holds_name(mask, file))
        hide(mask, label, field, file);
    else
        replace(label, field, cut);
}

static const struct {
    const char *list;
    const char *field;
    void (*mask)(Mask *mask, json_t *object, const char *field);
} masked[] = {
    {"versions", NULL, mask_program},      {"libraries", "library", mask_library},
    {"modules", "module", mask_text},      {"library_modules", "module", mask_text},
    {"site_modules", "module", mask_text}, {"packages", "name", mask_text},
    {"packages", "version", mask_text},    {"partitions", "partition", mask_text},
    {"clusters", "cluster", mask_text},
};

/* In a random order, so that neither the alphabet nor another file tells who is who. */
static void renumber(json_t *objects, const char *field)
{
    gsize count = json_array_size(objects);
    g_autofree guint *numbers = g_new0(guint, count);
    for (guint i = 0; i < count; i++) {
        guint other = g_random_int_range(0, (gint32)i + 1);
        numbers[i] = numbers[other];
        numbers[other] = i + 1;
    }
    for (gsize i = 0; i < count; i++) {
        json_t *object = json_array_get(objects, i);
        g_autofree char *name = g_strdup_printf("%s-%u", field, numbers[i]);
        if (!json_is_null(json_object_get(object, field)))
            replace(object, field, name);
    }
}

gboolean make_anonymous(const Request *request, json_t *document, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Mask mask = {request->rules, names};
    if (!add_owners(&mask, request, error))
        return FALSE;
    add_field(&mask, json_object_get(document, "users"), "user");
    add_field(&mask, json_object_get(document, "accounts"), "account");
    add_homes(&mask, json_object_get(document, "libraries"));
    for (gsize i = 0; i < G_N_ELEMENTS(masked); i++) {
        const json_t *objects = json_object_get(document, masked[i].list);
        for (gsize place = 0; place < json_array_size(objects); place++)
            masked[i].mask(&mask, json_array_get(objects, place), masked[i].field);
    }
    numbering_clear(&mask.hidden);
    renumber(json_object_get(document, "users"), "user");
    renumber(json_object_get(document, "accounts"), "account");
    const json_t *people = json_object_get(document, "people");
    for (gsize i = 0; i < json_array_size(people); i++)
        json_put_number(json_array_get(people, i), "uid", UNKNOWN);
    return TRUE;
}
