/* Values as bytes that sort as the values do, so that the greatest of two packed records is the one that
 * store/facts.h lets hold. docs/clickhouse.md gives the format. */
#pragma once

#include "record/schema.h"
#include "store/varint.h"

void pack_number(GString *out, gint64 number);
void pack_text(GString *out, const char *text);
void pack_bytes(GString *out, GBytes *bytes);
void pack_field(GString *out, const void *record, const Field *field);
void pack_record(GString *out, const void *record);

/* After damage, the reader has failed. */
gint64 unpack_number(ByteReader *reader);
char *unpack_text(ByteReader *reader);
GBytes *unpack_bytes(ByteReader *reader);
void *unpack_record(ByteReader *reader, RecordKind kind);

/* 64 bits of its SHA-256. */
gint64 bytes_digest(ByteReader bytes);

static inline ByteReader packed_reader(const GString *packed)
{
    return (ByteReader){(const guint8 *)packed->str, packed->len};
}

static inline gint64 packed_digest(const GString *packed)
{
    return bytes_digest(packed_reader(packed));
}
