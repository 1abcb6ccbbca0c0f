#include "software/watermark.h"

#include <gelf.h>
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "record/record.h"

#define XALT_OWNER "XALT"
#define XALT_TYPE 0x746c6158
#define XALT_SECTION ".xalt"
#define XALT_SPACE "_%_%_"

enum {
    LARGEST_XALT_SECTION = MIB
};

GBytes *watermark_split_modules(const char *loaded)
{
    GString *list = g_string_new(NULL);
    g_auto(GStrv) names = g_strsplit(loaded ? loaded : "", ":", -1);
    for (char **name = names; *name; name++) {
        if (**name)
            list_append(list, *name);
    }
    return g_string_free_to_bytes(list);
}

static void put_field(GString *list, const char *name, const char *value)
{
    if (!value)
        return;
    g_string_append_printf(list, "%s=", name);
    list_append(list, value);
}

GBytes *watermark_encode(const Watermark *watermark)
{
    GString *list = g_string_new(NULL);
    g_autofree char *time = g_strdup_printf("%" G_GINT64_FORMAT, watermark->time_us);
    put_field(list, "id", watermark->id);
    put_field(list, "builder", watermark->builder);
    put_field(list, "host", watermark->host);
    put_field(list, "compiler", watermark->compiler);
    put_field(list, "linker", watermark->linker);
    put_field(list, "time_us", time);
    for (const char *module = NULL; (module = list_next(watermark->modules, module));)
        put_field(list, "module", module);
    return g_string_free_to_bytes(list);
}

static Watermark *decode_ours(GBytes *fields)
{
    GString *modules = g_string_new(NULL);
    for (const char *field = NULL; (field = list_next(fields, field));) {
        if (g_str_has_prefix(field, "module="))
            list_append(modules, field + strlen("module="));
    }
    Watermark *watermark = g_new(Watermark, 1);
    *watermark = (Watermark){
        .format = "jobtrail",
        .id = g_strdup(list_lookup(fields, "id")),
        .builder = g_strdup(list_lookup(fields, "builder")),
        .host = g_strdup(list_lookup(fields, "host")),
        .compiler = g_strdup(list_lookup(fields, "compiler")),
        .linker = g_strdup(list_lookup(fields, "linker")),
        .modules = g_string_free_to_bytes(modules),
    };
    const char *time = list_lookup(fields, "time_us");
    if (!time || !text_to_integer(time, &watermark->time_us))
        watermark->time_us = UNKNOWN;
    return watermark;
}

/* A field is <Build_NAME>%%VALUE%%. Early releases wrote a dot for the underscore. */
static char *xalt_field(GBytes *fields, const char *name)
{
    g_autofree char *tail = g_strconcat(name, ">%%", NULL);
    for (const char *field = NULL; (field = list_next(fields, field));) {
        if (!g_str_has_prefix(field, "<Build_") && !g_str_has_prefix(field, "<Build."))
            continue;
        const char *rest = field + strlen("<Build_");
        if (!g_str_has_prefix(rest, tail) || !g_str_has_suffix(rest + strlen(tail), "%%"))
            continue;
        g_autofree char *value = g_strndup(rest + strlen(tail), strlen(rest) - strlen(tail) - 2);
        g_auto(GStrv) words = g_strsplit(value, XALT_SPACE, -1);
        return *value ? g_strjoinv(" ", words) : NULL;
    }
    return NULL;
}

static Watermark *decode_xalt(GBytes *fields)
{
    g_autofree char *modules = xalt_field(fields, "LOADEDMODULES");
    g_autofree char *epoch = xalt_field(fields, "Epoch");
    double seconds = epoch ? g_ascii_strtod(epoch, NULL) : 0;
    char *compiler_path = xalt_field(fields, "compilerPath");
    Watermark *watermark = g_new(Watermark, 1);
    *watermark = (Watermark){
        .format = "xalt",
        .id = xalt_field(fields, "UUID"),
        .builder = xalt_field(fields, "User"),
        .host = xalt_field(fields, "host"),
        .compiler = compiler_path ? compiler_path : xalt_field(fields, "compiler"),
        .modules = watermark_split_modules(modules),
        .time_us = seconds > 0 && seconds < 1e11 ? (gint64)(seconds * SECOND_US) : UNKNOWN,
    };
    return watermark;
}

/* Before XALT had a note, it had only this. */
static GBytes *read_xalt_section(Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0 || !gelf_getshdr(elf_getscn(elf, names), &header) ||
        header.sh_size > LARGEST_XALT_SECTION || header.sh_flags & SHF_COMPRESSED)
        return NULL;
    for (Elf_Scn *section = NULL; gelf_getshdr(section = elf_nextscn(elf, section), &header);) {
        if (g_strcmp0(elf_strptr(elf, names, header.sh_name), XALT_SECTION) != 0)
            continue;
        Elf_Data *data = header.sh_size > LARGEST_XALT_SECTION ? NULL : elf_rawdata(section, NULL);
        return data && data->d_buf ? g_bytes_new(data->d_buf, data->d_size) : NULL;
    }
    return NULL;
}

/* Takes the bytes, which may be NULL. */
static Watermark *decode(GBytes *bytes, Watermark *(*decoder)(GBytes *fields))
{
    if (!bytes)
        return NULL;
    g_autoptr(GBytes) fields = list_new(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    g_bytes_unref(bytes);
    return decoder(fields);
}

Watermark *watermark_of(const Binary *binary)
{
    Watermark *watermark = decode(binary_note(binary, WATERMARK_OWNER, WATERMARK_TYPE), decode_ours);
    if (!watermark)
        watermark = decode(binary_note(binary, XALT_OWNER, XALT_TYPE), decode_xalt);
    return watermark ? watermark : decode(read_xalt_section(binary->elf), decode_xalt);
}

Watermark *watermark_read(int file)
{
    g_auto(Binary) binary = binary_open(file);
    return watermark_of(&binary);
}

void watermark_free(Watermark *watermark)
{
    g_free(watermark->id);
    g_free(watermark->builder);
    g_free(watermark->host);
    g_free(watermark->compiler);
    g_free(watermark->linker);
    g_bytes_unref(watermark->modules);
    g_free(watermark);
}
