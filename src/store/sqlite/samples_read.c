/* Hands out samples series by series. One stay's are held at a time, and those stay packed. */
#include "store/sqlite/private.h"
#include "store/sqlite/samples.h"

typedef struct {
    Database *database;
    const SeriesFilter *filter;
    SeriesVisitor *visit;
    void *context;
} Question;

/* The pieces of one stay that a question needs. */
typedef struct {
    const Question *question;
    gint64 stay;
    PieceSet set;
    gint64 since_us;   /* rises as more of the job's own samples are known */
    GArray *job_times; /* of those; only for `recent_us` */
    GArray *rows;      /* room for unpacking */
} Gathering;

static void note_job_times(Gathering *work, const Piece *piece)
{
    if (!piece_unpack(piece, g_array_set_size(work->rows, 0)))
        samples_damaged(work->question->database);
    for (guint i = 0; i < work->rows->len; i++)
        g_array_append_val(work->job_times, g_array_index(work->rows, SampleRow, i).time_us);
}

static void raise_since(Gathering *work)
{
    const gint64 *times = (gint64 *)work->job_times->data;
    gint64 newest_us = UNKNOWN;
    for (guint i = 0; i < work->job_times->len; i++)
        newest_us = MAX(newest_us, times[i]);
    for (guint i = 0; i < work->job_times->len; i++) {
        if ((guint64)newest_us - (guint64)times[i] >= (guint64)work->question->filter->recent_us)
            work->since_us = MAX(work->since_us, times[i]);
    }
}

/* Drops the unwanted among the pieces from `first` on. */
static void sift(Gathering *work, guint first)
{
    SeriesFilter filter = *work->question->filter;
    filter.node = NULL;
    gboolean recent = filter.recent_us != UNKNOWN;
    Piece *pieces = (Piece *)work->set.pieces->data;
    guint kept = first;
    for (guint i = first; i < work->set.pieces->len; i++) {
        if (recent && series_kind(&pieces[i].series) == SERIES_JOB)
            note_job_times(work, &pieces[i]);
        if (series_filter_matches(&filter, &pieces[i].series))
            pieces[kept++] = pieces[i];
    }
    g_array_set_size(work->set.pieces, kept);
    if (kept == first && work->set.packs->len > 0 && !work->question->database->error)
        g_ptr_array_remove_index(work->set.packs, work->set.packs->len - 1);
    if (recent)
        raise_since(work);
}

static void gather_blocks(Gathering *work, gint64 newest)
{
    for (gint64 block = newest; block != UNKNOWN;) {
        guint first = work->set.pieces->len, packs = work->set.packs->len;
        block = piece_set_add_block(&work->set, work->question->database, block, work->since_us);
        if (work->set.packs->len > packs)
            sift(work, first);
    }
}

/* The latest first, so that a question about the end stops early. */
static void gather_chunks(Gathering *work, gboolean of_tasks)
{
    Database *database = work->question->database;
    const SeriesFilter *filter = work->question->filter;
    gboolean to_end = filter->until_us == UNKNOWN || (filter->recent_us != UNKNOWN && !of_tasks);
    sqlite3_stmt *query =
        database_query(database,
                       "SELECT last_us, data FROM chunks WHERE stay = ? AND of_tasks = ? AND hour BETWEEN ? "
                       "AND ? ORDER BY hour DESC",
                       VALUES(NUMBER(work->stay), NUMBER(of_tasks), NUMBER(chunk_hour(work->since_us)),
                              NUMBER(chunk_hour(to_end ? G_MAXINT64 : filter->until_us))));
    while (database_next(database, query) && column_number(query, 0) >= work->since_us) {
        guint first = work->set.pieces->len;
        piece_set_add_chunk(&work->set, database, query, 1);
        sift(work, first);
    }
}

static void set_rows(Gathering *work, Series *series, const Piece *pieces, guint count)
{
    if (!pieces_join(pieces, count, work->rows))
        samples_damaged(work->question->database);
    gint64 until_us = work->question->filter->until_us;
    const SampleRow *first = (SampleRow *)work->rows->data, *end = first + work->rows->len;
    while (first < end && first->time_us < work->since_us)
        first++;
    while (first < end && until_us != UNKNOWN && end[-1].time_us > until_us)
        end--;
    series->rows = first;
    series->count = end - first;
}

static void visit_gathered(Gathering *work, const Job *job, const char *node, gint64 first_seen_us)
{
    const Question *question = work->question;
    pieces_sort(work->set.pieces);
    for (guint first = 0, count; first < work->set.pieces->len; first += count) {
        const Piece *run = &g_array_index(work->set.pieces, Piece, first);
        count = pieces_of_series(work->set.pieces, first);
        Series series = {
            node, first_seen_us, run->series.step, run->series.task, run->series.source, run->series.subject};
        if (!question->filter->without_rows)
            set_rows(work, &series, run, count);
        if (!database_goes_on(question->database))
            return;
        if (question->filter->without_rows || series.count > 0)
            question->visit(question->context, job, &series, &question->database->error);
    }
}

static void visit_job(const Question *question, gint64 id, const Job *job)
{
    const SeriesFilter *filter = question->filter;
    g_autoptr(GArray) job_times = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(SampleRow));
    sqlite3_stmt *query = database_query(
        question->database,
        "SELECT id, node, first_seen_us, newest FROM stays s LEFT JOIN block_chains c ON c.stay = s.id"
        " WHERE bound_to = ? AND node = coalesce(?, node) ORDER BY node, first_seen_us",
        VALUES(NUMBER(id), TEXT(filter->node)));
    while (database_next(question->database, query)) {
        Gathering work = {question,
                          column_number(query, 0),
                          piece_set_new(),
                          MAX(filter->since_us, UNKNOWN + 1),
                          g_array_set_size(job_times, 0),
                          rows};
        gather_blocks(&work, column_number(query, 3));
        gather_chunks(&work, FALSE);
        if (!filter->kinds || filter->kinds & SERIES_TASK)
            gather_chunks(&work, TRUE);
        visit_gathered(&work, job, column_text(query, 1), column_number(query, 2));
        piece_set_clear(&work.set);
    }
}

void samples_load(Database *database, gint64 id, Job *job)
{
    visit_job(&(Question){database, &(SeriesFilter)SERIES_FILTER_INIT, series_to_records, job->samples}, id,
              job);
}

static SeriesFilter effective_filter(const SeriesFilter *given)
{
    SeriesFilter filter = *given;
    if (filter.without_rows)
        filter.since_us = filter.until_us = filter.recent_us = UNKNOWN;
    return filter;
}

gboolean sqlite_visit_series(Store *store, const Viewer *viewer, const JobSelector *selector,
                             const SeriesFilter *filter, SeriesVisitor *visit, void *context, GError **error)
{
    Database *database = store->database;
    SeriesFilter effective = effective_filter(filter);
    store_begin(store, STORE_READ);
    gint64 id = find_job(store, viewer, selector);
    g_autoptr(Job) job = load_summary(database, id);
    visit_job(&(Question){database, &effective, visit, context}, id, job);
    return database_end(database, error);
}

gboolean sqlite_visit_series_of_jobs(Store *store, const Viewer *viewer, const JobFilter *jobs,
                                     const SeriesFilter *filter, SeriesVisitor *visit, void *context,
                                     GError **error)
{
    Database *database = store->database;
    SeriesFilter effective = effective_filter(filter);
    store_begin(store, STORE_READ);
    g_autoptr(GArray) ids = find_jobs(database, viewer, jobs);
    for (guint i = 0; !database->error && i < ids->len; i++) {
        gint64 id = g_array_index(ids, gint64, i);
        g_autoptr(Job) job = load_summary(database, id);
        visit_job(&(Question){database, &effective, visit, context}, id, job);
        if (!database->error)
            visit(context, job, NULL, &database->error);
    }
    return database_end(database, error);
}
