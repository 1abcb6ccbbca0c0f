#include "software/link_elf.h"

#include <ar.h>
#include <gelf.h>
#include <string.h>

#include "base/units.h"

#define THIN_MAGIC "!<thin>\n"

enum {
    LARGEST_TABLE = 32 * MIB,
    LONGEST_NAME = 1024,
    MOST_MEMBERS_TRIED = 4, /* an archive's index and its table of long names come before its objects */
};

/* These fields lie at the same place in both classes of file. */
static LinkFileType elf_type_at(const Binary *file, guint64 offset)
{
    Elf32_Ehdr header;
    if (!binary_read(file, &header, sizeof header, offset) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return (LinkFileType){0};
    guint8 order = header.e_ident[EI_DATA];
    guint16 type = order == ELFDATA2MSB ? GUINT16_FROM_BE(header.e_type) : GUINT16_FROM_LE(header.e_type);
    return (LinkFileType){
        type == ET_DYN    ? LINK_FILE_SHARED
        : type == ET_EXEC ? LINK_FILE_PROGRAM
                          : LINK_FILE_OBJECT,
        (guint32)header.e_machine << 16 | header.e_ident[EI_CLASS] << 8 | order,
    };
}

static guint64 member_size(const struct ar_hdr *member)
{
    char digits[sizeof member->ar_size + 1] = {0};
    memcpy(digits, member->ar_size, sizeof member->ar_size);
    return g_ascii_strtoull(digits, NULL, 10);
}

static guint32 archive_target(const Binary *file)
{
    struct ar_hdr member;
    guint64 offset = SARMAG;
    for (int i = 0; i < MOST_MEMBERS_TRIED && binary_read(file, &member, sizeof member, offset); i++) {
        offset += sizeof member;
        if (member.ar_name[0] != '/' || g_ascii_isdigit(member.ar_name[1]))
            return elf_type_at(file, offset).target;
        offset += (member_size(&member) + 1) & ~(guint64)1;
    }
    return 0;
}

LinkFileType link_binary_type(const Binary *file)
{
    char magic[SARMAG];
    if (!binary_read(file, magic, sizeof magic, 0))
        return (LinkFileType){0};
    if (memcmp(magic, ARMAG, SARMAG) == 0)
        return (LinkFileType){LINK_FILE_ARCHIVE, archive_target(file)};
    if (memcmp(magic, THIN_MAGIC, SARMAG) == 0)
        return (LinkFileType){LINK_FILE_ARCHIVE};
    return elf_type_at(file, 0);
}

LinkFileType link_file_type(int file)
{
    return link_binary_type(&(Binary){file});
}

/* With a NUL behind it. */
static char *read_table(const Binary *file, guint64 offset, guint64 size)
{
    g_autofree char *table = size > LARGEST_TABLE ? NULL : g_try_malloc0(size + 1);
    return table && binary_read(file, table, size, offset) ? g_steal_pointer(&table) : NULL;
}

static gboolean is_fit_name(const char *name)
{
    return *name && strnlen(name, LONGEST_NAME) < LONGEST_NAME;
}

/* libelf cannot read a thin archive. The index is a big-endian count, as many offsets, and the names. */
static gboolean visit_index(const Binary *file, void (*visit)(const char *, void *), void *context)
{
    struct ar_hdr member;
    if (!binary_read(file, &member, sizeof member, SARMAG))
        return FALSE;
    gsize width = memcmp(member.ar_name, "/ ", 2) == 0        ? 4
                  : memcmp(member.ar_name, "/SYM64/", 7) == 0 ? 8
                                                              : 0;
    guint64 size = member_size(&member), count = 0;
    g_autofree char *index = width && size >= width ? read_table(file, SARMAG + sizeof member, size) : NULL;
    for (gsize i = 0; index && i < width; i++)
        count = count << 8 | (guint8)index[i];
    if (!index || count >= size / width)
        return FALSE;
    for (gsize at = (count + 1) * width; at < size; at += strlen(index + at) + 1) {
        if (is_fit_name(index + at))
            visit(index + at, context);
    }
    return TRUE;
}

static gboolean belongs(const GElf_Sym *symbol, SymbolSet set)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    if (set == SYMBOLS_IMPORTED || set == SYMBOLS_NEEDED)
        return symbol->st_shndx == SHN_UNDEF;
    return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC);
}

gboolean link_file_symbols(const Binary *file, SymbolSet set, void (*visit)(const char *name, void *context),
                           void *context)
{
    if (set == SYMBOLS_INDEXED)
        return visit_index(file, visit, context);
    Elf *elf = file->elf;
    guint32 type = set == SYMBOLS_IMPORTED || set == SYMBOLS_EXPORTED ? SHT_DYNSYM : SHT_SYMTAB;
    GElf_Shdr table, strings;
    Elf_Scn *section = NULL;
    do {
        section = elf_nextscn(elf, section);
        if (!gelf_getshdr(section, &table))
            return FALSE;
    } while (table.sh_type != type);
    if (table.sh_size > LARGEST_TABLE || !gelf_getshdr(elf_getscn(elf, table.sh_link), &strings))
        return FALSE;
    g_autofree char *names = read_table(file, strings.sh_offset, strings.sh_size);
    Elf_Data *symbols = names ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
        if (belongs(&symbol, set) && symbol.st_name < strings.sh_size && is_fit_name(names + symbol.st_name))
            visit(names + symbol.st_name, context);
    }
    return symbols != NULL;
}
