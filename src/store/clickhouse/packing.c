#include "store/clickhouse/packing.h"

#include <string.h>

enum {
    TAG_UNKNOWN,
    TAG_NEGATIVE, /* for a number; anything else that is known has this tag too */
    TAG_ZERO,     /* plus the bytes that a number from 0 on takes */
    ESCAPED_NUL = 0xff,
};

void pack_number(GString *out, gint64 number)
{
    int size = number == UNKNOWN || number == 0 ? 0 : 8 - __builtin_clzll(number) / 8;
    g_string_append_c(out, number == UNKNOWN ? TAG_UNKNOWN : number < 0 ? TAG_NEGATIVE : TAG_ZERO + size);
    while (size-- > 0)
        g_string_append_c(out, (char)((guint64)number >> 8 * size));
}

static guint8 take_byte(ByteReader *reader)
{
    const guint8 *byte = byte_reader_take(reader, 1);
    return byte ? *byte : 0;
}

gint64 unpack_number(ByteReader *reader)
{
    guint8 tag = take_byte(reader);
    if (tag == TAG_UNKNOWN)
        return UNKNOWN;
    guint64 number = 0;
    for (int size = tag == TAG_NEGATIVE ? 8 : tag - TAG_ZERO; size > 0; size--)
        number = number << 8 | take_byte(reader);
    return (gint64)number;
}

void pack_text(GString *out, const char *text)
{
    g_string_append_c(out, text != NULL);
    if (text)
        g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

/* Up to the next NUL, which it passes. */
static ByteReader take_run(ByteReader *reader)
{
    const guint8 *end = reader->left > 0 ? memchr(reader->next, 0, reader->left) : NULL;
    gsize size = end ? (gsize)(end - reader->next) : reader->left;
    const guint8 *run = byte_reader_take(reader, size + 1);
    return run ? (ByteReader){run, size} : (ByteReader){(const guint8 *)""};
}

char *unpack_text(ByteReader *reader)
{
    return take_byte(reader) ? g_strdup((const char *)take_run(reader).next) : NULL;
}

void pack_bytes(GString *out, GBytes *bytes)
{
    g_string_append_c(out, bytes != NULL);
    if (!bytes)
        return;
    gsize left;
    const char *next = g_bytes_get_data(bytes, &left);
    while (left > 0) {
        const char *end = memchr(next, 0, left);
        gsize size = end ? (gsize)(end - next) + 1 : left;
        g_string_append_len(out, next, (gssize)size);
        if (end)
            g_string_append_c(out, (char)ESCAPED_NUL);
        next += size;
        left -= size;
    }
    g_string_append_len(out, "\0", 2);
}

GBytes *unpack_bytes(ByteReader *reader)
{
    if (!take_byte(reader))
        return NULL;
    GString *bytes = g_string_new(NULL);
    for (gboolean more = TRUE; more;) {
        ByteReader run = take_run(reader);
        more = take_byte(reader) == ESCAPED_NUL;
        g_string_append_len(bytes, (const char *)run.next, (gssize)run.left + more);
    }
    return g_string_free_to_bytes(bytes);
}

void pack_field(GString *out, const void *record, const Field *field)
{
    if (field_is_number(field))
        pack_number(out, FIELD_NUMBER(record, field));
    else if (field->type == FIELD_STRING)
        pack_text(out, FIELD_TEXT(record, field));
    else
        pack_bytes(out, FIELD_DATA(record, field));
}

void pack_record(GString *out, const void *record)
{
    const Field *fields = record_schema(((const Record *)record)->kind)->fields;
    int count = 0;
    while (fields[count].name)
        count++;
    pack_number(out, count);
    for (int i = 0; i < count; i++)
        pack_field(out, record, &fields[i]);
}

void *unpack_record(ByteReader *reader, RecordKind kind)
{
    void *record = record_new(kind);
    gint64 count = unpack_number(reader);
    for (const Field *field = record_schema(kind)->fields; field->name && count > 0; field++, count--) {
        if (field_is_number(field))
            FIELD_NUMBER(record, field) = unpack_number(reader);
        else if (field->type == FIELD_STRING)
            FIELD_TEXT(record, field) = unpack_text(reader);
        else
            FIELD_DATA(record, field) = unpack_bytes(reader);
    }
    reader->failed |= count != 0;
    return record;
}

gint64 bytes_digest(ByteReader bytes)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, bytes.next, (gssize)bytes.left);
    gint64 digest[4];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, (guint8 *)digest, &size);
    return GINT64_FROM_LE(digest[0]);
}
