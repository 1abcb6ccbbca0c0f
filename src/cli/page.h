/* Text on its way to a terminal. All that is put on a page is made printable, so users' text is safe. */
#pragma once

#include <glib.h>

#define PAGE_UNLIMITED 1000000

typedef struct {
    int width; /* PAGE_UNLIMITED for a pipe or a file */
    gboolean interactive;
    gboolean colour;
    gboolean unicode;
} Terminal;

/* From the descriptor, the locale, COLUMNS, NO_COLOR and TERM. */
Terminal terminal_detect(int descriptor);

typedef enum {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_BAD,
    STYLE_WARNING,
    STYLE_ACCENT,
} Style;

typedef struct {
    Terminal terminal;
    GString *text;
    int column;
    GPtrArray *strings;
} Page;

Page *page_new(Terminal terminal);
void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

/* These give strings that last as long as the page. page_keep takes one that came from g_malloc. */
const char *page_keep(Page *page, char *text);
const char *page_printf(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *page_printable(Page *page, const char *text);

/* Joins two texts, either of which may be NULL. */
const char *page_join(Page *page, const char *first, const char *separator, const char *second);

/* Whichever of the two the locale can show. */
const char *page_glyph(const Page *page, const char *unicode, const char *ascii);

/* How many columns printable text takes. */
int page_width_of(const char *text);

typedef enum {
    CUT_END,
    CUT_START, /* for paths */
} Cut;

/* Printable text in at most `width` columns, with an ellipsis where it was cut. */
const char *page_cut(Page *page, const char *text, int width, Cut cut);

/* Adds to the current line, and cuts what would pass the terminal's edge. */
void page_put(Page *page, Style style, const char *text);
void page_pad(Page *page, int column);
void page_end_line(Page *page);

/* Finishes the line with `text`, going on below the current column where it is too long. */
void page_put_wrapped(Page *page, Style style, const char *text);

/* The same, from the column `indent`. */
void page_put_note(Page *page, int indent, Style style, const char *text);

/* An indented line with a label, and the text from `column` on. Nothing if the text is NULL or empty. */
void page_put_fact(Page *page, const char *label, int column, const char *text);

/* A blank line, unless the page is empty, and then the title. */
void page_put_heading(Page *page, const char *title);
