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

json_t *link_question(const LinkRun *run)
{
    g_autoptr(GBytes) marked = run->cut ? mark_cut(run->arguments) : NULL;
    GBytes *arguments = marked ? marked : run->arguments;
    g_autoptr(LinkLine) line = link_line_parse(arguments, NULL);
    if (!line->links || !run->directory || runs_below_wrapper(run))
        return NULL;
    g_autofree char *compiler = link_find_compiler(run->ancestors);
    g_autoptr(GBytes) modules = watermark_split_modules(list_lookup(run->environment, "LOADEDMODULES"));
    json_t *question = json_object();
    json_put_text(question, "linker", run->linker);
    json_put_list(question, "arguments", arguments);
    json_put_text(question, "directory", run->directory);
    json_put_text(question, "compiler", compiler);
    json_put_list(question, "modules", run->environment ? modules : NULL);
    if (!line->complete && run->compiler_arguments) {
        json_put_list(question, "compiler_arguments", run->compiler_arguments);
        json_put_text(question, "library_path", list_lookup(run->environment, "LIBRARY_PATH"));
    }
    return question;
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

static void describe_inputs(LinkRecord *link, const LinkLine *line, int output, guint32 target)
{
    g_autoptr(GPtrArray) libraries = link_find_libraries(line, link->directory, target);
    link->arguments = list_words(line);
    link->static_libraries = list_libraries(libraries, FALSE);
    link->shared_libraries = list_libraries(libraries, TRUE);
    link->functions = link_find_functions(line, link->directory, libraries, output);
}

static void describe_output(LinkRecord *link, int output)
{
    link->build_id = elf_build_id(output);
    g_autoptr(Watermark) watermark = watermark_read(output);
    if (!watermark)
        return;
    link->watermark = g_steal_pointer(&watermark->id);
    if (link->linker && link_is_wrapper(link->linker) && watermark->linker) {
        g_free(link->linker);
        link->linker = g_steal_pointer(&watermark->linker);
    }
}

/* Given any response file, GCC puts the whole link line in one of its own, and deletes that at once. */
static LinkLine *read_line(const json_t *question, const char *directory)
{
    g_autoptr(GBytes) arguments = json_dup_list(question, "arguments");
    g_autoptr(GBytes) compiler_arguments = json_dup_list(question, "compiler_arguments");
    g_autofree char *library_path = json_dup_text(question, "library_path");
    g_autoptr(LinkLine) line = link_line_parse(arguments, directory);
    if (line->output || !compiler_arguments)
        return g_steal_pointer(&line);
    return link_line_parse_compilers(compiler_arguments, library_path, directory);
}

void link_inspect(const json_t *question, RecordBatch *answer)
{
    auto_record LinkRecord *link = record_new(RECORD_LINK);
    link->directory = json_dup_text(question, "directory");
    g_autoptr(LinkLine) line = read_line(question, link->directory);
    if (link->directory && line->links && line->output)
        link->output = link_real_path(link->directory, line->output);
    auto_descriptor output = link->output ? user_file_open(link->output) : -1;
    LinkFileType type = output < 0 ? (LinkFileType){0} : link_file_type(output);
    if (type.kind != LINK_FILE_PROGRAM && type.kind != LINK_FILE_SHARED)
        return;
    link->linker = json_dup_text(question, "linker");
    link->compiler = json_dup_text(question, "compiler");
    link->modules = json_dup_list(question, "modules");
    describe_output(link, output);
    describe_inputs(link, line, output, type.target);
    g_ptr_array_add(answer, record_ref(link));
}
