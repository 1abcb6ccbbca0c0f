/* What the wire's encoder and decoders share. */
#pragma once

#include <string.h>

#include "record/record.h"

/* A plain byte stands for itself in a JSON string. */
static inline gboolean is_plain(guchar byte)
{
    return byte >= 0x20 && byte < 0x80 && byte != '"' && byte != '\\';
}

/* Looks at eight bytes at a time. Subtraction sets the top bit of a byte that was smaller, and may also set
 * those of later bytes. */
static inline gsize plain_length(const char *text, gsize size)
{
    const guint64 each = G_MAXUINT64 / 0xff;
    gsize length = 0;
    for (guint64 word; length + sizeof word <= size; length += sizeof word) {
        memcpy(&word, text + length, sizeof word);
        word = GUINT64_FROM_LE(word);
        guint64 tops =
            word | (word - each * 0x20) | ((word ^ each * '"') - each) | ((word ^ each * '\\') - each);
        if (tops & each * 0x80)
            return length + __builtin_ctzll(tops & each * 0x80) / 8;
    }
    while (length < size && is_plain(text[length]))
        length++;
    return length;
}

/* The length of the UTF-8 character at `text`, or 0 if it is none. */
static inline gsize character_length(const char *text, gsize size)
{
    return g_unichar_validate(g_utf8_get_char_validated(text, (gssize)size)) ? g_utf8_next_char(text) - text
                                                                             : 0;
}

/* RECORD_FOREIGN for a kind, and UNKNOWN for a choice, that a later release added. */
RecordKind wire_find_kind(const char *name);
gint64 wire_find_choice(const char *const *choices, const char *name);

/* Reads a line as wire_encode writes it, in one pass. NULL means only that the line is not that simple. */
void *wire_decode_plain(const char *line, gsize length);

/* wire_decode without that short cut. */
void *wire_decode_any(const char *line, gsize length, GError **error);
