#include "cli/page.h"

#include <langinfo.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum {
    NARROWEST = 20,
    USUAL_WIDTH = 80,
};

static int detect_width(int descriptor, gboolean interactive)
{
    gint64 columns;
    if (text_to_integer(g_getenv("COLUMNS"), &columns) && columns > 0)
        return CLAMP(columns, NARROWEST, PAGE_UNLIMITED);
    if (!interactive)
        return PAGE_UNLIMITED;
    struct winsize size;
    gboolean known = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? MAX(size.ws_col, NARROWEST) : USUAL_WIDTH;
}

Terminal terminal_detect(int descriptor)
{
    gboolean interactive = isatty(descriptor);
    const char *no_colour = g_getenv("NO_COLOR");
    return (Terminal){
        .width = detect_width(descriptor, interactive),
        .interactive = interactive,
        .colour = interactive && !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .unicode = g_str_equal(nl_langinfo(CODESET), "UTF-8"),
    };
}

Page *page_new(Terminal terminal)
{
    Page *page = g_new(Page, 1);
    *page = (Page){terminal, g_string_new(NULL), 0, g_ptr_array_new_with_free_func(g_free)};
    return page;
}

void page_free(Page *page)
{
    g_string_free(page->text, TRUE);
    g_ptr_array_unref(page->strings);
    g_free(page);
}

const char *page_keep(Page *page, char *text)
{
    g_ptr_array_add(page->strings, text);
    return text;
}

const char *page_printf(Page *page, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return page_keep(page, text);
}

const char *page_printable(Page *page, const char *text)
{
    const char *printable = page_keep(page, text_printable(text));
    if (page->terminal.unicode || g_str_is_ascii(printable))
        return printable;
    /* To an 8-bit terminal, some bytes of UTF-8 are control characters. */
    GString *ascii = g_string_new(NULL);
    for (; *printable; printable++) {
        if ((guchar)*printable < 0x80)
            g_string_append_c(ascii, *printable);
        else
            g_string_append_printf(ascii, "\\x%02x", (guchar)*printable);
    }
    return page_keep(page, g_string_free(ascii, FALSE));
}

const char *page_join(Page *page, const char *first, const char *separator, const char *second)
{
    if (!first || !second)
        return first ? first : second;
    return page_keep(page, g_strconcat(first, separator, second, NULL));
}

const char *page_glyph(const Page *page, const char *unicode, const char *ascii)
{
    return page->terminal.unicode ? unicode : ascii;
}

static int width_of_character(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

int page_width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += width_of_character(text);
    return width;
}

/* The end of the longest start of `text` that fits. */
static const char *skip_columns(const char *text, int width)
{
    while (*text && (width -= width_of_character(text)) >= 0)
        text = g_utf8_next_char(text);
    return text;
}

const char *page_cut(Page *page, const char *text, int width, Cut cut)
{
    int whole = page_width_of(text);
    if (whole <= width)
        return text;
    const char *ellipsis = page_glyph(page, "…", "...");
    int room = width - page_width_of(ellipsis);
    if (room < 0)
        return "";
    if (cut == CUT_END)
        return page_printf(page, "%.*s%s", (int)(skip_columns(text, room) - text), text, ellipsis);
    for (; whole > room; text = g_utf8_next_char(text))
        whole -= width_of_character(text);
    return page_printf(page, "%s%s", ellipsis, text);
}

void page_put(Page *page, Style style, const char *text)
{
    static const char *const codes[] = {
        [STYLE_STRONG] = "1", [STYLE_FAINT] = "2",    [STYLE_GOOD] = "32",
        [STYLE_BAD] = "31",   [STYLE_WARNING] = "33", [STYLE_ACCENT] = "36",
    };
    text = page_cut(page, page_printable(page, text), page->terminal.width - page->column, CUT_END);
    if (page->terminal.colour && style != STYLE_PLAIN && *text)
        g_string_append_printf(page->text, "\033[%sm%s\033[0m", codes[style], text);
    else
        g_string_append(page->text, text);
    page->column += page_width_of(text);
}

void page_pad(Page *page, int column)
{
    for (; page->column < MIN(column, page->terminal.width); page->column++)
        g_string_append_c(page->text, ' ');
}

void page_end_line(Page *page)
{
    GString *text = page->text;
    while (text->len > 0 && text->str[text->len - 1] == ' ')
        g_string_truncate(text, text->len - 1);
    g_string_append_c(text, '\n');
    page->column = 0;
}

void page_put_wrapped(Page *page, Style style, const char *text)
{
    int indent = MIN(page->column, page->terminal.width / 2);
    text = page_printable(page, text);
    do {
        page_pad(page, indent);
        const char *end = skip_columns(text, page->terminal.width - page->column);
        const char *space = *end ? memrchr(text, ' ', end + 1 - text) : NULL;
        if (space)
            end = space;
        page_put(page, style, page_keep(page, g_strndup(text, end - text)));
        page_end_line(page);
        text = end + (space != NULL);
    } while (*text);
}

void page_put_note(Page *page, int indent, Style style, const char *text)
{
    page_pad(page, indent);
    page_put_wrapped(page, style, text);
}

void page_put_fact(Page *page, const char *label, int column, const char *text)
{
    if (!text || !*text)
        return;
    page_put(page, STYLE_PLAIN, "  ");
    page_put(page, STYLE_FAINT, label);
    page_pad(page, column);
    page_put_wrapped(page, STYLE_PLAIN, text);
}

void page_put_heading(Page *page, const char *title)
{
    if (page->text->len > 0)
        page_end_line(page);
    page_put(page, STYLE_STRONG, title);
    page_end_line(page);
}
