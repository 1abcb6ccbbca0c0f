#include "software/link.h"

#include <string.h>

#include "base/files.h"
#include "base/list.h"
#include "base/units.h"
#include "software/build_id.h"
#include "software/link_libraries.h"
#include "software/link_tools.h"
#include "software/user_file.h"
#include "software/watermark.h"

enum {
    LONGEST_LINK_LINE = 64 * KIB
};

/* The wrapper goes on to change the output, so its run stands for that of the linker below it. */
static gboolean runs_below_wrapper(const LinkRun *run)
{
    for (const char *ancestor = NULL; (ancestor = list_next(run->ancestors, ancestor));) {
        if (link_is_wrapper(ancestor))
            return TRUE;
    }
    return FALSE;
}

/* The last word may be a part of one. */
static GBytes *mark_cut(GBytes *arguments)
{
    GString *list = g_string_new(NULL);
    for (const char *word = NULL; (word = list_next(arguments, word));)
        list_append(list, list_next(arguments, word) ? word : LINK_LINE_REST);
    return g_string_free_to_bytes(list);
}

static void put_field(GString *list, const char *start, const char *value)
{
    if (value)
        list_append(g_string_append(list, start), value);
}

static void put_fields(GString *list, const char *start, GBytes *values)
{
    for (const char *value = NULL; (value = list_next(values, value));)
        put_field(list, start, value);
}

/* Returns NULL for none. */
static GBytes *get_fields(GBytes *question, const char *start)
{
    GString *list = g_string_sized_new(g_bytes_get_size(question));
    gsize length = strlen(start);
    for (const char *field = NULL; (field = list_next(question, field));) {
        if (strncmp(field, start, length) == 0)
            list_append(list, field + length);
    }
    g_autoptr(GBytes) values = g_string_free_to_bytes(list);
    return g_bytes_get_size(values) ? g_steal_pointer(&values) : NULL;
}

GBytes *link_question(const LinkRun *run)
{
    g_autoptr(GBytes) marked = run->cut ? mark_cut(run->arguments) : NULL;
    GBytes *arguments = marked ? marked : run->arguments;
    g_autoptr(LinkLine) line = link_line_parse(arguments, NULL);
    if (!line->links || !run->directory || runs_below_wrapper(run))
        return NULL;
    g_autofree char *compiler = link_find_compiler(run->ancestors);
    const char *modules = list_lookup(run->environment, "LOADEDMODULES");
    GString *question = g_string_new(NULL);
    put_field(question, "linker=", run->linker);
    put_field(question, "directory=", run->directory);
    put_field(question, "compiler=", compiler);
    put_field(question, "modules=", modules || !run->environment ? modules : "");
    put_fields(question, "argument=", arguments);
    if (!line->complete && run->compiler_arguments) {
        put_fields(question, "compiler_argument=", run->compiler_arguments);
        put_field(question, "library_path=", list_lookup(run->environment, "LIBRARY_PATH"));
    }
    return g_string_free_to_bytes(question);
}

/* A line that is too long keeps its first words. */
static GBytes *list_words(const LinkLine *line)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < line->words->len; i++) {
        gboolean fits = list->len + strlen(line->words->pdata[i]) < LONGEST_LINK_LINE;
        list_append(list, fits ? line->words->pdata[i] : LINK_LINE_REST);
        if (!fits)
            break;
    }
    return g_string_free_to_bytes(list);
}

static GBytes *list_libraries(const GPtrArray *libraries, gboolean shared)
{
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < libraries->len; i++) {
        const LinkLibrary *library = libraries->pdata[i];
        if (library->shared == shared)
            list_append(list, library->path);
    }
    return g_string_free_to_bytes(list);
}

static void describe_inputs(LinkRecord *link, const LinkLine *line, const Binary *output, guint32 target)
{
    g_autoptr(GPtrArray) libraries = link_find_libraries(line, link->directory, target);
    link->arguments = list_words(line);
    link->static_libraries = list_libraries(libraries, FALSE);
    link->shared_libraries = list_libraries(libraries, TRUE);
    link->functions = link_find_functions(line, link->directory, libraries, output);
}

static void describe_output(LinkRecord *link, const Binary *output)
{
    link->build_id = binary_build_id(output);
    g_autoptr(Watermark) watermark = watermark_of(output);
    if (!watermark)
        return;
    link->watermark = g_steal_pointer(&watermark->id);
    if (link->linker && link_is_wrapper(link->linker) && watermark->linker) {
        g_free(link->linker);
        link->linker = g_steal_pointer(&watermark->linker);
    }
}

/* Given any response file, GCC puts the whole link line in one of its own, and deletes that at once. */
static LinkLine *read_line(GBytes *question, const char *directory)
{
    g_autoptr(GBytes) arguments = get_fields(question, "argument=");
    g_autoptr(LinkLine) line = link_line_parse(arguments, directory);
    g_autoptr(GBytes) compiler_arguments = line->output ? NULL : get_fields(question, "compiler_argument=");
    if (!compiler_arguments)
        return g_steal_pointer(&line);
    return link_line_parse_compilers(compiler_arguments, list_lookup(question, "library_path"), directory);
}

void link_inspect(GBytes *question, RecordBatch *answer)
{
    auto_record LinkRecord *link = record_new(RECORD_LINK);
    link->directory = g_strdup(list_lookup(question, "directory"));
    g_autoptr(LinkLine) line = read_line(question, link->directory);
    if (link->directory && line->links && line->output)
        link->output = link_real_path(link->directory, line->output);
    auto_descriptor file = link->output ? user_file_open(link->output) : -1;
    if (file < 0)
        return;
    g_auto(Binary) output = binary_open(file);
    LinkFileType type = link_binary_type(&output);
    if (type.kind != LINK_FILE_PROGRAM && type.kind != LINK_FILE_SHARED)
        return;
    const char *modules = list_lookup(question, "modules");
    link->linker = g_strdup(list_lookup(question, "linker"));
    link->compiler = g_strdup(list_lookup(question, "compiler"));
    link->modules = modules ? watermark_split_modules(modules) : NULL;
    describe_output(link, &output);
    describe_inputs(link, line, &output, type.target);
    g_ptr_array_add(answer, record_ref(link));
}
