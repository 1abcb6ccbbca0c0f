/* What the name of a directory says about a path. */
#pragma once

#include <glib.h>
#include <string.h>

typedef enum {
    WORD_OTHER,
    WORD_SITE,    /* the root of a site's software: apps, opt */
    WORD_USER,    /* the root of users' files: home, scratch */
    WORD_STORAGE, /* a file system that may hold either: gpfs */
    WORD_LEVEL,   /* sorts software, and names none: x86_64, chemistry, MPI */
    WORD_SYSTEM,  /* the same, and a version after it is its own: rocky */
    WORD_INSIDE,  /* is within an installation: bin, lib */
} WordKind;

/* Ignores letter case and a number at the end, as in scratch2. */
WordKind word_kind(const char *word);

static inline gboolean word_is_separator(char character)
{
    return character == '-' || character == '_' || character == '.';
}

/* These ignore letter case. A report asks them millions of times, and most often the first letter tells. */
static inline gboolean word_may_start_like(const char *word, const char *other)
{
    return ((*word ^ *other) & ~('a' ^ 'A')) == 0;
}

static inline gboolean word_is(const char *word, const char *other)
{
    return word_may_start_like(word, other) && g_ascii_strcasecmp(word, other) == 0;
}

/* `start` is not empty. */
static inline gboolean word_starts_with(const char *word, const char *start)
{
    return word_may_start_like(word, start) && g_ascii_strncasecmp(word, start, strlen(start)) == 0;
}

/* Whether the text starts as versions do: 2024.1-foss-2023b, v2312, R2023b, 2Aug2023. */
gboolean word_is_version(const char *text);

/* The release in a directory's version, without the build's details: 2024.1 for 2024.1-foss-2023b. */
char *word_release(const char *version);

/* Where the version starts in NAME-VERSION, NAME_VERSION or NAME.VERSION; NULL if it has none. */
const char *word_find_version(const char *word);
