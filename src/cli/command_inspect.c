#include <errno.h>

#include "api/document.h"
#include "base/error.h"
#include "base/files.h"
#include "cli/call.h"
#include "cli/format.h"
#include "software/build_id.h"
#include "software/link_elf.h"
#include "software/user_file.h"
#include "software/watermark.h"

#define COLUMNS                                                                                              \
    "path,build_id,watermark.format,watermark.id,watermark.builder,watermark.host,watermark.time,"           \
    "watermark.compiler,watermark.linker,watermark.modules,link.output,link.time,link.user,link.uid,"        \
    "link.cluster,link.job,link.node,link.directory,link.compiler,link.linker,link.modules,"                 \
    "link.static_libraries,link.shared_libraries,link.functions,link.arguments"

enum {
    INDENT = 2,
    VALUE_COLUMN = 14,
};

typedef struct {
    const char *label;
    const char *field;
    const char *(*format)(Page *page, const json_t *object, const char *name);
} Row;

static const Row watermark_rows[] = {
    {"Id", "id", format_text},
    {"Builder", "builder", format_text},
    {"Host", "host", format_text},
    {"Time", "time", format_time},
    {"Compiler", "compiler", format_text},
    {"Linker", "linker", format_text},
    {"Modules", "modules", format_command},
    {0},
};

static const Row link_rows[] = {
    {"Output", "output", format_text},
    {"Time", "time", format_time},
    {"Builder", "user", format_text},
    {"Uid", "uid", format_integer},
    {"Job", "job", format_text},
    {"Node", "node", format_text},
    {"Directory", "directory", format_text},
    {"Compiler", "compiler", format_text},
    {"Linker", "linker", format_text},
    {"Modules", "modules", format_command},
    {"Static", "static_libraries", format_command},
    {"Shared", "shared_libraries", format_command},
    {"Functions", "functions", format_command},
    {"Link line", "arguments", format_command},
    {0},
};

static json_t *describe_watermark(const Watermark *watermark)
{
    json_t *document = json_object();
    json_put_text(document, "format", watermark->format);
    json_put_text(document, "id", watermark->id);
    json_put_text(document, "builder", watermark->builder);
    json_put_text(document, "host", watermark->host);
    document_put_time(document, "time", watermark->time_us, CLOCK_SECONDS);
    json_put_text(document, "compiler", watermark->compiler);
    json_put_text(document, "linker", watermark->linker);
    json_put_list(document, "modules", watermark->modules);
    return document;
}

/* Also sets the parameters that ask for its link records. */
static json_t *describe_file(Call *call, const char *path, GError **error)
{
    auto_descriptor file = user_file_open(path);
    if (file < 0 && errno != EINVAL) {
        fail_errno(error, "cannot read %s", path);
        error_advise(error, "give the path of a program or shared library that you can read");
        return NULL;
    }
    LinkFileKind kind = file < 0 ? LINK_FILE_OTHER : link_file_type(file).kind;
    if (kind == LINK_FILE_OTHER || kind == LINK_FILE_ARCHIVE) {
        fail(error, ERROR_INVALID, "%s is no ELF file (give the path of a program or shared library)", path);
        return NULL;
    }
    g_autofree char *build_id = elf_build_id(file);
    g_autoptr(Watermark) watermark = watermark_read(file);
    call_set(call, "build-id", build_id);
    call_set(call, "watermark", watermark ? watermark->id : NULL);

    json_t *document = json_object();
    json_put_text(document, "path", path);
    json_put_text(document, "build_id", build_id);
    json_object_set_new(document, "watermark", watermark ? describe_watermark(watermark) : json_null());
    return document;
}

/* The links are null where there is no store, unless --data or a server was named. */
static gboolean add_links(Call *call, json_t *document, GError **error)
{
    g_autoptr(GError) failure = NULL;
    json_t *links = call_ask(call, "links", &failure);
    if (!links && (call->data || !call->local || !g_error_matches(failure, ERROR_DOMAIN, ERROR_NOT_FOUND))) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return FALSE;
    }
    json_object_set_new(document, "links", links ? links : json_null());
    return TRUE;
}

/* One for each link record, and at least one. */
static json_t *list_csv_rows(json_t *document)
{
    json_t *rows = json_array(), *links = json_object_get(document, "links");
    for (gsize i = 0; i == 0 || i < json_array_size(links); i++) {
        json_t *row = json_copy(document);
        if (i < json_array_size(links))
            json_object_set(row, "link", json_array_get(links, i));
        json_array_append_new(rows, row);
    }
    return rows;
}

static void put_row(Page *page, int indent, const char *label, const char *text)
{
    if (!text || !*text)
        return;
    page_pad(page, indent);
    page_put(page, indent ? STYLE_FAINT : STYLE_STRONG, label);
    page_pad(page, VALUE_COLUMN);
    page_put_wrapped(page, STYLE_PLAIN, text);
}

static void put_section(Page *page, const char *title, const json_t *object, const Row *rows)
{
    page_put_heading(page, title);
    for (; rows->label; rows++)
        put_row(page, INDENT, rows->label, rows->format(page, object, rows->field));
}

static void render(Page *page, const json_t *document)
{
    const json_t *watermark = json_object_get(document, "watermark");
    const json_t *links = json_object_get(document, "links");
    const char *build_id = format_text(page, document, "build_id");
    put_row(page, 0, "File", format_text(page, document, "path"));
    put_row(page, 0, "Build id", build_id ? build_id : "none");
    if (json_is_null(watermark))
        put_row(page, 0, "Watermark", "none");
    if (json_array_size(links) == 0)
        put_row(page, 0, "Link record", json_is_null(links) ? "no store to ask" : "none in this store");
    if (!json_is_null(watermark))
        put_section(page, field_is(watermark, "format", "xalt") ? "XALT watermark" : "Watermark", watermark,
                    watermark_rows);
    for (gsize i = 0; i < json_array_size(links); i++)
        put_section(page, "Link record", json_array_get(links, i), link_rows);
}

static gboolean perform(Call *call, GError **error)
{
    if (call->operands[1])
        return fail(error, ERROR_USAGE, "\"%s\" is one word too many (write jobtrail inspect BINARY)",
                    call->operands[1]);
    g_autoptr(json_t) document = describe_file(call, call->operands[0], error);
    if (!document || !add_links(call, document, error))
        return FALSE;
    g_autoptr(json_t) rows = list_csv_rows(document);
    if (!call_put_data(call, call->format == OUTPUT_CSV ? rows : document, COLUMNS))
        render(call->page, document);
    return TRUE;
}

const Command command_inspect = {
    "inspect", "print a program's build id, watermark and link record", OPERAND_WORDS, "BINARY", NULL,
    perform,
};
