#include "store/clickhouse/entries.h"

#include <string.h>

#include "base/clock.h"
#include "record/storage.h"
#include "record/wire.h"
#include "store/chunk.h"
#include "store/facts.h"
#include "store/sqlite/table.h"

/* The length keeps ids that count up together, so that a batch reads few granules. */
char *id_of_job(const char *cluster, const char *job)
{
    char length[24], *digit = length + sizeof length - 1; /* printf would take longer than all the rest */
    *digit = '\0';
    for (gsize left = strlen(job); left > 0 || !*digit; left /= 10)
        *--digit = (char)('0' + left % 10);
    return g_strconcat(digit, ":", job, "/", cluster, NULL);
}

gboolean id_split(const char *id, char **cluster, char **job)
{
    char *end;
    guint64 length = g_ascii_strtoull(id, &end, 10);
    if (end == id || *end != ':' || strlen(end + 1) <= length)
        return FALSE;
    *job = g_strndup(end + 1, length);
    *cluster = g_strdup(end + 2 + length);
    return TRUE;
}

char *id_of_health(gint64 time_us, const char *node)
{
    return g_strdup_printf("health:%010" G_GINT64_FORMAT ":%s", MAX(chunk_hour(time_us), 0), node);
}

gint64 month_of(gint64 time_us)
{
    struct tm date;
    gmtime_r(&(time_t){MAX(time_us, 0) / SECOND_US}, &date);
    return MIN((date.tm_year + 1900L) * 100 + date.tm_mon + 1, LAST_MONTH);
}

void insertion_clear(Insertion *insertion)
{
    for (int part = 0; part < PART_COUNT; part++) {
        if (insertion->rows[part])
            g_string_free(g_steal_pointer(&insertion->rows[part]), TRUE);
    }
}

/* The state of max() over strings is a size of 32 bits, and that many bytes, of which the last is a NUL. */
static void put_value(GString *rows, const Insertion *insertion, const Entry *entry)
{
    guint32 size = 0;
    gsize start = g_string_append_len(rows, (const char *)&size, sizeof size)->len;
    pack_number(rows, entry->tells_an_end);
    pack_number(rows, entry->time_us);
    pack_number(rows, insertion->revision);
    if (!insertion->buries)
        g_string_append_len(rows, (const char *)entry->body.next, (gssize)entry->body.left);
    size = GUINT32_TO_LE(g_string_append_c(rows, '\0')->len - start);
    memcpy(rows->str + start - sizeof size, &size, sizeof size);
}

void insertion_add(Insertion *insertion, const Entry *entry)
{
    GString **rows = &insertion->rows[entry->part];
    if (!*rows)
        *rows = g_string_new(NULL);
    row_put_text(*rows, entry->id);
    row_put_text(*rows, entry->node);
    gint64 numbers[] = {entry->part,     entry->month,   entry->kind,   entry->key,         entry->anchor_us,
                        entry->first_us, entry->last_us, entry->job_us, insertion->revision};
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        numbers[i] = GINT64_TO_LE(numbers[i]);
    g_string_append_len(*rows, (const char *)numbers, sizeof numbers);
    put_value(*rows, insertion, entry);
}

static void add_keyed(Insertion *insertion, Entry entry, const GString *key, const GString *body)
{
    g_autoptr(GString) whole_key = g_string_new_len(key->str, (gssize)key->len);
    pack_text(whole_key, entry.node);
    pack_number(whole_key, entry.anchor_us);
    entry.key = packed_digest(whole_key);
    entry.month = month_of(entry.anchor_us);
    entry.body = packed_reader(body);
    insertion_add(insertion, &entry);
}

void insertion_add_note(Insertion *insertion, Entry note, const GString *key, const GString *body)
{
    note.part = note.kind == KIND_REMOVAL ? PART_REMOVALS : DATA_JOBS;
    add_keyed(insertion, note, key, body);
}

/* Each host has its own, since their clocks differ. */
void insertion_add_nudge(Insertion *insertion, const char *id, gint64 anchor_us)
{
    g_autoptr(GString) key = g_string_new(g_get_host_name());
    g_autoptr(GString) body = g_string_new(NULL);
    pack_number(body, 0);
    insertion_add_note(insertion,
                       (Entry){id, .kind = KIND_NUDGE, .anchor_us = anchor_us, .time_us = g_get_real_time()},
                       key, body);
}

void insertion_add_samples(Insertion *insertion, Entry place, const GString *pieces)
{
    place.kind = RECORD_SAMPLE;
    add_keyed(insertion, place, pieces, pieces);
}

static void add_submission(Insertion *insertion, const SubmissionRecord *submission, const char *id)
{
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(GString) environment = g_string_new(NULL);
    pack_bytes(script, submission->script);
    pack_bytes(environment, submission->environment);
    gint64 time_us = submission->head.time_us;
    if (submission->script)
        add_keyed(insertion, (Entry){id, DATA_SCRIPTS, .kind = KIND_SCRIPT, .anchor_us = time_us}, script,
                  script);
    if (submission->environment)
        add_keyed(insertion,
                  (Entry){id, DATA_ENVIRONMENTS, .kind = KIND_SUBMITTED_ENVIRONMENT, .anchor_us = time_us},
                  script, environment);
    g_autoptr(GString) parts = g_string_new(NULL);
    pack_number(parts, (submission->script ? PART(DATA_SCRIPTS) : 0) |
                           (submission->environment ? PART(DATA_ENVIRONMENTS) : 0));
    insertion_add_note(insertion, (Entry){id, .kind = KIND_SPOOLED, .anchor_us = time_us}, parts, parts);
}

static void add_unplaced(Insertion *insertion, const Record *record, const char *id)
{
    g_autoptr(GString) line = g_string_new(NULL);
    wire_encode(record, line);
    add_keyed(
        insertion,
        (Entry){id ? id : "unplaced", PART_UNPLACED, .kind = KIND_UNPLACED, .anchor_us = record->time_us},
        line, line);
}

static void add_under(Insertion *insertion, Entry *entry, const char *prefix, const char *name)
{
    g_autofree char *id = g_strconcat(prefix, name, NULL);
    entry->id = id;
    insertion_add(insertion, entry);
    entry->id = NULL;
}

/* Its own id is the first that it has. An id outlives erasing, so it holds no path. */
static void add_link(Insertion *insertion, Entry entry, const LinkRecord *link)
{
    const char *job = entry.id;
    g_autofree char *output = link->build_id || link->watermark || !link->output
                                  ? NULL
                                  : g_compute_checksum_for_string(G_CHECKSUM_SHA256, link->output, -1);
    const char *const ids[][2] = {
        {ID_OF_BUILD, link->build_id}, {ID_OF_WATERMARK, link->watermark}, {"output:", output}, {"", job}};
    entry.month = month_of(link->head.time_us);
    for (gsize i = 0; i < G_N_ELEMENTS(ids); i++) {
        if (!ids[i][1])
            continue;
        add_under(insertion, &entry, ids[i][0], ids[i][1]);
        entry.kind = KIND_LINK_COPY;
    }
}

/* Which jobs it belongs to depends on its first report too, and on whether that counted several losses. */
static void add_shared_gap(Insertion *insertion, Entry entry, const GapRecord *gap)
{
    const char *node = gap->head.node && !gap->head.job ? gap->head.node : "";
    entry.part = PART_SHARED_GAPS;
    entry.month = FIRST_MONTH;
    add_under(insertion, &entry, ID_OF_GAPS, node);
    entry.kind = KIND_FIRST_GAP;
    entry.key ^= gap->count > 1;
    entry.time_us = ~entry.time_us;
    add_under(insertion, &entry, ID_OF_GAPS, node);
}

static gint64 key_of(const Record *record)
{
    g_autoptr(GString) key = g_string_sized_new(127);
    Table table = table_of_kind(record->kind);
    const Field *fields = record_schema(record->kind)->fields;
    for (int i = 0; fields[i].name; i++) {
        if (table_has_key(table, i))
            pack_field(key, record, &fields[i]);
    }
    return packed_digest(key);
}

gint64 part_of_kind(RecordKind kind)
{
    static const int parts[RECORD_KIND_COUNT] = {
        [RECORD_JOB_STATE] = DATA_JOBS,
        [RECORD_NODE_TOTALS] = DATA_JOBS,
        [RECORD_EXECUTABLE] = PART_SOFTWARE,
        [RECORD_USES] = PART_SOFTWARE,
        [RECORD_PACKAGE] = PART_SOFTWARE,
        [RECORD_PROCESS] = DATA_PROCESSES,
        [RECORD_ENVIRONMENT] = DATA_ENVIRONMENTS,
        [RECORD_SAMPLE] = DATA_FULL_SAMPLES,
        [RECORD_GAP] = PART_TOTALS,
        [RECORD_MOUNT] = PART_TOTALS,
        [RECORD_GPU] = PART_TOTALS,
        [RECORD_LINK] = DATA_LINKS,
        [RECORD_FILE] = DATA_FILES,
        [RECORD_FAILED_CALL] = DATA_FILES,
        [RECORD_MOUNT_HEALTH] = DATA_MOUNT_HEALTH,
        [RECORD_ERROR_OUTPUT] = DATA_ERROR_OUTPUT,
    };
    G_STATIC_ASSERT(RECORD_FOREIGN == 17);
    return parts[kind];
}

static void add_placed(Insertion *insertion, const Record *record, const char *id, const GString *body)
{
    gint64 anchor_us = fact_anchor(record);
    Entry entry = {id,
                   part_of_kind(record->kind),
                   month_of(anchor_us),
                   record->kind,
                   key_of(record),
                   record->node,
                   anchor_us,
                   .tells_an_end = fact_tells_an_end(record),
                   record->time_us,
                   .body = packed_reader(body)};
    if (record->kind == RECORD_LINK) {
        add_link(insertion, entry, (const LinkRecord *)record);
    } else if (record->kind == RECORD_MOUNT_HEALTH) {
        g_autofree char *hour = id_of_health(record->time_us, record->node);
        entry.month = month_of(entry.last_us = record->time_us);
        add_under(insertion, &entry, hour, "");
    } else if (!id) {
        add_shared_gap(insertion, entry, (const GapRecord *)record);
    } else {
        insertion_add(insertion, &entry);
    }
}

void insertion_add_record(Insertion *insertion, const void *record, const JobStateRecord *removed_job)
{
    const Record *head = record;
    g_autofree char *id = head->cluster && head->job ? id_of_job(head->cluster, head->job) : NULL;
    if (!fact_has_key(record)) {
        add_unplaced(insertion, record, id);
    } else if (head->kind == RECORD_SUBMISSION) {
        add_submission(insertion, record, id);
    } else {
        g_autoptr(GString) body = g_string_sized_new(511);
        pack_record(body, record);
        if (removed_job)
            pack_record(body, removed_job);
        add_placed(insertion, record, id, body);
    }
}

Answer insertion_send_and_keep(Insertion *insertion, Client *client)
{
    Answer sent = {client, g_string_new(NULL)};
    for (int i = 1; i <= PART_COUNT; i++) {
        const GString *part = insertion->rows[(DATA_JOBS + i) % PART_COUNT];
        if (part)
            g_string_append_len(sent.body, part->str, (gssize)part->len);
    }
    insertion_clear(insertion);
    client_insert(client, "records", sent.body);
    return sent;
}

void insertion_send(Insertion *insertion, Client *client)
{
    g_auto(Answer) sent G_GNUC_UNUSED = insertion_send_and_keep(insertion, client);
}
