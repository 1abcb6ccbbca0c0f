#include "software/build_id.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_HEADERS = 4096,
    LARGEST_NOTES = 1 << 20,
    LONGEST_BUILD_ID = 64
};

/* libelf sets memory aside for all headers at once, and an extended count can claim billions. */
#define HAS_EXTENDED_COUNT(header)                                                                           \
    ((header).e_phnum == PN_XNUM || ((header).e_shnum == 0 && (header).e_shoff))

Elf *elf_open(int file)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 ||
        (header.wide.e_ident[EI_CLASS] == ELFCLASS32 ? HAS_EXTENDED_COUNT(header.narrow)
                                                     : HAS_EXTENDED_COUNT(header.wide)))
        return NULL;
    elf_version(EV_CURRENT);
    return elf_begin(file, ELF_C_READ, NULL);
}

static GBytes *find_note(Elf *elf, guint64 offset, guint64 size, guint64 alignment, const char *owner,
                         guint32 type)
{
    Elf_Data *data = size > LARGEST_NOTES ? NULL
                                          : elf_getdata_rawchunk(elf, (gint64)offset, size,
                                                                 alignment == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name, contents;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &contents));) {
        const char *bytes = data->d_buf;
        if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
            memcmp(bytes + name, owner, note.n_namesz) == 0)
            return g_bytes_new(bytes + contents, note.n_descsz);
    }
    return NULL;
}

static GBytes *search(Elf *elf, const char *owner, guint32 type)
{
    GBytes *found = NULL;
    GElf_Phdr segment;
    for (int i = 0; !found && i < MOST_HEADERS && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            found = find_note(elf, segment.p_offset, segment.p_filesz, segment.p_align, owner, type);
    }
    GElf_Shdr section;
    for (int i = 1; !found && i < MOST_HEADERS && gelf_getshdr(elf_getscn(elf, i), &section); i++) {
        if (section.sh_type == SHT_NOTE)
            found = find_note(elf, section.sh_offset, section.sh_size, section.sh_addralign, owner, type);
    }
    return found;
}

GBytes *elf_note(int file, const char *owner, guint32 type)
{
    g_autoptr(Elf) elf = elf_open(file);
    return elf_kind(elf) == ELF_K_ELF ? search(elf, owner, type) : NULL;
}

char *elf_build_id(int file)
{
    g_autoptr(GBytes) note = elf_note(file, "GNU", NT_GNU_BUILD_ID);
    gsize size = 0;
    const guint8 *bytes = note ? g_bytes_get_data(note, &size) : NULL;
    if (size == 0 || size > LONGEST_BUILD_ID)
        return NULL;
    GString *text = g_string_new(NULL);
    for (gsize i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, FALSE);
}

char *elf_loader(int file)
{
    g_autoptr(Elf) elf = elf_open(file);
    char *loader = NULL;
    GElf_Phdr segment;
    for (int i = 0; !loader && i < MOST_HEADERS && gelf_getphdr(elf, i, &segment); i++) {
        Elf_Data *data =
            segment.p_type == PT_INTERP && segment.p_filesz <= PATH_MAX
                ? elf_getdata_rawchunk(elf, (gint64)segment.p_offset, segment.p_filesz, ELF_T_BYTE)
                : NULL;
        if (data)
            loader = g_strndup(data->d_buf, data->d_size);
    }
    return loader;
}
