#include "filter/filter.h"

#include "filter/sieve.h"
#include "filter/variables.h"
#include "record/stay_key.h"

const ConfigKey filter_keys[] = {
    {"filter.*", "action", CONFIG_CHOICE, NULL, "keep skip"},
    {"filter.*", "host", CONFIG_PATTERNS},
    {"filter.*", "user", CONFIG_TEXT},
    {"filter.*", "path", CONFIG_PATTERNS},
    {"filter.*", "arguments", CONFIG_PATTERNS},
    {"filter.*", "environment", CONFIG_PATTERNS},
    {"filter.*", "package", CONFIG_PATTERNS},
    {"filter.*", "language", CONFIG_PATTERNS},
    {"filter.*", "package_path", CONFIG_PATTERNS},
    {"filter.*", "variable", CONFIG_PATTERNS},
    {"filter.*", "file", CONFIG_PATTERNS},
    {"sampling.*", "shorter_than", CONFIG_DURATION, NULL, "1ms"},
    {"sampling.*", "probability", CONFIG_TEXT},
    {0},
};

typedef struct {
    Sieve *sieve;
    GList link; /* in `live` or `ended` */
    gsize size;
} Remembered;

struct Filter {
    Conditions *conditions;
    Sampling *sampling;
    RecordOutput next;

    GMutex lock;        /* over the rest */
    GHashTable *stays;  /* a record that names one, to Remembered */
    GQueue live, ended; /* the longest silent first */
    gsize size;
};

static guint stay_hash(const void *record)
{
    const Record *head = record;
    return (guint)tally_key(tally_key(head->first_seen_us, head->job), head->node);
}

static void remembered_free(void *data)
{
    sieve_free(((Remembered *)data)->sieve);
    g_free(data);
}

Filter *filter_new(const Config *config, GError **error)
{
    g_autoptr(Conditions) conditions = conditions_new(config, error);
    Sampling *sampling = conditions ? sampling_new(config, error) : NULL;
    if (!sampling)
        return NULL;
    Filter *filter = g_new0(Filter, 1);
    filter->conditions = g_steal_pointer(&conditions);
    filter->sampling = sampling;
    filter->stays = g_hash_table_new_full(stay_hash, stay_key_equal, NULL, remembered_free);
    g_mutex_init(&filter->lock);
    return filter;
}

void filter_free(Filter *filter)
{
    g_hash_table_unref(filter->stays);
    conditions_free(filter->conditions);
    sampling_free(filter->sampling);
    g_mutex_clear(&filter->lock);
    g_free(filter);
}

void filter_inherit(Filter *filter, Filter *earlier)
{
    if (filter_is_empty(filter))
        return;
    GHashTableIter stays;
    g_hash_table_iter_init(&stays, earlier->stays);
    for (Remembered *stay; g_hash_table_iter_next(&stays, NULL, (void **)&stay);) {
        sieve_change_rules(stay->sieve, filter->conditions, filter->sampling);
        g_hash_table_insert(filter->stays, stay->sieve->head, stay);
        g_hash_table_iter_steal(&stays);
    }
    filter->live = earlier->live;
    filter->ended = earlier->ended;
    filter->size = earlier->size;
    earlier->live = earlier->ended = (GQueue)G_QUEUE_INIT;
    earlier->size = 0;
}

static GQueue *queue_of(Filter *filter, const Remembered *stay)
{
    return stay->sieve->ended ? &filter->ended : &filter->live;
}

/* Each sieve counts from zero, so its gaps need a run of their own. Taking it from the records, and not from
 * the clock, makes an import that is repeated give the same gaps again. */
static gint64 run_for(const GPtrArray *records)
{
    gint64 run = 0;
    for (guint i = 0; i < records->len; i++) {
        const Record *record = records->pdata[i];
        run = MAX(run, record->time_us);
        if (record->kind == RECORD_GAP)
            run = MAX(run, known_sum(((const GapRecord *)record)->run, 1));
    }
    return run;
}

/* Takes it out of its queue. */
static Remembered *recall(Filter *filter, const GPtrArray *records)
{
    const Record *record = records->pdata[0];
    Remembered *stay = g_hash_table_lookup(filter->stays, record);
    if (stay) {
        g_queue_unlink(queue_of(filter, stay), &stay->link);
        return stay;
    }
    stay = g_new(Remembered, 1);
    *stay = (Remembered){sieve_new(filter->conditions, filter->sampling, record, run_for(records)), {stay}};
    g_hash_table_insert(filter->stays, stay->sieve->head, stay);
    return stay;
}

static void forget_beyond(Filter *filter, GQueue *queue, guint most)
{
    while (queue->length > most || (queue->length > 0 && filter->size > FILTER_MOST_BYTES)) {
        const Remembered *stay = g_queue_pop_head_link(queue)->data;
        filter->size -= stay->size;
        g_hash_table_remove(filter->stays, stay->sieve->head);
    }
}

static void apply_to_stay(Filter *filter, const GPtrArray *records, RecordBatch *kept, RecordBatch *added)
{
    g_mutex_lock(&filter->lock);
    Remembered *stay = recall(filter, records);
    sieve_apply(stay->sieve, records, kept, added);
    omissions_report(&stay->sieve->omissions, stay->sieve->head, added);
    g_queue_push_tail_link(queue_of(filter, stay), &stay->link);
    filter->size -= stay->size;
    filter->size += stay->size = sieve_size(stay->sieve);
    forget_beyond(filter, &filter->ended, MAX(FILTER_MOST_ENDED_STAYS, filter->live.length));
    forget_beyond(filter, &filter->live, FILTER_MOST_STAYS);
    g_mutex_unlock(&filter->lock);
}

/* The gap's run is the submission's time, so that a repeat gives the same gap. */
static void *pass_submission(const Filter *filter, const Record *submission, RecordBatch *added)
{
    Omissions omissions = {.run = submission->time_us};
    void *passed = variables_filter(filter->conditions, (Subject){.uid = UNKNOWN}, submission,
                                    offsetof(SubmissionRecord, environment), &omissions);
    omissions_report(&omissions, submission, added);
    omissions_clear(&omissions);
    return passed;
}

/* A link outside any job has nowhere to show a gap. */
static void apply_to_stayless(const Filter *filter, const GPtrArray *records, RecordBatch *kept,
                              RecordBatch *added)
{
    Sieve *sieve = sieve_new(filter->conditions, filter->sampling, records->pdata[0], UNKNOWN);
    sieve_apply(sieve, records, kept, added);
    sieve_free(sieve);
}

/* Returns an array of arrays, which borrow the records. */
static GPtrArray *split_by_stay(const RecordBatch *batch)
{
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_stay = g_hash_table_new(stay_hash, stay_key_equal);
    for (guint i = 0; i < batch->len; i++) {
        Record *record = batch->pdata[i];
        GPtrArray *group = record->first_seen_us != UNKNOWN ? g_hash_table_lookup(by_stay, record) : NULL;
        if (!group) {
            group = g_ptr_array_new();
            g_ptr_array_add(groups, group);
            g_hash_table_insert(by_stay, record, group);
        }
        g_ptr_array_add(group, record);
    }
    return groups;
}

void filter_apply(Filter *filter, const RecordBatch *batch, RecordBatch *kept, RecordBatch *added)
{
    g_autoptr(GPtrArray) groups = split_by_stay(batch);
    for (guint i = 0; i < groups->len; i++) {
        const GPtrArray *records = groups->pdata[i];
        const Record *first = records->pdata[0];
        if (first->first_seen_us != UNKNOWN)
            apply_to_stay(filter, records, kept, added);
        else if (first->kind == RECORD_SUBMISSION)
            g_ptr_array_add(kept, pass_submission(filter, first, added));
        else
            apply_to_stayless(filter, records, kept, added);
    }
}

void filter_judge(void *context, const RecordBatch *batch, RecordBatch *kept, RecordBatch *added)
{
    Filter *filter = context;
    filter_apply(filter, batch, kept, added);
    g_mutex_lock(&filter->lock);
    forget_beyond(filter, &filter->ended, 0);
    forget_beyond(filter, &filter->live, 0);
    g_mutex_unlock(&filter->lock);
}

gboolean filter_is_empty(const Filter *filter)
{
    return conditions_are_empty(filter->conditions) && sampling_is_empty(filter->sampling);
}

/* The filter makes each addition once, so they must not go with an append that can fail. */
static gboolean append(void *context, RecordBatch *batch, GError **error)
{
    Filter *filter = context;
    g_autoptr(RecordBatch) kept = record_batch_new();
    g_autoptr(RecordBatch) added = record_batch_new();
    filter_apply(filter, batch, kept, added);
    filter->next.offer(filter->next.context, added);
    return filter->next.append(filter->next.context, kept, error);
}

static void move_records(RecordBatch *from, RecordBatch *to)
{
    for (guint i = 0; i < from->len; i++)
        g_ptr_array_add(to, record_ref(from->pdata[i]));
    g_ptr_array_set_size(from, 0);
}

/* The additions go first, so that a job has its gaps by the time that it has its last totals. */
static void offer(void *context, RecordBatch *batch)
{
    Filter *filter = context;
    g_autoptr(RecordBatch) given = record_batch_new();
    g_autoptr(RecordBatch) kept = record_batch_new();
    move_records(batch, given);
    filter_apply(filter, given, kept, batch);
    move_records(kept, batch);
    filter->next.offer(filter->next.context, batch);
}

static void offer_again(void *context, RecordBatch *batch)
{
    const Filter *filter = context;
    filter->next.offer(filter->next.context, batch);
}

RecordOutput filter_output(Filter *filter, RecordOutput next)
{
    filter->next = next;
    if (filter_is_empty(filter))
        return next;
    return (RecordOutput){append, offer, filter, offer_again};
}

guint filter_stay_count(Filter *filter)
{
    g_mutex_lock(&filter->lock);
    guint count = g_hash_table_size(filter->stays);
    g_mutex_unlock(&filter->lock);
    return count;
}
