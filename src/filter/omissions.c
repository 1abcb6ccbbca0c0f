#include "filter/omissions.h"

enum {
    MOST_KEYS = 8192
};

static const struct {
    const char *code;
    const char *detail;
} causes[OMISSION_COUNT] = {
    [OMITTED_PROCESSES] = {"processes-filtered", "the site's filters left out these processes"},
    [OMITTED_EXECUTABLES] = {"executables-filtered",
                             "the site's filters left out these executables and what they used; their CPU "
                             "time counts as unattributed"},
    [OMITTED_PACKAGES] = {"packages-filtered", "the site's filters left out these packages"},
    [OMITTED_LINKS] = {"links-filtered", "the site's filters left out these links"},
    [OMITTED_VARIABLES] = {"variables-filtered", "the site's filters left out these environment variables"},
    [OMITTED_FILES] = {"files-filtered",
                       "the site's filters left out these files and directories, by their paths or because a "
                       "skipped program may have used them; they count in their mounts"},
    [OMITTED_FAILED_CALLS] = {"failed-calls-filtered", "the site's filters left out these failed calls"},
    [OMITTED_ERROR_OUTPUTS] = {"error-output-filtered",
                               "the site's filters left out the error output, by its path or because a "
                               "skipped program may have written it"},
    [OMITTED_BY_SAMPLING] = {"processes-sampled",
                             "the site keeps a sample of processes by run time; these count in all totals, "
                             "but are not listed"},
};

gboolean tally_has(const Tally *tally, gsize key)
{
    return tally->keys && g_hash_table_contains(tally->keys, GSIZE_TO_POINTER(key));
}

gboolean tally_add(Tally *tally, gsize key)
{
    if (!tally->keys)
        tally->keys = g_hash_table_new(NULL, NULL);
    if (tally_has(tally, key))
        return FALSE;
    if (g_hash_table_size(tally->keys) < MOST_KEYS)
        g_hash_table_add(tally->keys, GSIZE_TO_POINTER(key));
    tally->count++;
    return TRUE;
}

void tally_remove(Tally *tally, gsize key)
{
    tally->count -= tally->keys && g_hash_table_remove(tally->keys, GSIZE_TO_POINTER(key));
}

void tally_clear(Tally *tally)
{
    g_clear_pointer(&tally->keys, g_hash_table_unref);
    tally->count = 0;
}

gsize tally_size(const Tally *tally)
{
    return tally->keys ? 256 + 24 * (gsize)g_hash_table_size(tally->keys) : 0;
}

/* g_str_hash gives names as close as "ab" and "bA" one value. */
gsize tally_key(gsize seed, const char *text)
{
    const guint64 multiplier = G_GUINT64_CONSTANT(0x100000001b3);
    guint64 key = (seed + 1) * multiplier;
    for (; text && *text; text++)
        key = (key ^ (guchar)*text) * multiplier;
    return key;
}

void omissions_clear(Omissions *omissions)
{
    for (Omission omission = 0; omission < OMISSION_COUNT; omission++)
        tally_clear(&omissions->tallies[omission]);
}

void omissions_add_package(Omissions *omissions, const PackageRecord *package)
{
    tally_add(&omissions->tallies[OMITTED_PACKAGES],
              tally_key(tally_key(0, package->language), package->name));
}

void omissions_report(Omissions *omissions, const Record *head, RecordBatch *gaps)
{
    for (Omission omission = 0; omission < OMISSION_COUNT; omission++) {
        if (omissions->tallies[omission].count == omissions->reported[omission])
            continue;
        GapRecord *gap = record_new_like(RECORD_GAP, head);
        gap->head.time_us = omissions->reported_us = MAX(known_sum(omissions->reported_us, 1), head->time_us);
        gap->run = omissions->run;
        gap->cause = g_strdup(causes[omission].code);
        gap->detail = g_strdup(causes[omission].detail);
        gap->count = omissions->reported[omission] = omissions->tallies[omission].count;
        g_ptr_array_add(gaps, gap);
    }
}
