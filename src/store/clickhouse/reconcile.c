/* Keeps `jobs` equal to what the entries say, without a lock.
 *
 * Whoever inserts entries then reads all of the id's, and writes the rows that differ. Whoever has written
 * reads the entries once more, and starts again if they have changed. So the last to write has seen
 * everything. */
#include <string.h>

#include "store/clickhouse/derive.h"

enum {
    MOST_ROUNDS = 50
};

#define PLACE_COLUMNS "queued_us, slot, stage, queued_month, left_month, month, day, left_day"

/* The latest row in one place. */
typedef struct {
    Place place;
    gint64 status, version, digest;
} Held;

typedef struct {
    House *house;
    GString *rows;     /* tombstones of keys that have gone, and then new rows */
    GString *vacated;  /* tombstones in the partitions that rows have left */
    GString *expired;  /* conditions for the rows that are to stay in reports */
    GHashTable *names; /* a set of rows */
    GArray *days;
    GPtrArray *written; /* ids */
    gint64 version;     /* above that of every row that was read */
} Round;

static gboolean same_key(const Place *a, const Place *b)
{
    return a->queued_us == b->queued_us && a->slot == b->slot;
}

static gboolean same_place(const Place *a, const Place *b)
{
    return memcmp(a, b, offsetof(Place, day)) == 0;
}

static void note_days(GArray *days, const Place *place)
{
    if (place->left_month != OPEN_MONTH)
        g_array_append_vals(days, (gint64[]){place->day, place->left_day}, 2);
}

static Held read_held(Answer *answer)
{
    gint64 numbers[sizeof(Held) / sizeof(gint64)];
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = answer_number(answer);
    Held held;
    memcpy(&held, numbers, sizeof held);
    return held;
}

/* Of two with one version either may be kept, so then neither counts as right. */
static void add_held(GArray *all, Held held)
{
    for (guint i = 0; i < all->len; i++) {
        Held *other = &g_array_index(all, Held, i);
        if (!same_place(&other->place, &held.place))
            continue;
        if (held.version == other->version && (held.digest != other->digest || held.status != other->status))
            *other = (Held){held.place, STATUS_LIVE, held.version, ~held.digest ^ other->digest};
        else if (held.version > other->version)
            *other = held;
        return;
    }
    g_array_append_val(all, held);
}

/* An array of Held for each id. */
static GHashTable *read_rows(Round *round, const char *condition)
{
    GHashTable *by_id = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_auto(Answer) answer =
        client_ask(&round->house->client,
                   "SELECT id, " PLACE_COLUMNS ", status, version, digest FROM @jobs WHERE %s", condition);
    while (answer_next(&answer)) {
        const char *id = answer_text(&answer);
        Held held = read_held(&answer);
        GArray *all = g_hash_table_lookup(by_id, id);
        if (!all)
            g_hash_table_insert(by_id, g_strdup(id), all = g_array_new(FALSE, FALSE, sizeof(Held)));
        add_held(all, held);
        note_days(round->days, &held.place);
        round->version = MAX(round->version, held.version + 2);
    }
    return by_id;
}

static const Derived *find_key(const GArray *wanted, const Place *place)
{
    for (guint i = 0; i < wanted->len; i++) {
        if (same_key(&g_array_index(wanted, Derived, i).place, place))
            return &g_array_index(wanted, Derived, i);
    }
    return NULL;
}

/* Whether it outranks the key's rows in other partitions, also once those have their tombstones. */
static gboolean leads(const GArray *all, const Held *held)
{
    for (guint i = 0; i < all->len; i++) {
        const Held *other = &g_array_index(all, Held, i);
        if (other != held && same_key(&other->place, &held->place) &&
            other->version + (other->status == STATUS_LIVE) >= held->version)
            return FALSE;
    }
    return TRUE;
}

static gboolean is_held(const GArray *all, const Derived *derived)
{
    for (guint i = 0; i < all->len; i++) {
        const Held *held = &g_array_index(all, Held, i);
        if (same_place(&held->place, &derived->place))
            return held->status == STATUS_LIVE && held->digest == derived->digest && leads(all, held);
    }
    return FALSE;
}

/* Returns whether there was something to do. */
static gboolean retire(Round *round, const char *id, const GArray *all, const Held *held, const Derived *heir)
{
    const Place *place = &held->place;
    if (held->status != STATUS_LIVE || (heir && same_place(&heir->place, place)))
        return FALSE;
    const Removal *removal =
        subject_removal(workspace_subject(round->house->workspace, id), place->queued_us);
    if (!heir && removal && removal->mode != REMOVAL_ERASED && place->left_month != OPEN_MONTH &&
        leads(all, held)) {
        sql_put_text(round->expired, round->expired->len > 0 ? ", (" : "(", id);
        g_string_append_printf(round->expired, ", " NUMERAL ", " NUMERAL ")", place->queued_us, place->slot);
    } else {
        derived_put(heir ? round->vacated : round->rows, id, place, held->version + 1, NULL);
    }
    return TRUE;
}

static void compare(Round *round, const char *id, const GArray *all)
{
    g_autoptr(GArray) wanted = derive_rows(round->house->workspace, id);
    gboolean writes = FALSE;
    for (guint i = 0; i < all->len; i++) {
        const Held *held = &g_array_index(all, Held, i);
        writes |= retire(round, id, all, held, find_key(wanted, &held->place));
    }
    for (guint i = 0; i < wanted->len; i++) {
        const Derived *derived = &g_array_index(wanted, Derived, i);
        if (is_held(all, derived))
            continue;
        writes = TRUE;
        derived_put(round->rows, id, &derived->place, round->version, derived);
        note_days(round->days, &derived->place);
        for (guint j = 0; j < derived->names->len; j++)
            g_hash_table_add(round->names, g_bytes_ref(derived->names->pdata[j]));
    }
    if (writes)
        g_ptr_array_add(round->written, g_strdup(id));
}

/* The nonce keeps a replicated table from taking this for the repeat of an insert. */
void days_count_change(Client *client, GArray *days)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    ids_make_unique(days);
    for (guint i = 0; i < days->len; i++) {
        row_put_number(rows, g_array_index(days, gint64, i));
        row_put_number(rows, 1);
        row_put_number(rows, g_get_real_time() ^ (gint64)g_random_int() << 31);
    }
    client_insert(client, "changes", rows);
}

static void write_names(Round *round)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, round->names);
    for (void *row; g_hash_table_iter_next(&iterator, &row, NULL);)
        g_string_append_len(rows, g_bytes_get_data(row, NULL), (gssize)g_bytes_get_size(row));
    client_insert(&round->house->client, "names", rows);
}

static void write_expired(Round *round, const char *of_ids)
{
    static const char *const blanks[] = {"0", "0", "''", "NULL", "emptyArrayInt64()", "emptyArrayString()"};
    g_autoptr(GString) columns = g_string_new(NULL);
    g_autofree char *version = g_strdup_printf(NUMERAL, round->version);
#define EXPIRED_COLUMN(name, type, outlives) {#name, (outlives) ? "`" #name "`" : blanks[COLUMN_##type]},
    const char *const values[][2] = {JOB_COLUMNS(EXPIRED_COLUMN)};
    for (gsize i = 0; i < G_N_ELEMENTS(values); i++) {
        const char *value = g_str_equal(values[i][0], "status")    ? "2"
                            : g_str_equal(values[i][0], "version") ? version
                                                                   : values[i][1];
        g_string_append_printf(columns, "%s%s AS c%zu", i > 0 ? ", " : "", value, i);
    }
    G_STATIC_ASSERT(STATUS_EXPIRED == 2);
    if (round->expired->len > 0)
        client_repeat(
            &round->house->client,
            "INSERT INTO @jobs SELECT %s FROM @jobs FINAL WHERE %s AND status = 1 AND (id, queued_us, "
            "slot) IN (%s, ('', 0, 0))",
            columns->str, of_ids, round->expired->str);
}

/* A writer may die between any two of these. The days are counted before, since the rows that name them may
 * be merged away, and after even if nothing was written, since the writer before may have died just then. */
static void write_rows(Round *round, const char *of_ids)
{
    Client *client = &round->house->client;
    write_names(round);
    if (round->written->len > 0)
        days_count_change(client, round->days);
    write_expired(round, of_ids);
    client_insert(client, "jobs", round->rows);
    client_insert(client, "jobs", round->vacated);
    days_count_change(client, round->days);
}

static Round round_new(House *house)
{
    return (Round){house,
                   g_string_new(NULL),
                   g_string_new(NULL),
                   g_string_new(NULL),
                   g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
                   g_array_new(FALSE, FALSE, sizeof(gint64)),
                   ids_new(),
                   g_get_real_time()};
}

static void round_clear(Round *round)
{
    g_string_free(round->rows, TRUE);
    g_string_free(round->vacated, TRUE);
    g_string_free(round->expired, TRUE);
    g_hash_table_unref(round->names);
    g_array_unref(round->days);
    g_ptr_array_unref(round->written);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Round, round_clear)

/* A job that runs is summed only when someone asks, so its software is not read. Returns the set of ids whose
 * was. */
static GHashTable *load_entries(Workspace *workspace, const GPtrArray *ids)
{
    workspace_empty(workspace);
    workspace_load(workspace, ids, PARTS_CORE);
    g_autoptr(GPtrArray) ended = g_ptr_array_new();
    GHashTable *set = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ids->len; i++) {
        const Subject *subject = workspace_subject(workspace, ids->pdata[i]);
        if (database_run(
                workspace->database,
                "SELECT 1 FROM jobs INDEXED BY jobs_by_id WHERE cluster = ? AND job = ? AND left_us < ?",
                VALUES(TEXT(subject->cluster), TEXT(subject->job), NUMBER(G_MAXINT64))) == UNKNOWN)
            continue;
        g_ptr_array_add(ended, ids->pdata[i]);
        g_hash_table_add(set, ids->pdata[i]);
    }
    workspace_load(workspace, ended, PART(PART_SOFTWARE));
    return set;
}

/* `ended` has the ids whose software was loaded, or is NULL for all. */
static void find_changed(House *house, const GPtrArray *ids, GHashTable *ended, GPtrArray *changed)
{
    g_autoptr(GPtrArray) with_software = g_ptr_array_new();
    for (guint i = 0; i < ids->len; i++) {
        if (!ended || g_hash_table_contains(ended, ids->pdata[i]))
            g_ptr_array_add(with_software, ids->pdata[i]);
    }
    g_autofree char *core = entries_of(ids, PARTS_CORE), *software = entries_of(with_software, PARTS_DERIVED);
    g_autofree char *either = g_strdup_printf("(%s) OR (%s)", core, software);
    g_autoptr(GHashTable) digests = digests_new();
    entries_digest(&house->client, with_software->len == ids->len ? software : either, digests);
    for (guint i = 0; i < ids->len; i++) {
        const guint64 *before = g_hash_table_lookup(house->workspace->digests, ids->pdata[i]);
        if ((before ? *before : 0) != *digests_find(digests, ids->pdata[i]))
            g_ptr_array_add(changed, g_strdup(ids->pdata[i]));
    }
}

static void write_loaded(Round *round, const GPtrArray *ids)
{
    House *house = round->house;
    g_autofree char *of_ids = sql_among_ids(ids);
    g_autoptr(GHashTable) held = read_rows(round, of_ids);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(Held));
    store_begin(house->workspace->store, STORE_READ);
    for (guint i = 0; !house->client.error && i < ids->len; i++) {
        const GArray *all = g_hash_table_lookup(held, ids->pdata[i]);
        compare(round, ids->pdata[i], all ? all : none);
    }
    if (workspace_settle(house->workspace))
        write_rows(round, of_ids);
}

static void take_round(House *house, const GPtrArray *ids, void *changed)
{
    g_auto(Round) round = round_new(house);
    g_autoptr(GHashTable) ended = load_entries(house->workspace, ids);
    write_loaded(&round, ids);
    if (round.written->len > 0)
        find_changed(house, round.written, ended, changed);
}

void jobs_reconcile(House *house, const GPtrArray *ids)
{
    g_autoptr(GPtrArray) left = NULL;
    for (int round = 0; ids->len > 0 && !house->client.error; round++) {
        if (round == MOST_ROUNDS)
            client_fail(&house->client, ERROR_FAILED, "other servers keep changing the job %s (try again)",
                        (char *)ids->pdata[0]);
        GPtrArray *changed = ids_new();
        ids_visit(house, ids, ids_at_once(PARTS_DERIVED), take_round, changed);
        g_clear_pointer(&left, g_ptr_array_unref);
        ids = left = changed;
    }
}

void jobs_reconcile_loaded(House *house, const GPtrArray *ids)
{
    g_auto(Round) round = round_new(house);
    g_autoptr(GPtrArray) changed = ids_new();
    workspace_settle(house->workspace);
    write_loaded(&round, ids);
    find_changed(house, ids, NULL, changed);
    jobs_reconcile(house, changed);
}

void jobs_bury(House *house, const char *condition)
{
    g_auto(Round) round = round_new(house);
    g_autoptr(GHashTable) held = read_rows(&round, condition);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, held);
    for (void *id, *all; g_hash_table_iter_next(&iterator, &id, &all);) {
        for (guint i = 0; i < ((GArray *)all)->len; i++)
            derived_put(round.rows, id, &g_array_index((GArray *)all, Held, i).place, round.version, NULL);
        g_ptr_array_add(round.written, g_strdup(id));
    }
    write_rows(&round, condition);
}
