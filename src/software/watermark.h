/* What a program says of its own making: the note that the `ld` wrapper adds, or XALT's. Whoever can write
 * the file can make it say anything. docs/builds.md has the format. */
#pragma once

#include "software/build_id.h"

#define WATERMARK_SECTION ".note.jobtrail"
#define WATERMARK_OWNER "jobtrail"
#define WATERMARK_TYPE 0x4b52414d /* readelf takes small numbers for kinds that it knows */

/* Any field but the first may be NULL, or UNKNOWN. */
typedef struct {
    const char *format; /* "jobtrail" or "xalt" */
    char *id;
    char *builder;
    char *host;
    char *compiler;
    char *linker;
    GBytes *modules; /* list */
    gint64 time_us;
} Watermark;

/* Ours if the file has both. NULL if it has neither. */
Watermark *watermark_of(const Binary *binary);
Watermark *watermark_read(int file);
void watermark_free(Watermark *watermark);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Watermark, watermark_free)

/* The contents of our note. */
GBytes *watermark_encode(const Watermark *watermark);

/* The list in a value of LOADEDMODULES, which may be NULL. */
GBytes *watermark_split_modules(const char *loaded);
