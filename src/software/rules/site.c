#include "software/rules/site.h"

#include "base/error.h"

typedef struct {
    const Rule *rule;
    const SoftwareClue *clue;
    const char *subjects[FIELD_COUNT];
    GMatchInfo *matches[FIELD_COUNT];
} Trial;

const char *field_name(Field field, Dialect dialect)
{
    static const char *const names[][NAME_FIELDS] = {
        [DIALECT_OWN] = {"software", "version", "local_version"},
        [DIALECT_SAMS] = {"software", "version", "versionstr"},
    };
    return names[dialect][field];
}

Rule *rule_new(Dialect dialect, const char *place)
{
    Rule *rule = g_new(Rule, 1);
    *rule = (Rule){dialect, g_strdup(place)};
    return rule;
}

void rule_free(Rule *rule)
{
    for (Field field = 0; field < FIELD_COUNT; field++) {
        g_clear_pointer(&rule->patterns[field], pattern_free);
        g_clear_pointer(&rule->templates[field], template_free);
    }
    g_free(rule->place);
    g_free(rule);
}

gboolean rule_set_pattern(Rule *rule, Field field, const char *text, const char *place, GError **error)
{
    rule->patterns[field] = pattern_new(text, rule->dialect, place, error);
    return rule->patterns[field] != NULL;
}

static gboolean is_rewrite(const Rule *rule)
{
    return !rule->patterns[FIELD_PATH];
}

static gboolean can_fill(const Rule *rule, const char *blank)
{
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (rule->patterns[field] && pattern_has_group(rule->patterns[field], blank))
            return TRUE;
        if (is_rewrite(rule) && field < NAME_FIELDS && g_str_equal(blank, field_name(field, rule->dialect)))
            return TRUE;
    }
    return g_str_equal(blank, BLANK_USER) || g_str_equal(blank, BLANK_ACCOUNT);
}

gboolean rule_set_template(Rule *rule, Field field, const char *text, const char *place, GError **error)
{
    rule->templates[field] = template_new(text, rule->dialect, place, error);
    if (!rule->templates[field])
        return FALSE;
    for (const char *const *blank = template_blanks(rule->templates[field]); *blank; blank++) {
        if (!can_fill(rule, *blank))
            return fail(error, ERROR_INVALID,
                        "%s: \"%s\" uses the group %s, which the regular expression lacks (capture it with "
                        "(?P<NAME>...), or mend the name)",
                        place, text, *blank);
    }
    return TRUE;
}

SiteRules *site_rules_new(void)
{
    SiteRules *site = g_new(SiteRules, 1);
    site->rules = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
    site->rewrites = g_ptr_array_new_with_free_func((GDestroyNotify)rule_free);
    return site;
}

void site_rules_free(SiteRules *site)
{
    g_ptr_array_unref(site->rules);
    g_ptr_array_unref(site->rewrites);
    g_free(site);
}

static void trial_clear(Trial *trial)
{
    for (Field field = 0; field < FIELD_COUNT; field++)
        g_clear_pointer(&trial->matches[field], g_match_info_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trial, trial_clear)

static const char *subject_of(const Trial *trial, Field field)
{
    return trial->subjects[field] ? trial->subjects[field] : "";
}

static gboolean trial_match(Trial *trial)
{
    for (Field field = 0; field < FIELD_COUNT; field++) {
        Pattern *pattern = trial->rule->patterns[field];
        if (pattern && !(trial->matches[field] = pattern_match(pattern, subject_of(trial, field))))
            return FALSE;
    }
    return TRUE;
}

/* As in SAMS, a later pattern's group hides an earlier one's, and any group hides a field. */
static char *trial_lookup(const void *data, const char *blank)
{
    const Trial *trial = data;
    for (int field = FIELD_COUNT - 1; field >= 0; field--) {
        const Pattern *pattern = trial->rule->patterns[field];
        char *value = pattern ? pattern_fetch(pattern, trial->matches[field], blank) : NULL;
        if (value)
            return value;
    }
    for (Field field = 0; field < NAME_FIELDS; field++) {
        if (g_str_equal(blank, field_name(field, trial->rule->dialect)))
            return g_strdup(subject_of(trial, field));
    }
    return g_strdup(g_str_equal(blank, BLANK_USER) ? trial->clue->user : trial->clue->account);
}

static gboolean rule_apply(const Rule *rule, const SoftwareClue *clue, SoftwareName *name)
{
    g_auto(Trial) trial = {
        rule, clue, {name->software, name->version, name->local_version, [FIELD_PATH] = clue->path}};
    if (!trial_match(&trial))
        return FALSE;
    char *values[FIELD_COUNT] = {0};
    for (Field field = 0; field < FIELD_COUNT; field++) {
        if (rule->templates[field])
            values[field] = template_fill(rule->templates[field], trial_lookup, &trial);
    }
    /* A rule that names the software keeps no version that was meant for another name. */
    gboolean afresh = !is_rewrite(rule) && rule->templates[FIELD_SOFTWARE];
    char **targets[NAME_FIELDS] = {&name->software, &name->version, &name->local_version};
    for (Field field = 0; field < NAME_FIELDS; field++) {
        if (afresh || rule->templates[field]) {
            g_free(*targets[field]);
            *targets[field] = values[field];
        }
    }
    if (afresh || rule->templates[FIELD_USER_COMPILED])
        name->user_compiled = values[FIELD_USER_COMPILED] != NULL;
    g_free(values[FIELD_USER_COMPILED]);
    name->ignored |= rule->ignore;
    return TRUE;
}

void site_rules_apply(const SiteRules *site, const SoftwareClue *clue, SoftwareName *name)
{
    for (guint i = 0; i < site->rules->len; i++) {
        const Rule *rule = site->rules->pdata[i];
        if (rule_apply(rule, clue, name)) {
            g_free(name->rule);
            name->rule = g_strdup(rule->place);
            break;
        }
    }
    for (guint i = 0; name->software && i < site->rewrites->len; i++)
        rule_apply(site->rewrites->pdata[i], clue, name);
}
