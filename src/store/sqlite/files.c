#include "store/sqlite/files.h"

gboolean files_put(Database *database, gint64 stay, const Record *record)
{
    Table table = record->kind == RECORD_FILE ? TABLE_FILES : TABLE_FAILED_CALLS;
    return table_put(database, table, record, VALUES(NUMBER(stay)));
}

void files_trim(G_GNUC_UNUSED Database *database, G_GNUC_UNUSED gint64 job)
{
}

void files_load(Database *database, gint64 id, Job *job)
{
    table_read_all(database, TABLE_FILES,
                   "WHERE s.bound_to = ? ORDER BY t.path, s.node, s.first_seen_us, t.run", VALUES(NUMBER(id)),
                   job->files);
    table_read_all(database, TABLE_FAILED_CALLS, "WHERE s.bound_to = ? ORDER BY t.time_us",
                   VALUES(NUMBER(id)), job->failed_calls);
}
