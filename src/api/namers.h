/* Labellers for the store, which name what jobs used by the rules. A label is a list, with "" for unknown. */
#pragma once

#include "software/rules.h"
#include "store/report.h"

/* The items of the labels are on the right. */
typedef enum {
    NAMER_SOFTWARE,        /* software */
    NAMER_VERSIONS,        /* software, version, and "yes" if it is user compiled */
    NAMER_USER_COMPILED,   /* software, version, path */
    NAMER_MODULES,         /* a module that was loaded, or that the executable is from */
    NAMER_LIBRARY_MODULES, /* a module that a library is from */
    NAMER_LIBRARIES,       /* path */
    NAMER_PACKAGES,        /* language, name, version */
    NAMER_COMPILERS,       /* software, version, path */

    /* These give one empty label to what matches the pattern. */
    NAMER_MATCH_SOFTWARE,
    NAMER_MATCH_MODULE,
    NAMER_MATCH_LIBRARY, /* this and the next need no rules */
    NAMER_MATCH_PACKAGE,
} NamerKind;

typedef struct {
    Labeller labeller;
    const Rules *rules;
    const char *pattern;
} Namer;

Namer namer_of(NamerKind kind, const Rules *rules, const char *pattern);

/* Whether the whole text fits, whatever its case. Only * and ? are special. A NULL text never does. */
gboolean wildcard_matches(const char *pattern, const char *text);
