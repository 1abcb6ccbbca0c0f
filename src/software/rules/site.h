/* A site's own rules and rewrites, from whichever file. */
#pragma once

#include "software/rules.h"
#include "software/rules/template.h"

typedef enum {
    FIELD_SOFTWARE,
    FIELD_VERSION,
    FIELD_LOCAL_VERSION,
    FIELD_USER_COMPILED, /* set to yes by any text, and to no by none */
    FIELD_PATH,
    FIELD_COUNT,
} Field;

/* The fields that are a part of the name come first. */
#define NAME_FIELDS (FIELD_LOCAL_VERSION + 1)

/* What those are called in the dialect's files. */
const char *field_name(Field field, Dialect dialect);

/* If every pattern matches its field, each template sets its own. A rule has a pattern for the path alone,
 * and a rewrite has patterns for the name. */
typedef struct {
    Dialect dialect;
    char *place;
    Pattern *patterns[FIELD_COUNT];
    Template *templates[FIELD_COUNT];
    gboolean ignore;
} Rule;

Rule *rule_new(Dialect dialect, const char *place);
void rule_free(Rule *rule);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rule, rule_free)

gboolean rule_set_pattern(Rule *rule, Field field, const char *text, const char *place, GError **error);

/* The patterns must be set first. Fails for a blank that nothing would fill. */
gboolean rule_set_template(Rule *rule, Field field, const char *text, const char *place, GError **error);

typedef struct {
    GPtrArray *rules;
    GPtrArray *rewrites;
} SiteRules;

SiteRules *site_rules_new(void);
void site_rules_free(SiteRules *site);

/* Each adds to those that are there. */
gboolean site_rules_read_config(SiteRules *site, const Config *config, GError **error);
gboolean site_rules_read_sams(SiteRules *site, const char *path, GError **error);

/* Changes `name` by the first rule that matches, and then by every rewrite that does. */
void site_rules_apply(const SiteRules *site, const SoftwareClue *clue, SoftwareName *name);
