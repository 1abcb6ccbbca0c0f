/* A value in a rule: fixed text with blanks, which a match fills. What fills a blank is never read again. */
#pragma once

#include "software/rules/pattern.h"

typedef struct Template Template;

/* Returns a new string, or NULL if the blank has no value. */
typedef char *(*TemplateLookup)(const void *data, const char *blank);

Template *template_new(const char *text, Dialect dialect, const char *place, GError **error);
void template_free(Template *template);

/* The names of its blanks, NULL-terminated. */
const char *const *template_blanks(const Template *template);

/* NULL if the result is empty. A blank with no value shows as {name}. */
char *template_fill(const Template *template, TemplateLookup lookup, const void *data);

/* The blanks that the job fills, rather than a match. SAMS's %%(user)s and %%(project)s become these. */
#define BLANK_USER "job.user"
#define BLANK_ACCOUNT "job.account"
