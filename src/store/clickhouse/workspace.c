#include "store/clickhouse/workspace.h"

enum {
    MOST_IDLE_PAGES = 4096, /* a larger scratch store is made anew, to give its memory back */
    IDS_PER_QUERY = 8192,
};

static void subject_free(void *pointer)
{
    Subject *subject = pointer;
    g_free(subject->cluster);
    g_free(subject->job);
    g_array_unref(subject->removals);
    g_free(subject);
}

typedef struct {
    char *id, *node;
    gint64 anchor_us;
    Holding holding;
} Held;

static guint held_hash(const void *pointer)
{
    const Held *held = pointer;
    return g_str_hash(held->id) * 31 + (held->node ? g_str_hash(held->node) : 0) + (guint)held->anchor_us;
}

static gboolean held_equal(const void *first, const void *second)
{
    const Held *a = first, *b = second;
    return a->anchor_us == b->anchor_us && g_str_equal(a->id, b->id) && g_strcmp0(a->node, b->node) == 0;
}

static void held_free(void *held)
{
    g_free(((Held *)held)->id);
    g_free(((Held *)held)->node);
    g_free(held);
}

Workspace *workspace_new(Client *client)
{
    Workspace *workspace = g_new(Workspace, 1);
    *workspace = (Workspace){
        client,
        .subjects = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, subject_free),
        .holdings = g_hash_table_new_full(held_hash, held_equal, held_free, NULL),
        .assessments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .entries = g_array_new(FALSE, FALSE, sizeof(Entry)),
        .answers = g_array_new(FALSE, FALSE, sizeof(Answer)),
        .digests = digests_new(),
    };
    g_array_set_clear_func(workspace->answers, (GDestroyNotify)answer_clear);
    return workspace;
}

void workspace_free(Workspace *workspace)
{
    store_close(workspace->store);
    g_hash_table_unref(workspace->subjects);
    g_hash_table_unref(workspace->holdings);
    g_hash_table_unref(workspace->assessments);
    g_array_unref(workspace->entries);
    g_array_unref(workspace->answers);
    g_hash_table_unref(workspace->digests);
    g_free(workspace);
}

gboolean workspace_settle(Workspace *workspace)
{
    GError **error = &workspace->client->error;
    database_end(workspace->database, *error ? NULL : error);
    return !*error;
}

GPtrArray *workspace_texts(Workspace *workspace, const char *prefix, const char *sql)
{
    GPtrArray *texts = g_ptr_array_new_with_free_func(g_free);
    sqlite3_stmt *query = database_query(workspace->database, sql, NO_VALUES);
    while (database_next(workspace->database, query))
        g_ptr_array_add(texts, g_strconcat(prefix, column_text(query, 0), NULL));
    return texts;
}

GPtrArray *workspace_missing_ids(Workspace *workspace, const char *sql)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);
    sqlite3_stmt *query = database_query(workspace->database, sql, NO_VALUES);
    while (database_next(workspace->database, query)) {
        g_autofree char *id = id_of_job(column_text(query, 0), column_text(query, 1));
        if (!g_hash_table_contains(workspace->digests, id))
            g_ptr_array_add(ids, g_steal_pointer(&id));
    }
    return ids;
}

/* This takes a fraction of the time that making the tables and preparing the statements does. */
static gboolean clear_tables(Workspace *workspace)
{
    Database *database = workspace->database;
    database_end(database, NULL);
    database_set_deadline(database, UNKNOWN);
    if (database_run(database, "PRAGMA page_count", NO_VALUES) > MOST_IDLE_PAGES)
        return FALSE;
    g_autoptr(GPtrArray) statements =
        workspace_texts(workspace, "DELETE FROM ", "SELECT name FROM sqlite_master WHERE type = 'table'");
    database_run(database, "BEGIN", NO_VALUES);
    for (guint i = 0; i < statements->len; i++)
        database_run(database, statements->pdata[i], NO_VALUES);
    database_run(database, "INSERT INTO upkeep DEFAULT VALUES", NO_VALUES);
    return database_end(database, NULL);
}

void workspace_empty(Workspace *workspace)
{
    if (!workspace->store || !clear_tables(workspace)) {
        store_close(workspace->store);
        workspace->store = sqlite_open_scratch();
        workspace->database = workspace->store->database;
    }
    workspace->store->assessed_job = UNKNOWN;
    store_set_deadline(workspace->store, workspace->client->deadline_us);
    g_hash_table_remove_all(workspace->subjects);
    g_hash_table_remove_all(workspace->holdings);
    workspace->brought = 0;
    g_hash_table_remove_all(workspace->assessments);
    g_hash_table_remove_all(workspace->digests);
    g_array_set_size(workspace->entries, 0);
    g_array_set_size(workspace->answers, 0);
}

Subject *workspace_subject(Workspace *workspace, const char *id)
{
    Subject *subject = g_hash_table_lookup(workspace->subjects, id);
    if (!subject) {
        subject = g_new0(Subject, 1);
        id_split(id, &subject->cluster, &subject->job);
        subject->removals = g_array_new(FALSE, FALSE, sizeof(Removal));
        g_hash_table_insert(workspace->subjects, g_strdup(id), subject);
    }
    return subject;
}

Holding *workspace_holding(Workspace *workspace, const char *id, const char *node, gint64 anchor_us)
{
    Held *held = g_hash_table_lookup(workspace->holdings, &(Held){(char *)id, (char *)node, anchor_us});
    if (!held) {
        held = g_new(Held, 1);
        *held = (Held){g_strdup(id), g_strdup(node), anchor_us};
        g_hash_table_add(workspace->holdings, held);
    }
    return &held->holding;
}

const Removal *subject_removal(const Subject *subject, gint64 anchor_us)
{
    for (guint i = 0; i < subject->removals->len; i++) {
        const Removal *removal = &g_array_index(subject->removals, Removal, i);
        if (anchor_us >= removal->since_us && anchor_us <= removal->until_us)
            return removal;
    }
    return NULL;
}

gboolean entry_is_of_submission(const Entry *entry)
{
    return entry->kind == KIND_SPOOLED || entry->kind == KIND_SPOOLED_LOSS || entry->kind == KIND_SCRIPT ||
           entry->kind == KIND_SUBMITTED_ENVIRONMENT;
}

Holding *workspace_holding_of(Workspace *workspace, const Entry *entry)
{
    return workspace_holding(workspace, entry->id, entry_is_of_submission(entry) ? NULL : entry->node,
                             entry->anchor_us);
}

gboolean workspace_hides(Workspace *workspace, const Entry *entry)
{
    if (entry->part == DATA_LINKS || entry->part == DATA_MOUNT_HEALTH || entry->part >= PART_REMOVALS)
        return FALSE;
    const Removal *removal = subject_removal(workspace_subject(workspace, entry->id), entry->anchor_us);
    if (removal && removal->mode == REMOVAL_HIDDEN)
        return TRUE;
    return entry->part < DATA_LINKS &&
           workspace_holding_of(workspace, entry)->lost &
               (entry->part == DATA_FULL_SAMPLES ? PARTS_SAMPLES : PART(entry->part));
}

gint64 workspace_stay(Workspace *workspace, const Entry *entry)
{
    const Subject *subject = workspace_subject(workspace, entry->id);
    return database_run(
        workspace->database,
        "SELECT id FROM stays WHERE cluster = ? AND job = ? AND node = ? AND first_seen_us = ?",
        VALUES(TEXT(subject->cluster), TEXT(subject->job), TEXT(entry->node), NUMBER(entry->anchor_us)));
}

static void read_note(Workspace *workspace, const Entry *entry)
{
    ByteReader body = entry->body;
    if (entry->part < DATA_LINKS) {
        workspace_holding_of(workspace, entry)->seen |=
            PART(entry->part == DATA_SAMPLES ? DATA_FULL_SAMPLES : entry->part);
    } else if (entry->kind == KIND_STAY || entry->kind == KIND_SPOOLED) {
        Holding *holding = workspace_holding_of(workspace, entry);
        holding->parts |= unpack_number(&body);
        workspace->brought |= holding->parts;
        holding->evidence += entry->time_us;
    } else if (entry->kind == KIND_STAY_LOSS || entry->kind == KIND_SPOOLED_LOSS) {
        workspace_holding_of(workspace, entry)->lost |= unpack_number(&body);
    } else if (entry->kind == KIND_NUDGE) {
        workspace_subject(workspace, entry->id)->nudges += entry->time_us;
    } else if (entry->kind == KIND_ASSESSMENT) {
        workspace_note_assessment(workspace, entry);
    } else if (entry->kind == KIND_REMOVAL) {
        Removal removal = {entry->anchor_us, unpack_number(&body)};
        removal.mode = unpack_number(&body);
        g_array_append_val(workspace_subject(workspace, entry->id)->removals, removal);
    }
}

/* Takes over the entries and their answer. */
static void note_entries(Workspace *workspace, GArray *entries, Answer answer)
{
    for (guint i = 0; i < entries->len; i++) {
        const Entry *entry = &g_array_index(entries, Entry, i);
        *digests_find(workspace->digests, entry->id) +=
            PART(entry->part) & PARTS_DERIVED ? entry_digest(entry) : 0;
        if (entry->body.left == 0)
            continue;
        g_array_append_vals(workspace->entries, entry, 1);
        read_note(workspace, entry);
    }
    g_array_unref(entries);
    answer.reader = (ByteReader){0};
    g_array_append_val(workspace->answers, answer);
}

static void take_entries(Workspace *workspace, GArray *entries, Answer answer)
{
    guint first = workspace->entries->len;
    note_entries(workspace, entries, answer);
    if (workspace_settle(workspace) && first < workspace->entries->len)
        workspace_fill(workspace, first);
}

void workspace_load_where(Workspace *workspace, const char *condition)
{
    workspace_settle(workspace);
    Answer answer;
    GArray *entries = entries_select(workspace->client, condition, &answer);
    take_entries(workspace, entries, answer);
}

static GArray *recall(Answer *sent, const GPtrArray *ids, guint parts)
{
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < ids->len; i++)
        g_hash_table_add(wanted, ids->pdata[i]);
    return entries_recall(sent, wanted, parts);
}

void workspace_load_sent(Workspace *workspace, Answer sent, const GPtrArray *ids, guint parts)
{
    GArray *entries = recall(&sent, ids, parts);
    take_entries(workspace, entries, sent);
}

void workspace_send_assessments(Workspace *workspace, Insertion *insertion, const GPtrArray *ids)
{
    Answer sent = insertion_send_and_keep(insertion, workspace->client);
    GArray *entries = recall(&sent, ids, PARTS_CORE);
    note_entries(workspace, entries, sent);
}

void workspace_load(Workspace *workspace, const GPtrArray *ids, guint parts)
{
    for (guint first = 0; parts && first < ids->len; first += IDS_PER_QUERY) {
        g_autofree char *condition =
            entries_of(&(GPtrArray){ids->pdata + first, MIN(IDS_PER_QUERY, ids->len - first)}, parts);
        workspace_load_where(workspace, condition);
    }
}
