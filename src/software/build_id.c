#include "software/build_id.h"

#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_HEADERS = 4096,
    LARGEST_READ_WHOLE = 64 << 10,
    LARGEST_NOTES = 1 << 20,
    LONGEST_BUILD_ID = 64
};

/* libelf sets memory aside for all headers at once, and an extended count can claim billions. */
#define HAS_EXTENDED_COUNT(header)                                                                           \
    ((header).e_phnum == PN_XNUM || ((header).e_shnum == 0 && (header).e_shoff))

static gboolean has_ordinary_header(const Binary *binary)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    return binary_read(binary, &header, sizeof header, 0) &&
           memcmp(header.wide.e_ident, ELFMAG, SELFMAG) == 0 &&
           !(header.wide.e_ident[EI_CLASS] == ELFCLASS32 ? HAS_EXTENDED_COUNT(header.narrow)
                                                         : HAS_EXTENDED_COUNT(header.wide));
}

static Elf *begin(const Binary *binary)
{
    if (!has_ordinary_header(binary))
        return NULL;
    elf_version(EV_CURRENT);
    return binary->contents ? elf_memory(binary->contents, binary->size)
                            : elf_begin(binary->file, ELF_C_READ, NULL);
}

Elf *elf_open(int file)
{
    return begin(&(Binary){file});
}

Binary binary_open(int file)
{
    Binary binary = {file};
    struct stat status;
    if (fstat(file, &status) == 0 && status.st_size <= LARGEST_READ_WHOLE) {
        binary.size = status.st_size;
        binary.contents = g_malloc(binary.size);
        if (pread(file, binary.contents, binary.size, 0) != status.st_size)
            g_clear_pointer(&binary.contents, g_free);
    }
    binary.elf = begin(&binary);
    return binary;
}

void binary_clear(Binary *binary)
{
    elf_end(binary->elf);
    g_free(binary->contents);
}

gboolean binary_read(const Binary *binary, void *buffer, gsize size, guint64 offset)
{
    if (!binary->contents)
        return pread(binary->file, buffer, size, (off_t)offset) == (gssize)size;
    if (offset > binary->size || size > binary->size - offset)
        return FALSE;
    memcpy(buffer, binary->contents + offset, size);
    return TRUE;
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

GBytes *binary_note(const Binary *binary, const char *owner, guint32 type)
{
    return elf_kind(binary->elf) == ELF_K_ELF ? search(binary->elf, owner, type) : NULL;
}

char *binary_build_id(const Binary *binary)
{
    g_autoptr(GBytes) note = binary_note(binary, "GNU", NT_GNU_BUILD_ID);
    gsize size = 0;
    const guint8 *bytes = note ? g_bytes_get_data(note, &size) : NULL;
    if (size == 0 || size > LONGEST_BUILD_ID)
        return NULL;
    char *text = g_malloc0(2 * size + 1);
    for (gsize i = 0; i < 2 * size; i++)
        text[i] = "0123456789abcdef"[i % 2 ? bytes[i / 2] & 0xf : bytes[i / 2] >> 4];
    return text;
}

char *elf_build_id(int file)
{
    g_auto(Binary) binary = binary_open(file);
    return binary_build_id(&binary);
}

char *binary_loader(const Binary *binary)
{
    Elf *elf = binary->elf;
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
