/* The [filter.NAME] sections. Constant once read, and so safe from any thread. */
#pragma once

#include "base/config.h"

/* What a section chooses among. */
typedef enum {
    ABOUT_PROGRAMS,
    ABOUT_PACKAGES,
    ABOUT_VARIABLES,
    ABOUT_FILES,
} Topic;

typedef enum {
    TRAIT_HOST,
    TRAIT_PATH,
    TRAIT_ARGUMENTS, /* joined with spaces */
    TRAIT_PACKAGE,
    TRAIT_LANGUAGE,
    TRAIT_PACKAGE_PATH,
    TRAIT_VARIABLE,
    TRAIT_FILE,
    TRAIT_COUNT,
} Trait;

/* The thing to be judged. No condition holds for what is NULL or UNKNOWN. */
typedef struct {
    Topic topic;
    gint64 uid;
    const gboolean *environment; /* from conditions_match_environment */
    const char *traits[TRAIT_COUNT];
} Subject;

typedef struct Conditions Conditions;

Conditions *conditions_new(const Config *config, GError **error);
void conditions_free(Conditions *conditions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conditions, conditions_free)

gboolean conditions_are_empty(const Conditions *conditions);

/* Whether any section has a condition on that. */
gboolean conditions_use(const Conditions *conditions, Trait trait);

/* All that a Subject needs of an environment, which is far less than the environment. Free it with g_free. */
gboolean *conditions_match_environment(const Conditions *conditions, GBytes *environment);

/* Turns what that gave for `earlier` into the same for `conditions`, and frees it. It may be NULL. Patterns
 * that no earlier section had do not match. */
gboolean *conditions_carry_environment(const Conditions *conditions, const Conditions *earlier,
                                       gboolean *matches);

/* The first section on the subject's topic whose conditions all hold decides. With none, it is kept. */
gboolean conditions_keep(const Conditions *conditions, const Subject *subject);

/* Likewise, but with none the answer is `otherwise`. */
gboolean conditions_decide(const Conditions *conditions, const Subject *subject, gboolean otherwise);
