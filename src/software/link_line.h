/* A linker's arguments, in the dialect that GNU ld, gold, lld and mold share. */
#pragma once

#include <glib.h>

/* Stands for the rest of a line that was cut. */
#define LINK_LINE_REST "..."

typedef struct {
    const char *name;
    gboolean searched;    /* it came behind -l */
    gboolean static_only; /* it came behind -Bstatic */
} LinkInput;

typedef struct {
    GPtrArray *words;   /* the arguments, with those of each response file in its place */
    gboolean complete;  /* nothing was cut, and no response file was left unread */
    gboolean links;     /* FALSE for -r, --version and the like */
    const char *output; /* this and the next two point into `words`, and are as written */
    const char *sysroot;
    GPtrArray *search_path;
    GArray *inputs;      /* LinkInput, in order */
    GStringChunk *texts; /* holds the words */
} LinkLine;

/* `arguments` is a list with the program's name first. Response files are looked for in `directory`; with
 * NULL, no file is read. */
LinkLine *link_line_parse(GBytes *arguments, const char *directory);

/* The same for the compiler's call that led to the link, which lacks the libraries that the compiler adds.
 * `library_path` is the value of LIBRARY_PATH, or NULL. */
LinkLine *link_line_parse_compilers(GBytes *arguments, const char *library_path, const char *directory);

void link_line_free(LinkLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LinkLine, link_line_free)

/* `path` as a process in `directory` means it. */
char *link_path(const char *directory, const char *path);

/* The same without symbolic links, or NULL if there is no such file. */
char *link_real_path(const char *directory, const char *path);
