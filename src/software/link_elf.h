/* Programs, libraries and archives as far as a link record needs them. Whatever a file claims, the memory and
 * the time that it takes to read are bounded. */
#pragma once

#include "software/build_id.h"

typedef enum {
    LINK_FILE_OTHER, /* such as a linker script */
    LINK_FILE_OBJECT,
    LINK_FILE_PROGRAM,
    LINK_FILE_SHARED, /* also a position-independent program */
    LINK_FILE_ARCHIVE,
} LinkFileKind;

typedef struct {
    LinkFileKind kind;
    guint32 target; /* tells machines, word sizes and byte orders apart; 0 where it is unknown */
} LinkFileType;

LinkFileType link_binary_type(const Binary *file);

/* The same, reading only the headers. */
LinkFileType link_file_type(int file);

typedef enum {
    SYMBOLS_IMPORTED,  /* what a program or shared library leaves to the loader */
    SYMBOLS_EXPORTED,  /* the functions that a shared library offers */
    SYMBOLS_CONTAINED, /* the functions in a program or shared library, unless it is stripped */
    SYMBOLS_NEEDED,    /* what an object leaves to the linker */
    SYMBOLS_INDEXED,   /* all that an archive offers */
} SymbolSet;

/* Calls `visit` with each name. Returns FALSE if the file has no such table, or it is too large. */
gboolean link_file_symbols(const Binary *file, SymbolSet set, void (*visit)(const char *name, void *context),
                           void *context);
