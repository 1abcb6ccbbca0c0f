#include "store/clickhouse/derive.h"

#include "base/list.h"
#include "record/claim.h"
#include "store/binding.h"

/* A row under construction. A cell has `number` or `text`, or else its content in `bytes`, with an array's
 * length in `number`. */
typedef struct {
    gint64 number;
    const char *text;
    GString *bytes;
} Cell;

#define CELL_MEMBER(name, type, outlives) Cell name;
typedef struct {
    JOB_COLUMNS(CELL_MEMBER)
} Row;

#define CELL_TYPE(name, type, outlives) COLUMN_##type,
static const ColumnType types[] = {JOB_COLUMNS(CELL_TYPE)};
#define FIRST_OF_REST (offsetof(Row, cluster) / sizeof(Cell))

static GString *bytes_of(Cell *cell)
{
    return cell->bytes ? cell->bytes : (cell->bytes = g_string_new(NULL));
}

static void add_number(Cell *array, gint64 number)
{
    array->number++;
    row_put_number(bytes_of(array), number);
}

static void add_text(Cell *array, const char *text)
{
    array->number++;
    row_put_text(bytes_of(array), text);
}

/* Also frees what the cells hold. */
static void put_rest(GString *out, Row *row)
{
    for (gsize i = FIRST_OF_REST; i < G_N_ELEMENTS(types); i++) {
        Cell *cell = (Cell *)((char *)row + i * sizeof(Cell));
        if (types[i] == COLUMN_NULLABLE)
            g_string_append_c(out, !cell->text);
        if (types[i] == COLUMN_NUMBER)
            row_put_number(out, cell->number);
        else if (types[i] == COLUMN_NUMBERS || types[i] == COLUMN_TEXTS)
            varint_append(out, cell->number);
        else if (cell->bytes)
            varint_append(out, cell->bytes->len);
        else if (cell->text || types[i] == COLUMN_BYTES)
            row_put_text(out, cell->text);
        if (cell->bytes) {
            g_string_append_len(out, cell->bytes->str, (gssize)cell->bytes->len);
            g_string_free(cell->bytes, TRUE);
        }
    }
}

void derived_put(GString *rows, const char *id, const Place *place, gint64 version, const Derived *derived)
{
    const gint64 numbers[] = {place->queued_us,
                              place->slot,
                              place->stage,
                              place->queued_month,
                              place->left_month,
                              place->month,
                              place->day,
                              place->left_day,
                              derived ? STATUS_LIVE : STATUS_GONE,
                              version,
                              derived ? derived->digest : 0,
                              g_get_real_time()};
    G_STATIC_ASSERT(G_N_ELEMENTS(numbers) + 1 == FIRST_OF_REST);
    row_put_text(rows, id);
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        row_put_number(rows, numbers[i]);
    if (derived)
        g_string_append_len(rows, derived->rest->str, (gssize)derived->rest->len);
    else
        put_rest(rows, &(Row){0});
}

static void describe_state(Row *row, const Job *job)
{
    const JobStateRecord *state = job->state;
    row->cluster.text = state->head.cluster;
    row->job.text = state->head.job;
    row->uid.number = state->uid;
    row->user.text = state->user;
    row->account.text = state->account;
    row->partition.text = state->partition;
    row->name.text = state->name;
    row->state.number = state->state;
    row->is_latest.number = state->attempt + 1 == job->attempts;
    row->is_login.number = g_strcmp0(state->scheduler, LOGIN_SCHEDULER) == 0;
    row->size.number = size_class(state->cpus);
    row->node_size.number = size_class(state->node_count);
    for (const char *node = NULL; (node = list_next(state->nodes, node));)
        add_text(&row->nodes, node);
}

/* Everyone whom the id's records name, and the ids whose submissions they do. */
static void describe_id(Row *row, Database *database)
{
    sqlite3_stmt *query = database_query(
        database,
        "SELECT uid, user, nullif(submission_job, job) FROM states WHERE cluster = ?1 AND job = ?2"
        " UNION SELECT uid, NULL, NULL FROM stays WHERE cluster = ?1 AND job = ?2 ORDER BY 1, 2, 3",
        VALUES(TEXT(row->cluster.text), TEXT(row->job.text)));
    while (database_next(database, query)) {
        if (column_number(query, 0) != UNKNOWN)
            add_number(&row->uids, uid_named(column_number(query, 0)));
        if (column_text(query, 1))
            add_text(&row->users, column_text(query, 1));
        g_autofree char *lender =
            column_text(query, 2) ? id_of_job(row->cluster.text, column_text(query, 2)) : NULL;
        if (lender)
            add_text(&row->lenders, lender);
    }
}

static gint64 parts_left(const Holding *holding)
{
    gint64 parts = holding->parts & ~(holding->lost >> EMPTIED_SHIFT);
    parts |= parts & PART(DATA_FULL_SAMPLES) ? PARTS_SAMPLES : 0;
    return parts & ~holding->lost & ~(holding->lost & PART(DATA_SAMPLES) ? PARTS_SAMPLES : 0) &
           (PART(DATA_LINKS) - 1);
}

/* What belongs to none of the id's jobs goes with each. */
static void describe_holdings(Row *row, Workspace *workspace, const char *id, const Attempted *attempt)
{
    Database *database = workspace->database;
    Values key = VALUES(NUMBER(attempt->row), TEXT(row->cluster.text), TEXT(row->job.text));
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT began_us, CASE WHEN source IS NULL AND NOT EXISTS (SELECT 1 FROM stays WHERE "
                       "bound_to = j.id) THEN queued_us ELSE"
                       " (SELECT max(left_us) FROM jobs a WHERE a.job = j.job AND a.cluster = j.cluster AND "
                       "a.generation = j.generation) END FROM jobs j WHERE id = ?1",
                       key);
    if (!database_next(database, query))
        return;
    gint64 first_us = row->began_us.number = column_number(query, 0),
           last_us = MAX(attempt->left_us == G_MAXINT64 ? UNKNOWN : attempt->left_us, attempt->queued_us);
    row->ages_us.number = column_number(query, 1);
    query =
        database_query(database,
                       "SELECT node, first_seen_us, ended_us IS NULL AND node NOT GLOB '" IMPORTED_NODE_PREFIX
                       "*' FROM stays"
                       " WHERE cluster = ?2 AND job = ?3 AND coalesce(bound_to = ?1, 1) UNION ALL SELECT "
                       "NULL, time_us, 0 FROM submissions s"
                       " WHERE cluster = ?2 AND job = ?3 AND coalesce((SELECT max(id = ?1) FROM jobs WHERE "
                       "cluster = ?2 AND job = ?3 AND submission = s.id), 1)",
                       key);
    while (database_next(database, query)) {
        gint64 anchor_us = column_number(query, 1);
        row->holds.number |= parts_left(workspace_holding(workspace, id, column_text(query, 0), anchor_us));
        row->has_stay.number |= column_text(query, 0) != NULL;
        row->has_open_stay.number |= column_number(query, 2);
        first_us = MIN(first_us, anchor_us);
        last_us = MAX(last_us, anchor_us);
    }
    row->holds.number |= PART(DATA_JOBS);
    row->first_month.number = month_of(time_bounded(first_us) - DAY_US);
    row->last_month.number = month_of(time_bounded(last_us) + DAY_US);
}

static void put_program(GString *out, const char *path, const char *system_package,
                        const char *system_version)
{
    pack_text(out, path);
    pack_text(out, system_package);
    pack_text(out, system_version);
}

static void describe_shares(Row *row, const Job *job)
{
    g_auto(JobShares) shares = job_shares(job);
    Cell *const lists[TOPIC_COUNT] = {NULL, &row->libraries, &row->modules, &row->packages, &row->build_ids};
    row->time_us.number = shares.time_us;
    for (guint i = 0; i < shares.programs->len; i++) {
        const Program *program = shares.programs->pdata[i];
        put_program(bytes_of(&row->programs), program->uses->path, program->uses->system_package,
                    program->uses->system_version);
        for (Topic topic = TOPIC_PROGRAMS + 1; topic < TOPIC_COUNT; topic++) {
            GBytes *items = program_items(program, topic);
            row_put_bytes(bytes_of(lists[topic]), g_bytes_get_data(items, NULL), g_bytes_get_size(items));
        }
        add_number(&row->cpu_ms, g_array_index(shares.shares, Share, i).cpu_ms);
        add_number(&row->core_ms, g_array_index(shares.shares, Share, i).core_ms);
    }
}

/* The figures are the allocated core time, and then the wasted core and GPU time: in all, and for each code.
 */
static void describe_findings(Row *row, const Assessed *found, const JobStateRecord *state)
{
    row->is_assessed.number = found->left_us != UNKNOWN;
    row->fingerprint.number = found->fingerprint;
    row->codes.number = found->codes;
    row->failure.number = found->failure;
    row->waste.number = found->waste;
    row->node.text = found->node;
    if (found->path)
        put_program(bytes_of(&row->program), found->path, found->system_package, found->system_version);
    add_number(&row->figures, job_core_ms(state, row->left_us.number));
    add_number(&row->figures, MAX(found->wasted.core_ms, 0));
    add_number(&row->figures, MAX(found->wasted.gpu_ms, 0));
    for (ByteReader wastes = found->wastes ? byte_reader(found->wastes) : (ByteReader){0};
         wastes.left > 0 && !wastes.failed;)
        add_number(&row->figures, (gint64)(byte_reader_varint(&wastes) & G_MAXINT64));
}

char *name_of_person(const char *kind, const char *text, gint64 number)
{
    g_autoptr(GString) packed = g_string_new(NULL);
    pack_text(packed, text);
    pack_number(packed, number);
    return g_strdup_printf("%s:%" G_GINT64_MODIFIER "x", kind, packed_digest(packed));
}

static void add_name(Derived *derived, const char *name, const char *id)
{
    GString *row = g_string_new(NULL);
    row_put_text(row, name);
    row_put_text(row, id);
    g_ptr_array_add(derived->names, g_string_free_to_bytes(row));
}

static void name_month(Derived *derived, const char *kind, const char *text, gint64 number)
{
    if (!text && number == UNKNOWN)
        return;
    g_autofree char *name = g_str_equal(kind, NAME_OF_CLUSTER) ? g_strconcat(kind, text, NULL)
                                                               : name_of_person(kind, text, number);
    g_autofree char *month = g_strdup_printf(NUMERAL, derived->place.queued_month);
    add_name(derived, name, month);
}

static void make_names(Derived *derived, const char *id, const JobStateRecord *state)
{
    name_month(derived, NAME_OF_CLUSTER, state->head.cluster, UNKNOWN);
    name_month(derived, "uid", NULL, state->uid);
    name_month(derived, "user", state->user, UNKNOWN);
    name_month(derived, "account", state->account, UNKNOWN);
    if (state->alias) {
        g_autofree char *name = g_strconcat(NAME_OF_ALIAS, state->alias, NULL);
        add_name(derived, name, id);
    }
}

static Place place_of(const Row *row, const Attempted *attempt, gboolean changed)
{
    Place place = {attempt->queued_us,           attempt->slot, STAGE_OPEN,
                   month_of(attempt->queued_us), OPEN_MONTH,    OPEN_MONTH};
    if (attempt->left_us == G_MAXINT64)
        return place;
    place.stage = row->has_open_stay.number ? STAGE_OPEN : changed ? STAGE_CHANGED : STAGE_SETTLED;
    place.left_month = month_of(attempt->left_us);
    place.month = month_of(row->time_us.number);
    place.day = day_of(row->time_us.number);
    place.left_day = day_of(time_bounded(attempt->left_us));
    return place;
}

/* `evidence` is 0 unless it is to be assessed. */
static Derived derive(Workspace *workspace, const char *id, const Attempted *attempt)
{
    gboolean ended = attempt->left_us != G_MAXINT64;
    g_autoptr(Job) job = (ended ? load_programs : load_summary)(workspace->database, attempt->row);
    g_auto(Assessed) assessed = attempt_assessed(workspace, id, attempt);
    Derived derived = {.rest = g_string_sized_new(511),
                       .names = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref)};
    if (workspace->database->error)
        return derived;
    Row row = {.left_us.number = attempt->left_us, .codes.number = UNKNOWN};
    describe_state(&row, job);
    describe_id(&row, workspace->database);
    describe_holdings(&row, workspace, id, attempt);
    if (ended) {
        describe_shares(&row, job);
        describe_findings(&row, &assessed, job->state);
        gint64 evidence = attempt_evidence(workspace, id, attempt, job->state);
        row.evidence.number = evidence == assessed.evidence ? 0 : evidence | 1;
    }
    derived.place = place_of(&row, attempt, row.evidence.number != 0);
    put_rest(derived.rest, &row);
    derived.digest = packed_digest(derived.rest);
    make_names(&derived, id, job->state);
    return derived;
}

static void derived_clear(void *pointer)
{
    g_string_free(((Derived *)pointer)->rest, TRUE);
    g_ptr_array_unref(((Derived *)pointer)->names);
}

GArray *derive_rows(Workspace *workspace, const char *id)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Derived));
    g_array_set_clear_func(rows, derived_clear);
    g_autoptr(GArray) attempts = workspace_attempts(workspace, id);
    for (guint i = 0; i < attempts->len; i++) {
        Derived derived = derive(workspace, id, &g_array_index(attempts, Attempted, i));
        g_array_append_val(rows, derived);
    }
    return rows;
}
