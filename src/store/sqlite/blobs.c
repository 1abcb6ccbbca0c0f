#include "store/sqlite/blobs.h"

#include <string.h>

#include "base/compress.h"
#include "base/list.h"
#include "base/units.h"
#include "store/difference.h"

#define BLOB_LIMIT GIB

enum {
    DIGEST_SIZE = 32,
    CACHED_BASES = 8,
    FAMILY_NAME_LIMIT = 64,
};

/* Lives for one transaction: after a rollback, an id may be given to other content. */
struct Blobs {
    Database *database;
    struct {
        gint64 id;
        DifferenceBase *base;
    } cache[CACHED_BASES];
    guint oldest;
};

Blobs *blobs_new(Database *database)
{
    Blobs *blobs = g_new0(Blobs, 1);
    blobs->database = database;
    return blobs;
}

void blobs_free(Blobs *blobs)
{
    for (guint i = 0; i < CACHED_BASES; i++)
        difference_base_free(blobs->cache[i].base);
    g_free(blobs);
}

/* A scratch store does not last, so it saves the time. */
static GBytes *pack(const Blobs *blobs, GBytes *content)
{
    if (blobs->database->is_scratch)
        return g_bytes_ref(content);
    return compress_bytes(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
}

static GBytes *unpack(const Blobs *blobs, GBytes *packed)
{
    if (blobs->database->is_scratch)
        return g_bytes_ref(packed);
    return decompress_bytes(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), BLOB_LIMIT, NULL);
}

GBytes *blobs_digest(gint64 base, GBytes *data)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    gint64 prefix = GINT64_TO_LE(base);
    g_checksum_update(checksum, (const guchar *)&prefix, sizeof prefix);
    if (g_bytes_get_size(data) > 0)
        g_checksum_update(checksum, g_bytes_get_data(data, NULL), g_bytes_get_size(data));
    guint8 digest[DIGEST_SIZE];
    gsize size = sizeof digest;
    g_checksum_get_digest(checksum, digest, &size);
    return g_bytes_new(digest, size);
}

static gint64 put(Blobs *blobs, gint64 base, const char *family, GBytes *data)
{
    if (g_bytes_get_size(data) > BLOB_LIMIT) {
        database_fail(blobs->database, ERROR_INVALID, "cannot keep a script or environment of over 1 GiB");
        return UNKNOWN;
    }
    g_autoptr(GBytes) digest = blobs_digest(base, data);
    gint64 id = database_run(blobs->database, "SELECT id FROM blobs WHERE digest = ?", VALUES(BYTES(digest)));
    if (id != UNKNOWN)
        return id;
    g_autoptr(GBytes) packed = pack(blobs, data);
    return database_insert(blobs->database,
                           "INSERT INTO blobs (digest, base, family, data) VALUES (?, ?, ?, ?)",
                           VALUES(BYTES(digest), NUMBER(base), TEXT(family), BYTES(packed)));
}

gint64 blobs_put(Blobs *blobs, GBytes *content)
{
    return content ? put(blobs, UNKNOWN, NULL, content) : UNKNOWN;
}

/* The blob's data, which is a difference if it has a base. */
static GBytes *read_data(Blobs *blobs, gint64 id, gint64 *base)
{
    sqlite3_stmt *query =
        database_query(blobs->database, "SELECT base, data FROM blobs WHERE id = ?", VALUES(NUMBER(id)));
    if (!database_next(blobs->database, query))
        return NULL;
    *base = column_number(query, 0);
    g_autoptr(GBytes) packed = column_bytes(query, 1);
    return packed ? unpack(blobs, packed) : NULL;
}

static GBytes *checked(Blobs *blobs, GBytes *content)
{
    if (!content)
        database_damaged(blobs->database, "a script or environment cannot be unpacked");
    return content;
}

GBytes *blobs_get(Blobs *blobs, gint64 id)
{
    if (id == UNKNOWN)
        return NULL;
    gint64 base = UNKNOWN, deeper = UNKNOWN;
    g_autoptr(GBytes) data = read_data(blobs, id, &base);
    if (!data || base == UNKNOWN)
        return checked(blobs, g_steal_pointer(&data));
    g_autoptr(GBytes) whole = read_data(blobs, base, &deeper);
    return checked(blobs, whole && deeper == UNKNOWN ? difference_apply(whole, data, BLOB_LIMIT) : NULL);
}

static const DifferenceBase *cached_base(Blobs *blobs, gint64 id)
{
    for (guint i = 0; i < CACHED_BASES; i++) {
        if (blobs->cache[i].base && blobs->cache[i].id == id)
            return blobs->cache[i].base;
    }
    g_autoptr(GBytes) content = checked(blobs, blobs_get(blobs, id));
    if (!content)
        return NULL;
    guint slot = blobs->oldest++ % CACHED_BASES;
    difference_base_free(blobs->cache[slot].base);
    blobs->cache[slot].id = id;
    blobs->cache[slot].base = difference_base_new(content);
    return blobs->cache[slot].base;
}

/* Only a guess at which environments are alike. A false USER costs some room, and reveals nothing. */
static char *family_of(GBytes *environment)
{
    gsize size;
    const char *data = g_bytes_get_data(environment, &size);
    const char *user = size > 0 && data[size - 1] == '\0' ? list_lookup(environment, "USER") : NULL;
    return g_strndup(user ? user : "", FAMILY_NAME_LIMIT);
}

/* Tries the family's latest bases from the oldest on, so that the same environment finds the same one again.
 */
gint64 blobs_put_environment(Blobs *blobs, GBytes *environment)
{
    if (!environment)
        return UNKNOWN;
    g_autofree char *family = family_of(environment);
    sqlite3_stmt *query =
        database_query(blobs->database, "SELECT id FROM blobs WHERE family = ? ORDER BY id DESC LIMIT 4",
                       VALUES(TEXT(family)));
    gint64 ids[4];
    guint count = 0;
    while (database_next(blobs->database, query) && count < G_N_ELEMENTS(ids))
        ids[count++] = column_number(query, 0);
    while (count-- > 0) {
        const DifferenceBase *base = cached_base(blobs, ids[count]);
        if (!base || g_bytes_equal(difference_base_content(base), environment))
            return ids[count];
        g_autoptr(GBytes) difference = difference_make(base, environment, g_bytes_get_size(environment) / 4);
        if (difference)
            return put(blobs, ids[count], NULL, difference);
    }
    return put(blobs, UNKNOWN, family, environment);
}

GBytes *blobs_subtract(Blobs *blobs, gint64 base, GBytes *environment)
{
    const DifferenceBase *cached = environment ? cached_base(blobs, base) : NULL;
    g_autoptr(GBytes) difference = cached ? difference_make(cached, environment, G_MAXSIZE) : NULL;
    return difference ? pack(blobs, difference) : NULL;
}

GBytes *blobs_restore(Blobs *blobs, gint64 base, GBytes *packed)
{
    const DifferenceBase *cached = packed ? cached_base(blobs, base) : NULL;
    if (!cached)
        return NULL;
    g_autoptr(GBytes) difference = unpack(blobs, packed);
    GBytes *whole = difference_base_content(cached);
    return checked(blobs, difference ? difference_apply(whole, difference, BLOB_LIMIT) : NULL);
}
