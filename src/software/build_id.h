/* The notes of ELF files. Only the headers and the notes are read, however large the file. */
#pragma once

#include <glib.h>
#include <libelf.h>

/* NULL unless it is an ELF file with an ordinary number of headers. */
Elf *elf_open(int file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

/* The contents of the first note with that owner and type, in any note segment or section; NULL if there is
 * none, or the file is no ELF file. */
GBytes *elf_note(int file, const char *owner, guint32 type);

/* The GNU build id in hexadecimal, or NULL. */
char *elf_build_id(int file);

/* The path of the program's dynamic loader as the file gives it, or NULL. */
char *elf_loader(int file);
