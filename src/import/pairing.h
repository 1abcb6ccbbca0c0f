/* Brings together records that share a key, however many there are. They wait in files without names, in
 * PAIRING_PARTS parts by key, and only one part's bases are in memory at a time. */
#pragma once

#include "import/import.h"

#define PAIRING_PARTS 256

typedef struct Pairing Pairing;

Pairing *pairing_new(const char *scratch_directory);
void pairing_free(Pairing *pairing);

gboolean pairing_add_base(Pairing *pairing, const char *key, const void *record, GError **error);
gboolean pairing_add_partial(Pairing *pairing, const char *key, const void *record, const char *path,
                             GError **error);

/* Puts each partial record, with the head and the missing fields of its base. The file of one that has no
 * base is retracted with `reason`. */
gboolean pairing_finish(Pairing *pairing, Import *import, const char *reason, GError **error);
