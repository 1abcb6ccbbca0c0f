#include "raw.h"

#include "store/sqlite/private.h"
#include "store/tally.h"

static const char raw_rows[] =
    "SELECT j.id, j.uid, j.ended_us, j.cpus * (j.ended_us - j.started_us) / 1000.0, e.path, e.cpu_us, e.stay"
    " FROM jobs j CROSS JOIN stays s ON s.bound_to = j.id CROSS JOIN executables e ON e.stay = s.id"
    " ORDER BY j.id";

typedef struct {
    const GPtrArray *labels;
    double cpu_us;
} Part;

static const GPtrArray *labels_of(Database *database, Tally *tally, GHashTable *known, sqlite3_stmt *row)
{
    const char *path = column_text(row, 4);
    GPtrArray *labels = g_hash_table_lookup(known, path);
    if (labels)
        return labels;
    sqlite3_stmt *query = database_query(
        database, "SELECT system_package, system_version FROM uses WHERE stay = ? AND path = ?",
        VALUES(NUMBER(column_number(row, 6)), TEXT(path)));
    database_next(database, query);
    labels = tally_label(tally, &(Use){path, column_text(query, 0), column_text(query, 1)});
    g_hash_table_insert(known, g_strdup(path), labels);
    return labels;
}

static void share_out(Tally *tally, GArray *parts, double core_ms)
{
    double total_us = 0;
    for (guint i = 0; i < parts->len; i++)
        total_us += g_array_index(parts, Part, i).cpu_us;
    for (guint i = 0; i < parts->len; i++) {
        const Part *part = &g_array_index(parts, Part, i);
        tally_share(tally, part->labels,
                    (Share){(gint64)(part->cpu_us / 1000), (gint64)(core_ms * part->cpu_us / total_us)});
    }
    g_array_set_size(parts, 0);
}

Report *raw_report(Store *store, const ReportQuestion *question, GError **error)
{
    Database *database = store->database;
    g_autoptr(Tally) tally = tally_new(question);
    g_autoptr(GHashTable) known =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GArray) parts = g_array_new(FALSE, FALSE, sizeof(Part));
    gint64 job = UNKNOWN;
    double core_ms = 0;
    store_begin(store, STORE_READ);
    for (sqlite3_stmt *row = database_query(database, raw_rows, NO_VALUES); database_next(database, row);) {
        if (column_number(row, 0) != job) {
            share_out(tally, parts, core_ms);
            job = column_number(row, 0);
            core_ms = sqlite3_column_double(row, 3);
            tally_begin(tally, &(Cohort){.uid = column_number(row, 1)}, column_number(row, 2), 1, 0);
        }
        Part part = {labels_of(database, tally, known, row), sqlite3_column_double(row, 5)};
        g_array_append_val(parts, part);
    }
    share_out(tally, parts, core_ms);
    return database_end(database, error) ? tally_finish(tally) : NULL;
}
