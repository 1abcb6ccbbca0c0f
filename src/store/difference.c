/* A difference is a run of steps. Each starts with a varint, twice its length in bytes. If that is odd, a
 * varint offset into the base follows, to copy from. If it is even, the bytes themselves follow. */
#include "store/difference.h"

#include <string.h>

#include "store/varint.h"

enum {
    PROBES = 4,
};

/* The index forgets a variable sooner than search long, so no user can craft an environment that is slow to
 * compare. A GHashTable gives no such bound. */
struct DifferenceBase {
    GBytes *content;
    const char *data;
    gsize size;
    gsize *slots; /* each is 0, or a variable's offset plus one */
    gsize mask;
};

/* With its NUL, if it has one. */
static gsize item_size(const char *item, gsize left)
{
    const char *end = memchr(item, '\0', left);
    return end ? (gsize)(end - item) + 1 : left;
}

static gsize item_hash(const char *item, gsize size)
{
    const guint64 spread = G_GUINT64_CONSTANT(0x9e3779b97f4a7c15);
    guint64 hash = size, word;
    for (; size >= sizeof word; item += sizeof word, size -= sizeof word) {
        memcpy(&word, item, sizeof word);
        hash = (hash ^ (hash >> 32) ^ word) * spread;
    }
    for (; size > 0; size--)
        hash = (hash ^ (guint8)*item++) * spread;
    return ((hash ^ (hash >> 32)) * spread) >> 32;
}

static gboolean base_has_at(const DifferenceBase *base, gsize offset, const char *item, gsize size)
{
    return size <= base->size - offset && memcmp(base->data + offset, item, size) == 0;
}

/* The slot that has the item, or an empty one for it, or NULL. */
static gsize *find_slot(const DifferenceBase *base, const char *item, gsize size)
{
    gsize hash = item_hash(item, size);
    for (gsize probe = 0; probe < PROBES; probe++) {
        gsize *slot = &base->slots[(hash + probe) & base->mask];
        if (*slot == 0 || base_has_at(base, *slot - 1, item, size))
            return slot;
    }
    return NULL;
}

DifferenceBase *difference_base_new(GBytes *environment)
{
    DifferenceBase *base = g_new(DifferenceBase, 1);
    base->content = g_bytes_ref(environment);
    base->data = g_bytes_get_data(environment, &base->size);
    base->mask = ((gsize)1 << g_bit_storage(CLAMP(base->size / 16, 64, 1 << 16))) - 1;
    base->slots = g_new0(gsize, base->mask + 1);
    for (gsize offset = 0, size; offset < base->size; offset += size) {
        size = item_size(base->data + offset, base->size - offset);
        gsize *slot = find_slot(base, base->data + offset, size);
        if (slot)
            *slot = offset + 1;
    }
    return base;
}

void difference_base_free(DifferenceBase *base)
{
    if (!base)
        return;
    g_free(base->slots);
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
    if (base_has_at(base, copy->end, item, size)) {
        copy->end += size;
        return;
    }
    finish_copy(out, copy);
    const gsize *slot = find_slot(base, item, size);
    if (slot && *slot) {
        copy->start = *slot - 1;
        copy->end = copy->start + size;
    } else {
        varint_append(out, size * 2);
        g_string_append_len(out, item, size);
    }
}

GBytes *difference_make(const DifferenceBase *base, GBytes *environment, gsize limit)
{
    gsize total;
    const char *data = g_bytes_get_data(environment, &total);
    g_autoptr(GString) out = g_string_sized_new(256);
    Copy copy = {0};
    for (gsize offset = 0, size; offset < total && out->len <= limit; offset += size) {
        size = item_size(data + offset, total - offset);
        add_item(out, &copy, base, data + offset, size);
    }
    finish_copy(out, &copy);
    return out->len <= limit ? g_string_free_to_bytes(g_steal_pointer(&out)) : NULL;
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
