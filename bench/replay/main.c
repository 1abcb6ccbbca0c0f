/* Replays a captured job as a cluster's load. Each node runs four jobs at a time, back to back, and posts
 * what it has every five seconds, as an agent does. One more connection is the scheduler's. Prints what it
 * sent as JSON. bench/load.py and bench/peers.py drive it. */
#include <stdio.h>

#include "base/clock.h"
#include "base/compress.h"
#include "base/error.h"
#include "base/units.h"
#include "census.h"
#include "fleet.h"
#include "record/schema.h"
#include "record/wire.h"
#include "story.h"

#define NODE_NAME "node%05u"
#define POST_US (5 * SECOND_US)
#define TICK_US (10 * SECOND_US)
#define FULL_BATCH_BYTES MIB

enum {
    JOBS_PER_NODE = 4,
    FIRST_JOB = 1000000,
    LINES_PER_WRITE = 5000, /* the batch that InfluxDB's manual recommends */
};

static struct {
    char *capture, *token, *node_token, *form, *count;
    int port, nodes, width, life, seconds;
    gint64 start;
    double speed;
    gboolean beginning, ending;
} options = {
    .form = "records", .token = "", .node_token = "", .nodes = 1, .width = 1, .life = 800, .speed = 1};

static const GOptionEntry entries[] = {
    {"capture", 0, 0, G_OPTION_ARG_FILENAME, &options.capture, "One job's wire lines", "FILE"},
    {"port", 0, 0, G_OPTION_ARG_INT, &options.port, "The server's, on loopback", "PORT"},
    {"token", 0, 0, G_OPTION_ARG_STRING, &options.token, "The scheduler's token", "TOKEN"},
    {"node-token", 0, 0, G_OPTION_ARG_STRING, &options.node_token, "The nodes' token", "TOKEN"},
    {"width", 0, 0, G_OPTION_ARG_INT, &options.width, "How many nodes each job has", "N"},
    {"form", 0, 0, G_OPTION_ARG_STRING, &options.form,
     "records; samples, with the ends of stays; or lines, for InfluxDB", "FORM"},
    {"nodes", 0, 0, G_OPTION_ARG_INT, &options.nodes, "How many nodes", "N"},
    {"life", 0, 0, G_OPTION_ARG_INT, &options.life, "From one job's start to the next; a multiple of 10",
     "SECONDS"},
    {"start", 0, 0, G_OPTION_ARG_INT64, &options.start, "The simulated time 0, in seconds since 1970",
     "TIME"},
    {"seconds", 0, 0, G_OPTION_ARG_INT, &options.seconds, "How long to simulate", "SECONDS"},
    {"speed", 0, 0, G_OPTION_ARG_DOUBLE, &options.speed, "Simulated seconds in a real one", "FACTOR"},
    {"beginning", 0, 0, G_OPTION_ARG_NONE, &options.beginning,
     "Only bring in the jobs that such a run finds under way"},
    {"ending", 0, 0, G_OPTION_ARG_NONE, &options.ending, "Only end the stays that such a run left open"},
    {"count", 0, 0, G_OPTION_ARG_FILENAME, &options.count, "Only count what this store holds", "DIR"},
    {0},
};

typedef struct {
    Story *story;
    Fleet *fleet;
    gboolean samples_only, as_lines;
    GString *body, *scheduler_body;
    GPtrArray *node_lists; /* of each group of nodes that share their jobs */
    guint lines;
    GHashTable *stays; /* those that have sent a sample of their own */
    Census census;
    gint64 records[RECORD_KIND_COUNT], requests, bytes, ends, late_us;
} Replay;

static void append_tag(GString *out, const char *name, const char *value)
{
    g_string_append(g_string_append(g_string_append_c(out, ','), name), "=");
    for (; *value; value++)
        g_string_append_c(strchr(" ,=", *value) ? g_string_append_c(out, '\\') : out, *value);
}

/* Times are in seconds, which packs best there. */
static void append_line(GString *out, const SampleRecord *sample)
{
    const char *level = sample->task != UNKNOWN ? "task" : sample->step ? "step" : "job";
    g_string_append(out, sample->source != UNKNOWN ? sample_source_names[sample->source] : level);
    const char *const tags[][2] = {{"cluster", sample->head.cluster},
                                   {"job", sample->head.job},
                                   {"node", sample->head.node},
                                   {"step", sample->step},
                                   {"subject", sample->subject}};
    for (gsize i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (tags[i][1])
            append_tag(out, tags[i][0], tags[i][1]);
    }
    if (sample->task != UNKNOWN)
        g_string_append_printf(out, ",task=%" G_GINT64_FORMAT, sample->task);
    char separator = ' ';
    for (Metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (sample->values[metric] != UNKNOWN) {
            g_string_append_printf(out, "%c%s=%" G_GINT64_FORMAT "i", separator, metric_info[metric].name,
                                   sample->values[metric]);
            separator = ',';
        }
    }
    g_string_append_printf(out, " %" G_GINT64_FORMAT "\n", sample->head.time_us / SECOND_US);
}

static gboolean ends_stay(const Record *record)
{
    return record->kind == RECORD_NODE_TOTALS && ((const NodeTotalsRecord *)record)->ended_us != UNKNOWN;
}

static void take(void *context, const Record *record)
{
    Replay *replay = context;
    const SampleRecord *sample = record->kind == RECORD_SAMPLE ? (const SampleRecord *)record : NULL;
    if (replay->samples_only && !sample && (replay->as_lines || !ends_stay(record)))
        return;
    replay->records[record->kind]++;
    replay->ends += ends_stay(record);
    replay->lines++;
    if (sample)
        census_add_sample(&replay->census, record->time_us, sample->values);
    if (sample && !sample->step && sample->source == UNKNOWN)
        g_hash_table_add(replay->stays, g_strconcat(record->job, " ", record->node, NULL));
    if (sample && replay->as_lines)
        append_line(replay->body, sample);
    else
        wire_encode(record, record->node ? replay->body : replay->scheduler_body);
}

/* The scheduler's host comes after the last node. */
static void post(Replay *replay, guint node)
{
    gboolean is_node = node < (guint)options.nodes;
    GString *text = is_node ? replay->body : replay->scheduler_body;
    if (text->len == 0)
        return;
    g_autoptr(GBytes) body = (replay->as_lines ? g_bytes_new : compress_bytes)(text->str, text->len);
    g_autofree char *path = g_strdup_printf("/api/v1/records?node=" NODE_NAME, node);
    g_autofree char *headers = g_strdup_printf("Authorization: Bearer %s\r\nContent-Encoding: zstd\r\n",
                                               is_node ? options.node_token : options.token);
    if (replay->as_lines)
        fleet_post(replay->fleet, 0, "/write?db=jobs&precision=s", "", body);
    else
        fleet_post(replay->fleet, node, path, headers, body);
    replay->requests++;
    replay->bytes += (gint64)g_bytes_get_size(body);
    replay->lines = 0;
    g_string_truncate(text, 0);
}

/* Nodes tick at different moments, and the jobs of one node together. */
static gint64 phase_of(guint node)
{
    return options.start * SECOND_US + POST_US * node / options.nodes;
}

/* The job that has this place on the node at that time. */
static Telling job_at(const Replay *replay, guint node, char *name, guint place, gint64 time_us)
{
    gint64 life_us = options.life * SECOND_US, slot = node / options.width * JOBS_PER_NODE + place;
    gint64 first_us =
        phase_of(node) - node % 2 * POST_US - (gint64)(scramble(slot, 1) % (life_us / TICK_US)) * TICK_US;
    gint64 round = (time_us - first_us) / life_us;
    return (Telling){FIRST_JOB + round * options.nodes * JOBS_PER_NODE + slot, name,
                     first_us + round * life_us,
                     node % options.width == 0 ? replay->node_lists->pdata[node / options.width] : NULL};
}

static void tell_node(Replay *replay, guint node, gint64 turn, RecordTaker *taker)
{
    char name[16];
    g_snprintf(name, sizeof name, NODE_NAME, node);
    gint64 from_us = phase_of(node) + turn * POST_US;
    for (guint place = 0; place < JOBS_PER_NODE; place++) {
        Telling telling = job_at(replay, node, name, place, from_us);
        story_tell(replay->story, &telling, from_us, from_us + POST_US, taker, replay);
    }
}

static void pace(Replay *replay, gint64 due_us)
{
    fleet_wait_until(replay->fleet, due_us);
    replay->late_us = MAX(replay->late_us, g_get_monotonic_time() - due_us);
}

static void take_as_end(void *context, const Record *record)
{
    if (record->kind != RECORD_NODE_TOTALS)
        return;
    auto_record NodeTotalsRecord *totals = record_copy(record);
    totals->ended_us = ++totals->head.time_us;
    take(context, &totals->head);
}

/* Each open stay has sent its totals within the last tick. */
static void run(Replay *replay)
{
    gint64 began_us = g_get_monotonic_time(), turns = options.seconds * SECOND_US / POST_US;
    gint64 first = options.ending ? turns - TICK_US / POST_US : 0;
    for (gint64 turn = first; turn < turns; turn++) {
        for (guint node = 0; node < (guint)options.nodes; node++) {
            gint64 simulated_us = (turn - first) * POST_US + POST_US * node / options.nodes;
            pace(replay, began_us + (gint64)((double)simulated_us / options.speed));
            tell_node(replay, node, turn, options.ending ? take_as_end : take);
            if (!replay->as_lines || replay->lines >= LINES_PER_WRITE)
                post(replay, node);
            if (node + 1 == (guint)options.nodes || replay->scheduler_body->len >= FULL_BATCH_BYTES)
                post(replay, options.nodes);
        }
    }
    post(replay, 0);
}

/* Jobs begin in no order of their nodes, and so their rows lie far apart. */
static void begin(Replay *replay)
{
    const guint64 prime = 2147483647;
    guint count = options.nodes * JOBS_PER_NODE;
    for (guint i = 0; i < count; i++) {
        guint slot = i * prime % count, node = slot / JOBS_PER_NODE;
        char name[16];
        g_snprintf(name, sizeof name, NODE_NAME, node);
        Telling telling = job_at(replay, node, name, slot % JOBS_PER_NODE, phase_of(node));
        story_summarise(replay->story, &telling, phase_of(node), take, replay);
        post(replay, node);
        if (i + 1 == count || replay->scheduler_body->len >= FULL_BATCH_BYTES)
            post(replay, options.nodes);
    }
}

static void print_outcome(Replay *replay)
{
    gint64 refusals = fleet_finish(replay->fleet);
    replay->census.stays = g_hash_table_size(replay->stays);
    printf("{\"stored\": {");
    census_print(&replay->census);
    printf("}, \"requests\": %" G_GINT64_FORMAT ", \"bytes\": %" G_GINT64_FORMAT
           ", \"refusals\": %" G_GINT64_FORMAT ", \"ends\": %" G_GINT64_FORMAT
           ", \"late_seconds\": %.1f, \"records\": {",
           replay->requests, replay->bytes, refusals, replay->ends, (double)replay->late_us / SECOND_US);
    for (RecordKind kind = 0; kind < RECORD_KIND_COUNT; kind++)
        printf("%s\"%s\": %" G_GINT64_FORMAT, kind ? ", " : "", record_schema(kind)->name,
               replay->records[kind]);
    printf("}}\n");
}

static GPtrArray *list_nodes(void)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (int first = 0; first < options.nodes; first += options.width) {
        GString *list = g_string_new(NULL);
        for (int node = first; node < MIN(first + options.width, options.nodes); node++)
            g_string_append_printf(list, NODE_NAME "%c", (guint)node, '\0');
        g_ptr_array_add(lists, g_string_free_to_bytes(list));
    }
    return lists;
}

static gboolean replay_all(GError **error)
{
    if (!options.capture || options.nodes < 1 || options.width < 1 || options.speed <= 0 ||
        options.life % 10 != 0)
        return fail(error, ERROR_USAGE, "give --capture, and sound numbers (see --help)");
    g_autoptr(Story) story = story_read(options.capture, options.life * SECOND_US, error);
    if (!story)
        return FALSE;
    g_autoptr(GString) body = g_string_new(NULL);
    g_autoptr(GString) scheduler_body = g_string_new(NULL);
    g_autoptr(GPtrArray) node_lists = list_nodes();
    g_autoptr(GHashTable) stays = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Replay replay = {story,
                     fleet_new(options.port, options.nodes + 1),
                     !g_str_equal(options.form, "records"),
                     g_str_equal(options.form, "lines"),
                     body,
                     scheduler_body,
                     node_lists,
                     .stays = stays};
    (options.beginning ? begin : run)(&replay);
    print_outcome(&replay);
    fleet_free(replay.fleet);
    return TRUE;
}

static gboolean count_store(GError **error)
{
    Census census = {0};
    if (!census_of_store(options.count, &census, error))
        return FALSE;
    printf("{");
    census_print(&census);
    printf("}\n");
    return TRUE;
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_add_main_entries(context, entries, NULL);
    gboolean done = g_option_context_parse(context, &argc, &argv, &error) &&
                    (options.count ? count_store(&error) : replay_all(&error));
    return done ? 0 : error_report(error);
}
