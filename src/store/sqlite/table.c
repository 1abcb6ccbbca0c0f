#include "store/sqlite/table.h"

#include "record/schema.h"
#include "store/facts.h"
#include "store/sqlite/lists.h"

enum {
    STAY_FIELDS = 4, /* the head's first fields, which are columns of stays; time_us is next */
    MAX_COLUMNS = 96,
};

typedef struct {
    const char *name;
    RecordKind kind;
    gboolean of_stay;
    const char *keys[9];
    const char *extras[JOB_COLUMN_COUNT + 1];
    gboolean shares_lists; /* the column of a list holds its id */
} Layout;

static const Layout layouts[TABLE_COUNT] = {
    [TABLE_STATES] = {"states",
                      RECORD_JOB_STATE,
                      FALSE,
                      {"cluster", "job", "submitted_us", "attempt", "source"}},
    [TABLE_GAPS] = {"gaps", RECORD_GAP, FALSE, {"cluster", "job", "node", "first_seen_us", "run", "cause"}},
    [TABLE_NODE_TOTALS] = {"node_totals", RECORD_NODE_TOTALS, TRUE, {"stay", "run"}, {"stay"}},
    [TABLE_EXECUTABLES] = {"executables", RECORD_EXECUTABLE, TRUE, {"stay", "run", "path"}, {"stay"}},
    [TABLE_PROCESSES] = {"processes", RECORD_PROCESS, TRUE, {"stay", "number"}, {"stay"}},
    [TABLE_ENVIRONMENTS] =
        {"environments", RECORD_ENVIRONMENT, TRUE, {"stay", "process_number"}, {"stay", "base"}},
    [TABLE_USES] = {"uses", RECORD_USES, TRUE, {"stay", "run", "path"}, {"stay"}, .shares_lists = TRUE},
    [TABLE_PACKAGES] = {"packages",
                        RECORD_PACKAGE,
                        TRUE,
                        {"stay", "executable", "language", "name", "version", "path"},
                        {"stay"}},
    [TABLE_LINKS] = {"links",
                     RECORD_LINK,
                     FALSE,
                     {"build_id", "watermark", "node", "uid", "output", "cluster", "job", "first_seen_us"},
                     .shares_lists = TRUE},
    [TABLE_FILES] = {"files", RECORD_FILE, TRUE, {"stay", "run", "mount", "path", "is_directory"}, {"stay"}},
    [TABLE_MOUNTS] = {"mounts", RECORD_MOUNT, TRUE, {"stay", "run", "path"}, {"stay"}},
    [TABLE_FAILED_CALLS] = {"failed_calls",
                            RECORD_FAILED_CALL,
                            TRUE,
                            {"stay", "pid", "process_number", "call", "path"},
                            {"stay"}},
    [TABLE_MOUNT_HEALTH] = {"mount_health",
                            RECORD_MOUNT_HEALTH,
                            FALSE,
                            {"cluster", "node", "path", "since_us"}},
    [TABLE_GPUS] = {"gpus", RECORD_GPU, TRUE, {"stay", "run", "uuid"}, {"stay"}},
    [TABLE_ERROR_OUTPUTS] = {"error_outputs", RECORD_ERROR_OUTPUT, TRUE, {"stay", "step"}, {"stay"}},
    [TABLE_JOBS] = {"jobs",
                    RECORD_JOB_STATE,
                    FALSE,
                    {"cluster", "job"},
                    {"generation", "attempts", "began_us", "queued_us", "left_us", "submission"}},
};

/* Results and parameters share one order: the fields, the row's id, the extras. Those of `find` and `probe`
 * are the keys.
 */
typedef struct {
    const Field *fields;
    int field_count;
    int keys[G_N_ELEMENTS(layouts[0].keys)];
    int key_count;
    GString *select;
    GString *find;
    GString *probe; /* for the id and the time alone */
    GString *insert;
    GString *update;
    GString *advance; /* updates the row with that key, if it is older */
} Statements;

static const char *column_name(const Layout *layout, const Statements *made, int index)
{
    if (index < made->field_count)
        return made->fields[index].name;
    return index == made->field_count ? "id" : layout->extras[index - made->field_count - 1];
}

static gboolean is_shared_list(const Layout *layout, const Statements *made, int index)
{
    return layout->shares_lists && index < made->field_count && made->fields[index].type >= FIELD_LIST;
}

static void make_reads(const Layout *layout, Statements *made)
{
    g_autoptr(GString) where = g_string_new(NULL);
    made->select = g_string_new("SELECT ");
    const char *name;
    for (int i = 0; (name = column_name(layout, made, i)); i++) {
        g_string_append(made->select, i ? ", " : "");
        if (is_shared_list(layout, made, i))
            g_string_append_printf(made->select, LIST_CONTENT("t.\"%s\""), name);
        else
            g_string_append_printf(made->select, "%s.\"%s\"", layout->of_stay && i < STAY_FIELDS ? "s" : "t",
                                   name);
        if (g_strv_contains(layout->keys, name)) {
            g_string_append_printf(where, " %s t.\"%s\" IS ?", where->len ? "AND" : "WHERE", name);
            made->keys[made->key_count++] = i;
        }
    }
    g_string_append_printf(made->select, " FROM %s t ", layout->name);
    if (layout->of_stay)
        g_string_append(made->select, "JOIN stays s ON s.id = t.stay ");
    made->find = g_string_append(g_string_new(made->select->str), where->str);
    made->probe = g_string_new(NULL);
    g_string_printf(made->probe, "SELECT id, time_us FROM %s t%s", layout->name, where->str);
}

/* An update leaves the keys alone, which spares their index. */
static void make_writes(const Layout *layout, Statements *made)
{
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) parameters = g_string_new(NULL);
    g_autoptr(GString) changes = g_string_new(NULL);
    g_autoptr(GString) keys = g_string_new(NULL);
    const char *name;
    for (int i = layout->of_stay ? STAY_FIELDS : 0; (name = column_name(layout, made, i)); i++) {
        g_assert(i < MAX_COLUMNS);
        g_string_append_printf(names, ",\"%s\"", name);
        g_string_append_printf(parameters, ",?%d", i + 1);
        if (g_strv_contains(layout->keys, name))
            g_string_append_printf(keys, " AND \"%s\" IS ?%d", name, i + 1);
        else if (i != made->field_count)
            g_string_append_printf(changes, ",\"%s\"=?%d", name, i + 1);
    }
    made->insert = g_string_new(NULL);
    made->update = g_string_new(NULL);
    g_string_printf(made->insert, "INSERT INTO %s (%s) VALUES (%s)", layout->name, names->str + 1,
                    parameters->str + 1);
    g_string_printf(made->update, "UPDATE %s SET %s WHERE id = ?%d", layout->name, changes->str + 1,
                    made->field_count + 1);
    made->advance = g_string_new(NULL);
    g_string_printf(made->advance, "UPDATE %s SET %s WHERE time_us < ?%d%s", layout->name, changes->str + 1,
                    STAY_FIELDS + 1, keys->str);
}

static const Statements *statements_of(Table table)
{
    static Statements all[TABLE_COUNT];
    static gsize ready[TABLE_COUNT];
    Statements *made = &all[table];
    if (g_once_init_enter(&ready[table])) {
        made->fields = record_schema(layouts[table].kind)->fields;
        while (made->fields[made->field_count].name)
            made->field_count++;
        make_reads(&layouts[table], made);
        make_writes(&layouts[table], made);
        g_once_init_leave(&ready[table], 1);
    }
    return made;
}

Table table_of_kind(RecordKind kind)
{
    Table table = 0;
    while (table < TABLE_COUNT && layouts[table].kind != kind)
        table++;
    return table;
}

gboolean table_has_key(Table table, int field)
{
    const Statements *made = statements_of(table);
    for (int i = 0; i < made->key_count; i++) {
        if (made->keys[i] == field && field < made->field_count)
            return TRUE;
    }
    return layouts[table].of_stay && field < STAY_FIELDS;
}

sqlite3_stmt *table_select(Database *database, Table table, const char *clauses, Values values)
{
    g_autofree char *sql = g_strconcat(statements_of(table)->select->str, clauses, NULL);
    return database_query(database, sql, values);
}

void *table_record(Table table, sqlite3_stmt *query)
{
    const Statements *made = statements_of(table);
    void *record = record_new(layouts[table].kind);
    for (int i = 0; i < made->field_count; i++) {
        const Field *field = &made->fields[i];
        if (field_is_number(field))
            FIELD_NUMBER(record, field) = column_number(query, i);
        else if (field->type == FIELD_STRING)
            FIELD_TEXT(record, field) = g_strdup(column_text(query, i));
        else
            FIELD_DATA(record, field) = column_bytes(query, i);
    }
    return record;
}

gint64 table_row(Table table, sqlite3_stmt *query)
{
    return column_number(query, statements_of(table)->field_count);
}

gint64 table_extra(Table table, sqlite3_stmt *query, int index)
{
    return column_number(query, statements_of(table)->field_count + 1 + index);
}

void table_read_all(Database *database, Table table, const char *clauses, Values values, RecordBatch *batch)
{
    sqlite3_stmt *query = table_select(database, table, clauses, values);
    while (database_next(database, query))
        g_ptr_array_add(batch, table_record(table, query));
}

static Value value_at(const Statements *made, int index, const void *record, gint64 row, Values extras)
{
    if (index >= made->field_count) {
        gsize extra = index - made->field_count;
        return extra > 0 && extra <= extras.count ? extras.items[extra - 1] : NUMBER(row);
    }
    const Field *field = &made->fields[index];
    if (field_is_number(field))
        return NUMBER(FIELD_NUMBER(record, field));
    return field->type == FIELD_STRING ? TEXT(FIELD_TEXT(record, field)) : BYTES(FIELD_DATA(record, field));
}

static sqlite3_stmt *find_by_key(Database *database, const Statements *made, const GString *sql,
                                 const void *record, Values extras)
{
    Value keys[G_N_ELEMENTS(made->keys)];
    for (int i = 0; i < made->key_count; i++)
        keys[i] = value_at(made, made->keys[i], record, UNKNOWN, extras);
    sqlite3_stmt *query = database_query(database, sql->str, (Values){keys, made->key_count});
    return database_next(database, query) ? query : NULL;
}

sqlite3_stmt *table_find(Database *database, Table table, const void *record, Values extras)
{
    const Statements *made = statements_of(table);
    return find_by_key(database, made, made->find, record, extras);
}

/* `items` has room for MAX_COLUMNS. */
static Values values_of(Database *database, Table table, gint64 row, const void *record, Values extras,
                        Value *items)
{
    const Statements *made = statements_of(table);
    Values values = {items, made->field_count + 1 + extras.count};
    for (gsize i = 0; i < values.count; i++) {
        items[i] = layouts[table].of_stay && i < STAY_FIELDS ? NUMBER(UNKNOWN)
                                                             : value_at(made, i, record, row, extras);
        if (is_shared_list(&layouts[table], made, i))
            items[i] = NUMBER(lists_put(database, items[i].bytes));
    }
    return values;
}

gint64 table_write(Database *database, Table table, gint64 row, const void *record, Values extras)
{
    const Statements *made = statements_of(table);
    Value items[MAX_COLUMNS];
    Values values = values_of(database, table, row, record, extras, items);
    if (row == UNKNOWN)
        return database_insert(database, made->insert->str, values);
    database_run(database, made->update->str, values);
    return row;
}

static gboolean outranks_held(Database *database, Table table, const void *record, Values extras)
{
    sqlite3_stmt *found = table_find(database, table, record, extras);
    auto_record Record *held = found ? table_record(table, found) : NULL;
    sqlite3_reset(found);
    return held && fact_outranks(record, held);
}

/* Times mostly decide, and then the held record need not be read. */
gboolean table_put(Database *database, Table table, const void *record, Values extras)
{
    const Statements *made = statements_of(table);
    sqlite3_stmt *found = find_by_key(database, made, made->probe, record, extras);
    gint64 row = found ? column_number(found, 0) : UNKNOWN;
    int order = found ? fact_order_by_time(record, column_number(found, 1)) : 1;
    sqlite3_reset(found);
    if (order < 0 || (order == 0 && !outranks_held(database, table, record, extras)))
        return FALSE;
    table_write(database, table, row, record, extras);
    return TRUE;
}

gboolean table_renew(Database *database, Table table, const void *record, Values extras)
{
    Value items[MAX_COLUMNS];
    database_run(database, statements_of(table)->advance->str,
                 values_of(database, table, UNKNOWN, record, extras, items));
    return !database->error && sqlite3_changes(database->handle) > 0;
}

gboolean table_advance(Database *database, Table table, const void *record, Values extras)
{
    return table_renew(database, table, record, extras) || table_put(database, table, record, extras);
}
