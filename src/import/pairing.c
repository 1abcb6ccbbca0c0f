#include "import/pairing.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "record/wire.h"

/* A file is a series of entries: a key, a path and a wire line, each ended by a NUL. A base has no path. */
enum {
    KEY,
    PATH,
    LINE,
    FIELD_COUNT,
};

struct Pairing {
    char *directory;
    FILE *parts[PAIRING_PARTS];
    gboolean has_partials[PAIRING_PARTS];
    char *fields[FIELD_COUNT]; /* of the entry last read */
    size_t room[FIELD_COUNT];
};

Pairing *pairing_new(const char *scratch_directory)
{
    Pairing *pairing = g_new0(Pairing, 1);
    pairing->directory = g_strdup(scratch_directory);
    return pairing;
}

void pairing_free(Pairing *pairing)
{
    for (guint i = 0; i < PAIRING_PARTS; i++)
        g_clear_pointer(&pairing->parts[i], fclose);
    for (guint i = 0; i < FIELD_COUNT; i++)
        free(pairing->fields[i]);
    g_free(pairing->directory);
    g_free(pairing);
}

static gboolean fail_on_disk(const Pairing *pairing, GError **error)
{
    fail_errno(error, "cannot keep a scratch file in %s", pairing->directory);
    return error_advise(error, "make room there, and import again");
}

static FILE *open_part(const Pairing *pairing)
{
    g_autofree char *path = g_build_filename(pairing->directory, "scratch", NULL);
    auto_descriptor file = open(path, O_RDWR | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    FILE *part = file >= 0 && unlink(path) == 0 ? fdopen(file, "w+") : NULL;
    if (part)
        file = -1;
    return part;
}

gboolean pairing_add_partial(Pairing *pairing, const char *key, const void *record, const char *path,
                             GError **error)
{
    guint index = g_str_hash(key) % PAIRING_PARTS;
    if (!pairing->parts[index])
        pairing->parts[index] = open_part(pairing);
    pairing->has_partials[index] |= *path != '\0';
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(record, line);
    FILE *part = pairing->parts[index];
    return (part && fprintf(part, "%s%c%s%c%s%c", key, 0, path, 0, line->str, 0) > 0) ||
           fail_on_disk(pairing, error);
}

gboolean pairing_add_base(Pairing *pairing, const char *key, const void *record, GError **error)
{
    return pairing_add_partial(pairing, key, record, "", error);
}

static gboolean read_entry(Pairing *pairing, FILE *part)
{
    for (guint i = 0; i < FIELD_COUNT; i++) {
        if (getdelim(&pairing->fields[i], &pairing->room[i], '\0', part) <= 0)
            return FALSE;
    }
    return TRUE;
}

/* Of two bases with one key the lesser holds, so that the order of the files cannot matter. */
static gboolean read_bases(Pairing *pairing, FILE *part, GHashTable *bases)
{
    char *const *fields = pairing->fields;
    if (fseek(part, 0, SEEK_SET) != 0)
        return FALSE;
    while (read_entry(pairing, part)) {
        const char *held = g_hash_table_lookup(bases, fields[KEY]);
        if (!*fields[PATH] && (!held || strcmp(fields[LINE], held) < 0))
            g_hash_table_insert(bases, g_strdup(fields[KEY]), g_strdup(fields[LINE]));
    }
    return !ferror(part) && fseek(part, 0, SEEK_SET) == 0;
}

static gboolean put_pair(Import *import, const char *base_line, const char *partial_line, GError **error)
{
    auto_record void *base = wire_decode(base_line, strlen(base_line), error);
    auto_record void *partial = base ? wire_decode(partial_line, strlen(partial_line), error) : NULL;
    if (!partial)
        return FALSE;
    record_fill(base, partial);
    return import_put(import, g_steal_pointer(&base), error);
}

static gboolean finish_part(Pairing *pairing, FILE *part, Import *import, const char *reason, GError **error)
{
    char *const *fields = pairing->fields;
    g_autoptr(GHashTable) bases = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!read_bases(pairing, part, bases))
        return fail_on_disk(pairing, error);
    while (read_entry(pairing, part)) {
        const char *base = g_hash_table_lookup(bases, fields[KEY]);
        if (!base)
            import_retract(import, fields[PATH], reason);
        else if (*fields[PATH] && !put_pair(import, base, fields[LINE], error))
            return FALSE;
    }
    return !ferror(part) || fail_on_disk(pairing, error);
}

gboolean pairing_finish(Pairing *pairing, Import *import, const char *reason, GError **error)
{
    for (guint i = 0; i < PAIRING_PARTS; i++) {
        if (pairing->has_partials[i] && !finish_part(pairing, pairing->parts[i], import, reason, error))
            return FALSE;
    }
    return TRUE;
}
