/* A path in pieces, and the name that the built-in rules make of it. */
#pragma once

#include "software/rules.h"
#include "software/rules/codes.h"
#include "software/rules/words.h"

#define TRAIL_MAX_DEPTH 48 /* deeper directories say nothing more */

typedef struct {
    const SoftwareClue *clue;
    SoftwareName *name;

    char *text;                               /* which the pieces point into */
    const char *directories[TRAIL_MAX_DEPTH]; /* from the root down */
    WordKind kinds[TRAIL_MAX_DEPTH];
    int depth;
    const char *file;
    const Code *code; /* by the file's name, or NULL */
} Trail;

/* `path` need not be the clue's. */
void trail_init(Trail *trail, const char *path, const SoftwareClue *clue, SoftwareName *name);
void trail_clear(Trail *trail);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Trail, trail_clear)

/* Empty beyond either end. */
const char *trail_at(const Trail *trail, int level);

/* Both ignore letter case. trail_find gives the first such level, or -1. */
gboolean trail_is(const Trail *trail, int level, const char *directory);
int trail_find(const Trail *trail, const char *directory);

/* These give the name, and return TRUE. The software, the first `size` bytes, takes its usual spelling.
 * `build` may be NULL; it becomes the local version, and the release in it the version. */
gboolean trail_name(Trail *trail, const char *software, gsize size, const char *build);
gboolean trail_name_whole(Trail *trail, const char *software, const char *build);

/* By the file's name alone: the well-known code that it belongs to, or else the name itself. */
gboolean trail_name_by_file(Trail *trail);

/* The well-known code that the file belongs to, with the version that the path shows. FALSE if it is none. */
gboolean trail_name_by_code(Trail *trail);

/* By the NAME/VERSION or NAME-VERSION among the directories from `level` down. FALSE if there is no name. */
gboolean trail_name_by_tree(Trail *trail, int level);
