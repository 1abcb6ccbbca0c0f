#include "software/link_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/units.h"
#include "software/user_file.h"

enum {
    MOST_RESPONSE_FILES = 64,
    MOST_RESPONSE_BYTES = 4 * MIB, /* of them all */
    MOST_WORDS = 100000,
    USUAL_WORDS = 64,
    USUAL_BYTES = 4 * KIB,
};

/* Each is a list of options' names without their dashes, since most may have one dash or two. */
static const char *const not_linking[] = {"r",       "i",    "Ur",          "relocatable",
                                          "version", "help", "target-help", NULL};
static const char *const to_static[] = {"Bstatic", "static", "dn", "non_shared", NULL};
static const char *const to_dynamic[] = {"Bdynamic", "dy", "call_shared", NULL};

/* Those whose value may be the next word, and could then pass for a library. */
/* clang-format off */
static const char *const with_value[] = {
    "F", "I", "Map", "P", "R", "T", "audit", "auxiliary", "dT", "default-script", "depaudit",
    "dependency-file", "dynamic-linker", "dynamic-list", "e", "entry", "exclude-libs", "f", "filter", "h",
    "just-symbols", "m", "out-implib", "plugin", "plugin-opt", "retain-symbols-file", "rpath", "rpath-link",
    "script", "soname", "symbol-ordering-file", "u", "undefined", "version-script", "wrap", "y", "z", NULL,
};
/* clang-format on */

typedef struct {
    LinkLine *line;
    const char *directory;
    guint files_left;
    gsize bytes_left;
} Expansion;

char *link_path(const char *directory, const char *path)
{
    return g_path_is_absolute(path) ? g_strdup(path) : g_build_filename(directory, path, NULL);
}

char *link_real_path(const char *directory, const char *path)
{
    g_autofree char *whole = link_path(directory, path);
    return realpath(whole, NULL);
}

/* Words end at white space. Either kind of quote holds it in, and a backslash takes the next byte as it is.
 */
static char *next_word(const char **text)
{
    const char *at = *text;
    while (g_ascii_isspace(*at))
        at++;
    if (!*at)
        return NULL;
    GString *word = g_string_new(NULL);
    for (char quote = 0; *at && (quote || !g_ascii_isspace(*at)); at++) {
        if (*at == '\\' && at[1])
            g_string_append_c(word, *++at);
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '"' || *at == '\''))
            quote = *at;
        else
            g_string_append_c(word, *at);
    }
    *text = at;
    return g_string_free(word, FALSE);
}

static GBytes *read_response_file(Expansion *expansion, const char *name)
{
    if (!expansion->directory || expansion->files_left == 0)
        return NULL;
    expansion->files_left--;
    g_autofree char *path = link_path(expansion->directory, name);
    g_autoptr(GBytes) text = user_file_read(path, expansion->bytes_left + 1);
    if (!text || g_bytes_get_size(text) > expansion->bytes_left)
        return NULL;
    expansion->bytes_left -= g_bytes_get_size(text);
    return g_steal_pointer(&text);
}

static gboolean stands_for_more(const char *word)
{
    return *word == '@' || g_str_equal(word, LINK_LINE_REST);
}

static void add_word(Expansion *expansion, const char *word)
{
    LinkLine *line = expansion->line;
    if (line->words->len == MOST_WORDS) {
        line->complete = FALSE;
        return;
    }
    g_autoptr(GBytes) text = *word == '@' ? read_response_file(expansion, word + 1) : NULL;
    if (!text) {
        line->complete = line->complete && !stands_for_more(word);
        g_ptr_array_add(line->words, g_string_chunk_insert(line->texts, word));
        return;
    }
    char *inner;
    for (const char *rest = g_bytes_get_data(text, NULL); rest && (inner = next_word(&rest)); g_free(inner))
        add_word(expansion, inner);
}

typedef struct {
    LinkLine *line;
    guint at;
    guint64 static_only; /* a stack of bits for --push-state, with the present one lowest */
} Parser;

static const char *take_next(Parser *parser)
{
    const GPtrArray *words = parser->line->words;
    return parser->at + 1 < words->len ? words->pdata[++parser->at] : NULL;
}

/* The value of the present word, if it is -LETTER VALUE, -LETTERVALUE, --NAME VALUE or --NAME=VALUE. */
static const char *take_value(Parser *parser, char letter, const char *name)
{
    const char *word = parser->line->words->pdata[parser->at];
    if (letter && word[1] == letter)
        return word[2] ? word + 2 : take_next(parser);
    if (word[1] != '-' || !g_str_has_prefix(word + 2, name))
        return NULL;
    const char *rest = word + 2 + strlen(name);
    return *rest == '=' ? rest + 1 : *rest ? NULL : take_next(parser);
}

static void add_input(const Parser *parser, const char *name, gboolean searched)
{
    LinkInput input = {name, searched, (parser->static_only & 1) != 0};
    g_array_append_val(parser->line->inputs, input);
}

/* Each option of each link meets every list, so first letters are compared without a call. */
static gboolean is_among(const char *const *names, const char *name)
{
    while (*names && (**names != *name || strcmp(*names, name) != 0))
        names++;
    return *names != NULL;
}

static void parse_option(Parser *parser, const char *name)
{
    LinkLine *line = parser->line;
    const char *value;
    if (is_among(not_linking, name))
        line->links = FALSE;
    else if (is_among(to_static, name))
        parser->static_only |= 1;
    else if (is_among(to_dynamic, name))
        parser->static_only &= ~(guint64)1;
    else if (g_str_equal(name, "push-state"))
        parser->static_only = parser->static_only << 1 | (parser->static_only & 1);
    else if (g_str_equal(name, "pop-state"))
        parser->static_only >>= 1;
    else if (is_among(with_value, name))
        take_next(parser);
    else if ((value = take_value(parser, 'o', "output")))
        line->output = value;
    else if ((value = take_value(parser, 0, "sysroot")))
        line->sysroot = value;
    else if ((value = take_value(parser, 'L', "library-path")))
        g_ptr_array_add(line->search_path, (void *)value);
    else if ((value = take_value(parser, 'l', "library")))
        add_input(parser, value, TRUE);
}

static void parse_words(LinkLine *line)
{
    for (Parser parser = {line, 1}; parser.at < line->words->len; parser.at++) {
        const char *word = line->words->pdata[parser.at];
        if (*word == '-')
            parse_option(&parser, word + (word[1] == '-' ? 2 : 1));
        else if (!stands_for_more(word))
            add_input(&parser, word, FALSE);
    }
    if (line->complete && line->inputs->len == 0)
        line->links = FALSE;
    if (line->complete && !line->output)
        line->output = "a.out";
}

LinkLine *link_line_parse(GBytes *arguments, const char *directory)
{
    LinkLine *line = g_new(LinkLine, 1);
    *line = (LinkLine){
        .words = g_ptr_array_sized_new(USUAL_WORDS),
        .texts = g_string_chunk_new(USUAL_BYTES),
        .complete = TRUE,
        .links = TRUE,
        .search_path = g_ptr_array_new(),
        .inputs = g_array_new(FALSE, FALSE, sizeof(LinkInput)),
    };
    Expansion expansion = {line, directory, MOST_RESPONSE_FILES, MOST_RESPONSE_BYTES};
    for (const char *word = NULL; (word = list_next(arguments, word));)
        add_word(&expansion, word);
    parse_words(line);
    return line;
}

static void append_parts(GString *list, const char *text, const char *separator, const char *prefix)
{
    g_auto(GStrv) parts = g_strsplit(text, separator, MOST_WORDS);
    for (char **part = parts; *part; part++) {
        if (**part)
            list_append(g_string_append(list, prefix), *part);
    }
}

LinkLine *link_line_parse_compilers(GBytes *arguments, const char *library_path, const char *directory)
{
    g_autoptr(LinkLine) call = link_line_parse(arguments, directory);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < call->words->len; i++) {
        const char *word = call->words->pdata[i];
        if (g_str_has_prefix(word, "-Wl,"))
            append_parts(list, word + strlen("-Wl,"), ",", "");
        else if (!g_str_equal(word, "-Xlinker"))
            list_append(list, word);
    }
    append_parts(list, library_path ? library_path : "", ":", "-L");
    g_autoptr(GBytes) translated = g_string_free_to_bytes(list);
    return link_line_parse(translated, directory);
}

void link_line_free(LinkLine *line)
{
    g_array_unref(line->inputs);
    g_ptr_array_unref(line->search_path);
    g_ptr_array_unref(line->words);
    g_string_chunk_free(line->texts);
    g_free(line);
}
