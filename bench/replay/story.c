#include "story.h"

#include "base/clock.h"
#include "base/error.h"
#include "figures.h"
#include "record/wire.h"
#include "recorder/process.h"

#define LOOP_US MINUTE_US
#define WARM_UP_US (35 * SECOND_US) /* in which the agent reports more often */
#define JITTER_US (4 * MILLISECOND_US)
#define FIRST_UID 10000
#define USERS 5000

/* One captured record. */
typedef struct {
    const Record *captured;
    Record *told; /* a copy, which each telling overwrites */
    GArray *figures;
    gboolean in_summary;
} Line;

typedef struct {
    gint64 offset_us;
    gint64 delay_us; /* by which the loop puts it later than it was captured */
    const Line *line;
} Event;

struct Story {
    RecordBatch *records;
    gint64 start_us;
    gint64 loop_end_us; /* from that */
    Line *lines;
    GArray *events; /* in order of time */
};

guint64 scramble(guint64 a, guint64 b)
{
    guint64 mixed = (a ^ a >> 31) * 0x9e3779b97f4a7c15 + b;
    mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
    return mixed ^ mixed >> 32;
}

static int by_time(const void *first, const void *second)
{
    const Record *a = *(void *const *)first, *b = *(void *const *)second;
    return (a->time_us > b->time_us) - (a->time_us < b->time_us);
}

static int by_offset(const void *first, const void *second)
{
    const Event *a = first, *b = second;
    return (a->offset_us > b->offset_us) - (a->offset_us < b->offset_us);
}

/* A process that runs is sent ever less often, so most rounds leave it out. */
static gint64 rounds_to_next(const Record *record, gint64 round)
{
    const ProcessRecord *process = (const ProcessRecord *)record;
    if (record->kind != RECORD_PROCESS || process->outcome != PROCESS_RUNNING)
        return 1;
    return MAX(process_refresh_pause_us(record->time_us - process->started_us + round * LOOP_US) / LOOP_US,
               1);
}

static void add_events(Story *story, const Line *line, gint64 repeats)
{
    gint64 offset_us = line->captured->time_us - story->start_us;
    gint64 first = offset_us < story->loop_end_us ? 0 : repeats,
           last = offset_us < story->loop_end_us - LOOP_US ? 0 : repeats;
    for (gint64 round = first; round <= last; round += rounds_to_next(line->captured, round))
        g_array_append_vals(story->events, &(Event){offset_us + round * LOOP_US, round * LOOP_US, line}, 1);
}

static RecordBatch *read_job(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize size;
    g_autoptr(RecordBatch) records = record_batch_new();
    if (!g_file_get_contents(path, &text, &size, error) || !wire_decode_lines(text, size, records, error))
        return NULL;
    for (guint i = records->len; i-- > 0;) {
        if (!((Record *)records->pdata[i])->job)
            g_ptr_array_remove_index(records, i);
    }
    g_ptr_array_sort(records, by_time);
    return g_steal_pointer(&records);
}

static gint64 time_of(const RecordBatch *records, guint index)
{
    return ((const Record *)records->pdata[index])->time_us;
}

static gboolean is_in_summary(const RecordBatch *records, guint index)
{
    const Record *record = records->pdata[index];
    for (guint i = 0; i < index; i++) {
        if (have_one_key(record, records->pdata[i]))
            return FALSE;
    }
    return record->kind != RECORD_SAMPLE;
}

Story *story_read(const char *path, gint64 life_us, GError **error)
{
    g_autoptr(RecordBatch) records = read_job(path, error);
    if (!records)
        return NULL;
    gint64 length_us = records->len > 0 ? time_of(records, records->len - 1) - time_of(records, 0) : 0;
    if (length_us < WARM_UP_US + LOOP_US || length_us >= life_us) {
        fail(error, ERROR_INVALID, "%s must hold a job of over 95 s, and shorter than the life asked for",
             path);
        return NULL;
    }
    Story *story = g_new(Story, 1);
    *story =
        (Story){g_ptr_array_ref(records), time_of(records, 0), length_us - (length_us - WARM_UP_US) % LOOP_US,
                g_new(Line, records->len), g_array_new(FALSE, FALSE, sizeof(Event))};
    for (guint i = 0; i < records->len; i++) {
        story->lines[i] =
            (Line){records->pdata[i], record_copy(records->pdata[i]),
                   figures_find(records, i, story->start_us + story->loop_end_us), is_in_summary(records, i)};
        add_events(story, &story->lines[i], (life_us - 1 - length_us) / LOOP_US);
    }
    g_array_sort(story->events, by_offset);
    return story;
}

void story_free(Story *story)
{
    for (guint i = 0; i < story->records->len; i++) {
        record_unref(story->lines[i].told);
        g_array_unref(story->lines[i].figures);
    }
    g_free(story->lines);
    g_array_unref(story->events);
    g_ptr_array_unref(story->records);
    g_free(story);
}

static void set_text(char **field, const char *text)
{
    if (*field && !g_str_equal(*field, text)) {
        g_free(*field);
        *field = g_strdup(text);
    }
}

/* So that no script or environment is a repeat, which a store would keep only once. */
static void set_unique(GBytes **field, GBytes *captured, const char *job)
{
    if (!captured)
        return;
    GString *text = g_string_new_len(g_bytes_get_data(captured, NULL), (gssize)g_bytes_get_size(captured));
    g_string_append_printf(text, "CASE=%s%c", job, g_str_has_prefix(text->str, "#!") ? '\n' : '\0');
    g_bytes_unref(*field);
    *field = g_string_free_to_bytes(text);
}

static void set_owner(JobStateRecord *state, const Telling *telling, gint64 uid)
{
    g_autofree char *user = g_strdup_printf("user%d", (int)uid);
    set_text(&state->user, user);
    set_text(&state->submission_job, state->head.job);
    state->uid = uid;
    if (state->nodes && g_bytes_get_size(state->nodes) > 0) {
        g_bytes_unref(state->nodes);
        state->nodes = g_bytes_ref(telling->nodes);
    }
}

static void set_names(const Line *line, const Telling *telling, const char *job)
{
    Record *record = line->told;
    gint64 uid = FIRST_UID + (gint64)(scramble(telling->job, 0) % USERS);
    set_text(&record->job, job);
    set_text(&record->node, telling->node);
    if (record->kind == RECORD_JOB_STATE) {
        set_owner((JobStateRecord *)record, telling, uid);
    } else if (record->kind == RECORD_NODE_TOTALS) {
        ((NodeTotalsRecord *)record)->uid = uid;
    } else if (record->kind == RECORD_SUBMISSION) {
        const SubmissionRecord *captured = (const SubmissionRecord *)line->captured;
        set_unique(&((SubmissionRecord *)record)->script, captured->script, job);
        set_unique(&((SubmissionRecord *)record)->environment, captured->environment, job);
    } else if (record->kind == RECORD_ENVIRONMENT) {
        set_unique(&((EnvironmentRecord *)record)->environment,
                   ((const EnvironmentRecord *)line->captured)->environment, job);
    }
}

static guint first_event_from(const Story *story, gint64 offset_us)
{
    guint low = 0;
    for (guint high = story->events->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(story->events, Event, middle).offset_us < offset_us)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const Record *tell(const Story *story, const Telling *telling, const Event *event)
{
    char job[24];
    g_snprintf(job, sizeof job, "%" G_GUINT64_FORMAT, telling->job);
    Variation variation = {
        .seed = telling->job,
        .shift_us = telling->start_us - story->start_us,
        .loop_start_us = story->start_us + story->loop_end_us - LOOP_US,
        .delay_us = event->delay_us,
        .jitter_us = (gint64)(scramble(telling->job, event->offset_us) % JITTER_US),
    };
    set_names(event->line, telling, job);
    figures_vary(event->line->figures, &variation, event->line->captured, event->line->told);
    return event->line->told;
}

static gboolean is_told(const Telling *telling, const Event *event)
{
    return event->line->captured->node || telling->nodes;
}

void story_tell(Story *story, const Telling *telling, gint64 from_us, gint64 to_us, RecordTaker *take,
                void *context)
{
    guint end = first_event_from(story, to_us - telling->start_us);
    for (guint i = first_event_from(story, from_us - telling->start_us); i < end; i++) {
        const Event *event = &g_array_index(story->events, Event, i);
        if (is_told(telling, event))
            take(context, tell(story, telling, event));
    }
}

void story_summarise(Story *story, const Telling *telling, gint64 to_us, RecordTaker *take, void *context)
{
    guint end = first_event_from(story, to_us - telling->start_us);
    for (guint i = 0; i < end; i++) {
        const Event *event = &g_array_index(story->events, Event, i);
        if (event->line->in_summary && is_told(telling, event))
            take(context, tell(story, telling, event));
    }
}
