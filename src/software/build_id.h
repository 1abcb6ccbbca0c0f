/* ELF files and their notes. Of a large file, only the headers and the notes are read. */
#pragma once

#include <glib.h>
#include <libelf.h>

/* NULL unless it is an ELF file with an ordinary number of headers. */
Elf *elf_open(int file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* A file that is opened once for many questions. A small one is read with one call. */
typedef struct {
    int file; /* stays the caller's */
    Elf *elf; /* as from elf_open */
    char *contents;
    gsize size; /* of `contents`, which is NULL for a large file */
} Binary;

Binary binary_open(int file);
void binary_clear(Binary *binary);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Binary, binary_clear)

/* Returns FALSE unless the file has all of those bytes. */
gboolean binary_read(const Binary *binary, void *buffer, gsize size, guint64 offset);

/* The contents of the first note with that owner and type, in any note segment or section; NULL if there is
 * none, or the file is no ELF file. */
GBytes *binary_note(const Binary *binary, const char *owner, guint32 type);

/* The GNU build id in hexadecimal, or NULL. */
char *binary_build_id(const Binary *binary);
char *elf_build_id(int file);

/* The path of the program's dynamic loader as the file gives it, or NULL. */
char *binary_loader(const Binary *binary);
