#include "filter/conditions.h"

#include <pwd.h>
#include <string.h>

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

/* Users' text is bytes, and a newline in it is a character like any other. */
#define PATTERN_FLAGS (G_REGEX_RAW | G_REGEX_DOTALL | G_REGEX_DOLLAR_ENDONLY)

static const struct {
    const char *key;
    Topic topic;
} traits[TRAIT_COUNT] = {
    [TRAIT_HOST] = {"host"},
    [TRAIT_PATH] = {"path"},
    [TRAIT_ARGUMENTS] = {"arguments"},
    [TRAIT_PACKAGE] = {"package", ABOUT_PACKAGES},
    [TRAIT_LANGUAGE] = {"language", ABOUT_PACKAGES},
    [TRAIT_PACKAGE_PATH] = {"package_path", ABOUT_PACKAGES},
    [TRAIT_VARIABLE] = {"variable", ABOUT_VARIABLES},
    [TRAIT_FILE] = {"file", ABOUT_FILES},
};

static const char *const topic_names[] = {"programs", "packages", "variables", "files"};

typedef struct {
    gint64 first, last;
} UidRange;

/* An empty array is no condition. */
typedef struct {
    Topic topic;
    gboolean keep;
    GArray *users;          /* UidRange */
    GPtrArray *environment; /* this and the next hold GRegex */
    GPtrArray *patterns[TRAIT_COUNT];
} Section;

struct Conditions {
    Section *sections;
    guint count;
};

static GPtrArray *read_patterns(const Config *config, const char *name, const char *key)
{
    g_autofree const char **values = config_values(config, name, key);
    GPtrArray *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (const char **value = values; *value; value++)
        g_ptr_array_add(patterns, g_regex_new(*value, PATTERN_FLAGS, 0, NULL));
    return patterns;
}

static gboolean read_user(const char *word, UidRange *range, GError **error)
{
    if (word[strspn(word, "0123456789-")]) {
        const struct passwd *account = getpwnam(word);
        if (!account)
            return fail(error, ERROR_INVALID, "there is no user \"%s\" (write a user's name or uid)", word);
        *range = (UidRange){account->pw_uid, account->pw_uid};
        return TRUE;
    }
    g_auto(GStrv) ends = g_strsplit(word, "-", 2);
    return (text_to_integer(ends[0], &range->first) &&
            text_to_integer(ends[1] ? ends[1] : ends[0], &range->last) && range->first <= range->last) ||
           fail(error, ERROR_INVALID, "user cannot be \"%s\" (write a range of uids as 0-999)", word);
}

static gboolean read_users(const char *text, GArray *users, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \t,", -1);
    for (char **word = words; *word; word++) {
        UidRange range;
        if (!**word)
            continue;
        if (!read_user(*word, &range, error))
            return FALSE;
        g_array_append_val(users, range);
    }
    return users->len > 0 || fail(error, ERROR_INVALID, "user names nobody (write users' names or uids)");
}

static gboolean choose_topic(Section *section, GError **error)
{
    for (Trait trait = 0; trait < TRAIT_COUNT; trait++) {
        if (section->patterns[trait]->len == 0 || traits[trait].topic == ABOUT_PROGRAMS)
            continue;
        if (section->topic != ABOUT_PROGRAMS && section->topic != traits[trait].topic)
            return fail(error, ERROR_INVALID, "it is about both %s and %s (make two sections)",
                        topic_names[section->topic], topic_names[traits[trait].topic]);
        section->topic = traits[trait].topic;
    }
    if (section->topic == ABOUT_FILES &&
        section->patterns[TRAIT_PATH]->len + section->patterns[TRAIT_ARGUMENTS]->len > 0)
        return fail(error, ERROR_INVALID,
                    "files belong to a job, not to a program (remove path and arguments)");
    return section->topic == ABOUT_PROGRAMS || section->patterns[TRAIT_ARGUMENTS]->len == 0 ||
           fail(error, ERROR_INVALID,
                "packages and variables have no arguments (use path, or remove the line)");
}

static gboolean read_section(Section *section, const Config *config, const char *name, GError **error)
{
    const char *action = config_text(config, name, "action"), *users = config_text(config, name, "user");
    section->keep = g_strcmp0(action, "keep") == 0;
    section->users = g_array_new(FALSE, FALSE, sizeof(UidRange));
    section->environment = read_patterns(config, name, "environment");
    for (Trait trait = 0; trait < TRAIT_COUNT; trait++)
        section->patterns[trait] = read_patterns(config, name, traits[trait].key);
    if (!action)
        fail(error, ERROR_INVALID, "it has no action (add action = skip or action = keep)");
    if (!action || !choose_topic(section, error))
        return config_blame(config, name, "action", error);
    return !users || read_users(users, section->users, error) || config_blame(config, name, "user", error);
}

Conditions *conditions_new(const Config *config, GError **error)
{
    g_autofree const char **names = config_sections(config, "filter.");
    g_autoptr(Conditions) conditions = g_new0(Conditions, 1);
    conditions->sections = g_new0(Section, g_strv_length((char **)names));
    for (const char **name = names; *name; name++) {
        if (!read_section(&conditions->sections[conditions->count++], config, *name, error))
            return NULL;
    }
    return g_steal_pointer(&conditions);
}

void conditions_free(Conditions *conditions)
{
    for (guint i = 0; i < conditions->count; i++) {
        Section *section = &conditions->sections[i];
        g_array_unref(section->users);
        g_ptr_array_unref(section->environment);
        for (Trait trait = 0; trait < TRAIT_COUNT; trait++)
            g_ptr_array_unref(section->patterns[trait]);
    }
    g_free(conditions->sections);
    g_free(conditions);
}

gboolean conditions_are_empty(const Conditions *conditions)
{
    return conditions->count == 0;
}

gboolean conditions_use(const Conditions *conditions, Trait trait)
{
    for (guint i = 0; i < conditions->count; i++) {
        if (conditions->sections[i].patterns[trait]->len > 0)
            return TRUE;
    }
    return FALSE;
}

static gboolean any_matches(const GPtrArray *patterns, const char *text)
{
    for (guint i = 0; text && i < patterns->len; i++) {
        if (g_regex_match(patterns->pdata[i], text, 0, NULL))
            return TRUE;
    }
    return FALSE;
}

gboolean *conditions_match_environment(const Conditions *conditions, GBytes *environment)
{
    gboolean *matches = g_new0(gboolean, conditions->count);
    for (guint i = 0; i < conditions->count; i++) {
        const GPtrArray *patterns = conditions->sections[i].environment;
        for (const char *item = NULL; patterns->len && !matches[i] && (item = list_next(environment, item));)
            matches[i] = any_matches(patterns, item);
    }
    return matches;
}

static gboolean is_same_pattern(const void *first, const void *second)
{
    return g_str_equal(g_regex_get_pattern(first), g_regex_get_pattern(second));
}

static gboolean has_all_patterns(GPtrArray *patterns, const GPtrArray *wanted)
{
    for (guint i = 0; i < wanted->len; i++) {
        if (!g_ptr_array_find_with_equal_func(patterns, wanted->pdata[i], is_same_pattern, NULL))
            return FALSE;
    }
    return TRUE;
}

gboolean *conditions_carry_environment(const Conditions *conditions, const Conditions *earlier,
                                       gboolean *matches)
{
    gboolean *carried = matches ? g_new0(gboolean, conditions->count) : NULL;
    for (guint i = 0; carried && i < conditions->count; i++) {
        for (guint j = 0; j < earlier->count; j++)
            carried[i] |= matches[j] && has_all_patterns(conditions->sections[i].environment,
                                                         earlier->sections[j].environment);
    }
    g_free(matches);
    return carried;
}

static gboolean is_among(const GArray *users, gint64 uid)
{
    for (guint i = 0; i < users->len; i++) {
        const UidRange *range = &g_array_index(users, UidRange, i);
        if (range->first <= uid && uid <= range->last)
            return TRUE;
    }
    return FALSE;
}

static gboolean applies(const Section *section, const Subject *subject, gboolean environment_matches)
{
    if (section->topic != subject->topic || (section->environment->len && !environment_matches) ||
        (section->users->len && !is_among(section->users, subject->uid)))
        return FALSE;
    for (Trait trait = 0; trait < TRAIT_COUNT; trait++) {
        if (section->patterns[trait]->len && !any_matches(section->patterns[trait], subject->traits[trait]))
            return FALSE;
    }
    return TRUE;
}

gboolean conditions_decide(const Conditions *conditions, const Subject *subject, gboolean otherwise)
{
    for (guint i = 0; i < conditions->count; i++) {
        if (applies(&conditions->sections[i], subject, subject->environment && subject->environment[i]))
            return conditions->sections[i].keep;
    }
    return otherwise;
}

gboolean conditions_keep(const Conditions *conditions, const Subject *subject)
{
    return conditions_decide(conditions, subject, TRUE);
}
