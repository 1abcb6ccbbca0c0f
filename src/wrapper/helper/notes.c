#include "wrapper/helper/notes.h"

#include <gelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/units.h"
#include "software/build_id.h"

enum {
    LARGEST_NAMES = 16 * MIB,
    NOTE_ALIGNMENT = 4,
    TABLE_ALIGNMENT = 8,
};

/* What will follow the file's present end: the notes, the sections' names, and the table of sections. */
typedef struct {
    Elf *elf;
    GElf_Ehdr header;
    guint64 start;
    GByteArray *bytes;
    GArray *sections; /* GElf_Shdr */
    GByteArray *names;
} Tail;

static guint64 tail_align(Tail *tail, guint alignment)
{
    while ((tail->start + tail->bytes->len) % alignment)
        g_byte_array_append(tail->bytes, (const guint8 *)"", 1);
    return tail->start + tail->bytes->len;
}

/* In place. */
static void to_file_order(const Tail *tail, void *data, gsize size, Elf_Type type)
{
    Elf_Data view = {.d_buf = data, .d_type = type, .d_version = EV_CURRENT, .d_size = size};
    gelf_xlatetof(tail->elf, &view, &view, tail->header.e_ident[EI_DATA]);
}

static void tail_put(Tail *tail, void *data, gsize size, Elf_Type type)
{
    to_file_order(tail, data, size, type);
    g_byte_array_append(tail->bytes, data, size);
}

static gboolean is_narrow(const Tail *tail)
{
    return tail->header.e_ident[EI_CLASS] == ELFCLASS32;
}

/* Fails if anything follows the last section, such as a signature or an archive that must stay last. */
static gboolean read_sections(Tail *tail)
{
    guint64 end = tail->header.e_shoff + (guint64)tail->header.e_shnum * tail->header.e_shentsize;
    for (guint i = 0; i < tail->header.e_shnum; i++) {
        GElf_Shdr section;
        if (!gelf_getshdr(elf_getscn(tail->elf, i), &section))
            return FALSE;
        if (section.sh_type != SHT_NOBITS)
            end = MAX(end, section.sh_offset + section.sh_size);
        g_array_append_val(tail->sections, section);
    }
    return end <= tail->start && tail->start - end < TABLE_ALIGNMENT;
}

static GElf_Shdr *names_section(const Tail *tail)
{
    return &g_array_index(tail->sections, GElf_Shdr, tail->header.e_shstrndx);
}

static gboolean read_names(Tail *tail, int file)
{
    if (tail->header.e_shstrndx >= tail->header.e_shnum)
        return FALSE;
    const GElf_Shdr *section = names_section(tail);
    if (section->sh_type != SHT_STRTAB || section->sh_flags != 0 || section->sh_size > LARGEST_NAMES)
        return FALSE;
    g_byte_array_set_size(tail->names, section->sh_size);
    return pread(file, tail->names->data, tail->names->len, (off_t)section->sh_offset) == tail->names->len;
}

static void put_note(Tail *tail, const Note *note)
{
    GElf_Shdr section = {.sh_name = tail->names->len, .sh_type = SHT_NOTE, .sh_addralign = NOTE_ALIGNMENT};
    g_byte_array_append(tail->names, (const guint8 *)note->section, strlen(note->section) + 1);
    section.sh_offset = tail_align(tail, NOTE_ALIGNMENT);
    guint32 head[] = {strlen(note->owner) + 1, g_bytes_get_size(note->contents), note->type};
    tail_put(tail, head, sizeof head, ELF_T_WORD);
    g_byte_array_append(tail->bytes, (const guint8 *)note->owner, strlen(note->owner) + 1);
    tail_align(tail, NOTE_ALIGNMENT);
    g_byte_array_append(tail->bytes, g_bytes_get_data(note->contents, NULL),
                        g_bytes_get_size(note->contents));
    section.sh_size = tail_align(tail, NOTE_ALIGNMENT) - section.sh_offset;
    g_array_append_val(tail->sections, section);
}

static void put_tables(Tail *tail)
{
    names_section(tail)->sh_offset = tail_align(tail, 1);
    names_section(tail)->sh_size = tail->names->len;
    g_byte_array_append(tail->bytes, tail->names->data, tail->names->len);
    tail->header.e_shoff = tail_align(tail, TABLE_ALIGNMENT);
    tail->header.e_shnum = tail->sections->len;
    for (guint i = 0; i < tail->sections->len; i++) {
        GElf_Shdr wide = g_array_index(tail->sections, GElf_Shdr, i);
        Elf32_Shdr narrow = {wide.sh_name, wide.sh_type, wide.sh_flags, wide.sh_addr,      wide.sh_offset,
                             wide.sh_size, wide.sh_link, wide.sh_info,  wide.sh_addralign, wide.sh_entsize};
        if (is_narrow(tail))
            tail_put(tail, &narrow, sizeof narrow, ELF_T_SHDR);
        else
            tail_put(tail, &wide, sizeof wide, ELF_T_SHDR);
    }
}

/* One small write makes the new table the file's. gelf_update_ehdr refuses what 32 bits cannot hold. */
static gboolean write_header(Tail *tail, int file)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header = {.wide = tail->header};
    if (!gelf_update_ehdr(tail->elf, &tail->header))
        return FALSE;
    if (is_narrow(tail))
        header.narrow = *elf32_getehdr(tail->elf);
    gssize size = is_narrow(tail) ? sizeof header.narrow : sizeof header.wide;
    to_file_order(tail, &header, size, ELF_T_EHDR);
    return pwrite(file, &header, size, 0) == size;
}

/* A network file system reports a full disk or quota only when a descriptor is closed. */
static gboolean write_tail(const Tail *tail, int file)
{
    return pwrite(file, tail->bytes->data, tail->bytes->len, (off_t)tail->start) == tail->bytes->len &&
           close(dup(file)) == 0;
}

gboolean notes_append(int file, const Note *notes, gsize count)
{
    g_autoptr(Elf) elf = elf_open(file);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_autoptr(GByteArray) names = g_byte_array_new();
    g_autoptr(GArray) sections = g_array_new(FALSE, FALSE, sizeof(GElf_Shdr));
    struct stat status;
    if (!elf || fstat(file, &status) != 0)
        return FALSE;
    Tail tail = {.elf = elf, .start = status.st_size, .bytes = bytes, .sections = sections, .names = names};
    if (!gelf_getehdr(elf, &tail.header) || tail.header.e_shnum == 0 ||
        tail.header.e_shnum + count >= SHN_LORESERVE || !read_sections(&tail) || !read_names(&tail, file))
        return FALSE;
    for (gsize i = 0; i < count; i++)
        put_note(&tail, &notes[i]);
    put_tables(&tail);
    if (write_tail(&tail, file) && write_header(&tail, file))
        return TRUE;
    G_GNUC_UNUSED int restored = ftruncate(file, status.st_size);
    return FALSE;
}
