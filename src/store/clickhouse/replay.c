/* Feeds the SQLite store's replay with a few jobs at a time. */
#include "store/sqlite/replay.h"

#include "store/clickhouse/private.h"

/* Around each stay, as in replay_read_health. */
static const char health_of_stays[] =
    "SELECT node, max(first_seen_us, 0) - 3600000000, min(coalesce(ended_us, max(first_seen_us, "
    "strftime('%s', 'now') * 1000000)), 1 << 61) + 7200000000 FROM stays";

typedef struct {
    House *house;
    guint jobs_left; /* of those that were fetched */
} Feed;

/* The scratch store may have been made anew. Returns whether the replay goes on. */
static gboolean hand_over(Replay *replay)
{
    House *house = ((Feed *)replay->source->context)->house;
    replay->store = house->workspace->store;
    replay->database = house->workspace->database;
    database_run(replay->notes, "DELETE FROM sent WHERE id <> 0", NO_VALUES);
    client_end(&house->client, replay->error ? NULL : &replay->error);
    return !replay->error;
}

static void ask_choice(Store *scratch, const JobFilter *filter, G_GNUC_UNUSED JobCursor *cursor,
                       void *context, GError **error)
{
    Replay *replay = context;
    replay->store = scratch;
    replay->database = scratch->database;
    replay_choose(replay, filter);
    if (replay->error)
        g_propagate_error(error, g_steal_pointer(&replay->error));
}

static void choose(Replay *replay)
{
    const ReplayRequest *request = replay->request;
    jobs_walk(((Feed *)replay->source->context)->house,
              &(Walk){request->viewer, request->filter, .ask = ask_choice, .context = replay});
    hand_over(replay);
}

static void tell_jobless(House *house, Replay *replay)
{
    if (house->client.error)
        return;
    hand_over(replay);
    replay_jobless(replay);
    house->client.error = g_steal_pointer(&replay->error);
}

static void tell_links(House *house, const GPtrArray *ids, void *replay)
{
    workspace_load_links(house->workspace, ids, FALSE);
    tell_jobless(house, replay);
}

#define PARTS_JOBLESS (PART(PART_SHARED_GAPS) | PART(PART_UNPLACED) | PART(DATA_MOUNT_HEALTH))

static void tell_others(House *house, const GPtrArray *ids, void *replay)
{
    workspace_empty(house->workspace);
    workspace_load(house->workspace, ids, PARTS_JOBLESS);
    workspace_hide_old_health(house->workspace);
    tell_jobless(house, replay);
}

static void jobless(Replay *replay)
{
    House *house = ((Feed *)replay->source->context)->house;
    const JobFilter *filter = replay->request->filter;
    if (replay->error || !replay_takes_all_jobless(replay))
        return;
    g_autofree char *others =
        g_strdup_printf("(part IN (%d, %d) OR part = %d AND month >= " NUMERAL ")", PART_SHARED_GAPS,
                        PART_UNPLACED, DATA_MOUNT_HEALTH, month_of(filter->since_us));
    links_visit(house, filter->since_us, filter->until_us, tell_links, replay);
    ids_visit_where(house, "@records", others, ids_at_once(PARTS_CORE), tell_others, replay);
    hand_over(replay);
}

static void fetch(Replay *replay, sqlite3_stmt *following)
{
    Feed *feed = replay->source->context;
    if (feed->jobs_left > 0 && --feed->jobs_left > 0)
        return;
    Needs needs = {(JobParts)(JOB_PART_FINDINGS - 1)};
    g_autoptr(GPtrArray) ids = ids_new();
    while (ids->len < ids_at_once(PARTS_ALL) && database_next(replay->notes, following))
        g_ptr_array_add(ids, id_of_job(column_text(following, 1), column_text(following, 2)));
    for (;; g_ptr_array_set_size(ids, (int)MAX(ids->len / 4, 1))) {
        workspace_load_jobs(feed->house->workspace, ids, &needs);
        workspace_load_health_of(feed->house->workspace, health_of_stays);
        if (ids->len <= 1 || !house_forgive_size(feed->house))
            break;
    }
    feed->jobs_left = ids->len;
    hand_over(replay);
}

gboolean clickhouse_replay(Store *store, const ReplayRequest *request, GError **error)
{
    House *house = house_begin(store);
    workspace_empty(house->workspace);
    ReplaySource source = {choose, jobless, fetch, &(Feed){house}};
    return client_end(&house->client, error) && replay_run(house->workspace->store, request, &source, error);
}
