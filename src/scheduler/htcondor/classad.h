/* ClassAds in the old syntax, which HTCondor uses for its files and for the output of cron jobs: one
 * `Name = expression` a line. Names ignore letter case. Expressions are kept as text and never evaluated. */
#pragma once

#include "record/record.h"

typedef struct ClassAd ClassAd;

/* What the ad lacks is looked up in `parent`, which may be NULL, and of which it takes a reference. */
ClassAd *classad_new(ClassAd *parent);
void classad_unref(ClassAd *ad);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClassAd, classad_unref)

/* Every attribute among the lines of `text`. */
ClassAd *classad_parse(const char *text);

/* Cuts `Name = expression` in two, in place. Returns FALSE if the line is something else. */
gboolean classad_split_line(char *line, const char **name, const char **expression);

/* A NULL expression removes the attribute. Returns whether the ad changed. */
gboolean classad_set(ClassAd *ad, const char *name, const char *expression);

/* For an attribute that is only ever listed. It takes far less memory, and a later value holds. */
void classad_set_aside(ClassAd *ad, const char *name, const char *expression);

/* Tells of every attribute, also those set aside and the parent's, in the order of their names. Returns FALSE
 * if there were too many to set aside. */
gboolean classad_list(const ClassAd *ad, GTraverseFunc take_name_and_expression, void *data);

/* Moves all attributes of `from` into `ad`. */
void classad_absorb(ClassAd *ad, ClassAd *from);

gboolean classad_is_empty(const ClassAd *ad);

/* NULL if there is no such attribute. */
const char *classad_expression(const ClassAd *ad, const char *name);

/* These take literals alone. For anything else they give NULL, UNKNOWN and `fallback`. A real number is
 * multiplied by `scale` before its fraction is dropped. */
char *classad_text(const ClassAd *ad, const char *name);
gint64 classad_number(const ClassAd *ad, const char *name, gint64 scale);
gboolean classad_boolean(const ClassAd *ad, const char *name, gboolean fallback);

/* A string literal that means the same in the old syntax and in the new one, which chirp takes. They differ
 * on backslashes and cannot both hold a line's end, so backslashes, control characters and bytes that are not
 * UTF-8 become question marks. */
char *classad_quote(const char *text);

/* Whether two attributes' names are the same. */
gboolean classad_name_equal(gconstpointer name, gconstpointer other);

/* Whether the name is among the `names`, which have blanks between them. `index` is a static that starts as
 * NULL. */
gboolean classad_name_is_among(const char *name, const char *names, GHashTable **index);
