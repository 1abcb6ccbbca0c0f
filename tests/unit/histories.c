#include "histories.h"

#include "base/list.h"
#include "record/schema.h"

#define PICK(random, ...) pick(random, TEXTS(__VA_ARGS__))

static const char *pick(GRand *random, const char *const *choices)
{
    return choices[g_rand_int_range(random, 0, g_strv_length((char **)choices))];
}

void *chaotic_record(GRand *random)
{
    const char *kind =
        PICK(random, "submission", "job_state", "job_state", "node_totals", "node_totals", "gap cause=1");
    if (g_rand_boolean(random))
        kind = record_schema(g_rand_int_range(random, 0, RECORD_FOREIGN))->name;
    Record *record = record_from_text("%s job=%s", kind, PICK(random, "1", "2", "3"));
    const gint64 times[] = {0, 1, 60, 200, 500, 5000, 900000, G_MAXINT64 / SECOND_US};
    for (const Field *field = record_schema(record->kind)->fields + 2; field->name; field++) {
        gint64 small = g_rand_int_range(random, 0, 3);
        gint64 time_us = times[g_rand_int_range(random, 0, G_N_ELEMENTS(times))] * SECOND_US;
        gboolean optional = field->offset >= sizeof(Record) || record->kind == RECORD_GAP;
        if (optional && g_rand_int_range(random, 0, 8) == 0)
            continue;
        if (field_is_number(field)) {
            FIELD_NUMBER(record, field) = g_str_has_suffix(field->name, "_us") ? time_us : small;
        } else if (field->type == FIELD_STRING) {
            g_free(FIELD_TEXT(record, field));
            FIELD_TEXT(record, field) = g_strdup_printf("%d", (int)small + 1);
        } else {
            FIELD_DATA(record, field) = LIST(PICK(random, "a", "b"), "c");
        }
    }
    return record;
}

gboolean dump_job(void *out, const Job *job, G_GNUC_UNUSED GError **error)
{
    job_dump(job, out);
    return TRUE;
}

char *dump_store(Store *store)
{
    g_autoptr(GError) error = NULL;
    JobFilter filter = JOB_FILTER_INIT;
    filter.all_attempts = TRUE;
    GString *out = g_string_new(NULL);
    store_visit_jobs(store, &store_administrator, &filter, ALL_PARTS | JOB_PART_FILES, dump_job, out, &error);
    assert_no_error(error);
    return g_string_free(out, FALSE);
}

void assert_same_lines(const char *expected, const char *found, guint32 seed)
{
    g_auto(GStrv) first = g_strsplit(expected, "\n", -1);
    g_auto(GStrv) second = g_strsplit(found, "\n", -1);
    for (guint i = 0; first[i] || second[i]; i++) {
        if (g_strcmp0(first[i], second[i]) != 0)
            fail_msg("seed %u:\n%s\n%s", seed, first[i] ? first[i] : "", second[i] ? second[i] : "");
    }
}
