/* Follows a script line by line, to tell comments from lines of here-documents and of quoted text. */
#pragma once

#include <glib.h>

/* It starts zeroed. */
typedef struct {
    char quote;     /* the one that is open */
    GQueue endings; /* the words that end the open here-documents */
} Shell;

/* Whether the next line is quoted text or part of a here-document. */
gboolean shell_is_in_text(const Shell *shell);

void shell_read_line(Shell *shell, const char *line);
void shell_clear(Shell *shell);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Shell, shell_clear)
