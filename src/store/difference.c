/* A difference is a run of steps. Each starts with a varint, twice its length in bytes. If that is odd, a
 * varint offset into the base follows, to copy from. If it is even, the bytes themselves follow. */
#include "store/difference.h"

#include <string.h>

#include "store/varint.h"

struct DifferenceBase {
    GBytes *content;
    const char *data;
    gsize size;
    GHashTable *variables; /* a set of pointers into data */
};

/* With its NUL, if it has one. */
static gsize item_size(const char *item, gsize left)
{
    const char *end = memchr(item, '\0', left);
    return end ? (gsize)(end - item) + 1 : left;
}

DifferenceBase *difference_base_new(GBytes *environment)
{
    DifferenceBase *base = g_new(DifferenceBase, 1);
    base->content = g_bytes_ref(environment);
    base->data = g_bytes_get_data(environment, &base->size);
    base->variables = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize offset = 0, size; offset < base->size; offset += size) {
        size = item_size(base->data + offset, base->size - offset);
        if (base->data[offset + size - 1] == '\0')
            g_hash_table_add(base->variables, (char *)base->data + offset);
    }
    return base;
}

void difference_base_free(DifferenceBase *base)
{
    if (!base)
        return;
    g_hash_table_unref(base->variables);
    g_bytes_unref(base->content);
    g_free(base);
}

GBytes *difference_base_content(const DifferenceBase *base)
{
    return base->content;
}

/* A stretch of the base that is yet to be written as a step. */
typedef struct {
    gsize start;
    gsize end;
} Copy;

static void finish_copy(GString *out, Copy *copy)
{
    if (copy->end > copy->start) {
        varint_append(out, (copy->end - copy->start) * 2 + 1);
        varint_append(out, copy->start);
    }
    copy->start = copy->end;
}

static void add_item(GString *out, Copy *copy, const DifferenceBase *base, const char *item, gsize size)
{
    if (size <= base->size - copy->end && memcmp(base->data + copy->end, item, size) == 0) {
        copy->end += size;
        return;
    }
    finish_copy(out, copy);
    const char *found = item[size - 1] == '\0' ? g_hash_table_lookup(base->variables, item) : NULL;
    if (found) {
        copy->start = found - base->data;
        copy->end = copy->start + size;
    } else {
        varint_append(out, size * 2);
        g_string_append_len(out, item, size);
    }
}

GBytes *difference_make(const DifferenceBase *base, GBytes *environment)
{
    gsize total;
    const char *data = g_bytes_get_data(environment, &total);
    GString *out = g_string_sized_new(256);
    Copy copy = {0};
    for (gsize offset = 0, size; offset < total; offset += size) {
        size = item_size(data + offset, total - offset);
        add_item(out, &copy, base, data + offset, size);
    }
    finish_copy(out, &copy);
    return g_string_free_to_bytes(out);
}

static const guint8 *take_from_base(GBytes *base, guint64 offset, guint64 size)
{
    ByteReader reader = byte_reader(base);
    return byte_reader_take(&reader, offset) ? byte_reader_take(&reader, size) : NULL;
}

GBytes *difference_apply(GBytes *base, GBytes *difference, gsize limit)
{
    g_autoptr(GString) out = g_string_sized_new(g_bytes_get_size(base));
    ByteReader reader = byte_reader(difference);
    while (reader.left > 0) {
        guint64 step = byte_reader_varint(&reader), size = step / 2;
        const guint8 *piece = step % 2 ? take_from_base(base, byte_reader_varint(&reader), size)
                                       : byte_reader_take(&reader, size);
        if (!piece || reader.failed || size > limit - out->len)
            return NULL;
        g_string_append_len(out, (const char *)piece, size);
    }
    return g_string_free_to_bytes(g_steal_pointer(&out));
}
