/* The records that the `ld` wrapper leaves. Any user can write such a file, so it speaks only of its owner's
 * own links, and of no job. */
#include "base/error.h"
#include "base/units.h"
#include "import/owner.h"
#include "record/wire.h"

enum {
    LARGEST_RECORD = 4 * MIB
};

static gboolean wants(const char *name)
{
    return g_str_has_prefix(name, "link.") && g_str_has_suffix(name, ".jsonl");
}

static void forget_claims(LinkRecord *link, const Owner *owner)
{
    g_clear_pointer(&link->head.cluster, g_free);
    g_clear_pointer(&link->head.job, g_free);
    link->head.first_seen_us = UNKNOWN;
    link->uid = owner->uid;
    g_free(link->user);
    link->user = g_strdup(owner->user);
}

static gboolean read_file(G_GNUC_UNUSED void *state, const ImportFile *file, RecordBatch *records,
                          GError **error)
{
    gsize size;
    const char *line = g_bytes_get_data(file->content, &size);
    if (size > LARGEST_RECORD)
        return fail(error, ERROR_INVALID, "it is larger than any link record");
    auto_record LinkRecord *link = wire_decode(line, size, error);
    Owner owner;
    if (!link || !import_owner(file, NULL, &owner, error))
        return FALSE;
    if (link->head.kind != RECORD_LINK || !link->output || link->head.time_us == UNKNOWN)
        return fail(error, ERROR_INVALID, "it is no link record that this release knows");
    forget_claims(link, &owner);
    g_ptr_array_add(records, record_ref(link));
    return TRUE;
}

const ImportFormat links_format = {"links", wants, read_file};
