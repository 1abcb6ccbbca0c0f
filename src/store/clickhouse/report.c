/* Reports. ClickHouse adds up the jobs that have ended by their programs, and the labeller names those here.
 */
#include "base/list.h"
#include "store/binding.h"
#include "store/clickhouse/private.h"
#include "store/findings_tally.h"

typedef struct {
    const Viewer *viewer;
    const ReportQuestion *question;
    Tally *tally;
} Reporting;

/* Reads an array of sums. One that has overflowed is as large as can be. */
static GArray *read_sums(Answer *answer, GArray *sums)
{
    g_array_set_size(sums, answer_count(answer));
    for (guint i = 0; i < sums->len; i++) {
        gint64 sum = answer_number(answer);
        g_array_index(sums, gint64, i) = sum < 0 && sum != UNKNOWN ? G_MAXINT64 : sum;
    }
    return sums;
}

typedef struct {
    Cohort cohort;
    gint64 last_us, jobs;
    ByteReader programs, lists;
} Group;

static gboolean next_group(Answer *answer, const SumsQuestion *asked, Group *group, GArray *cpu_ms,
                           GArray *core_ms)
{
    if (!answer_next(answer))
        return FALSE;
    *group = (Group){answer_cohort(answer, asked->by)};
    group->last_us = answer_number(answer);
    group->jobs = answer_number(answer);
    group->programs = answer_bytes(answer);
    if (asked->question->labeller->topic != TOPIC_PROGRAMS)
        group->lists = answer_bytes(answer);
    answer->reader.failed |= read_sums(answer, cpu_ms)->len != read_sums(answer, core_ms)->len;
    return !answer->reader.failed;
}

static void add_build_ids(GHashTable *ids, ByteReader lists)
{
    while (lists.left > 0 && !lists.failed) {
        guint64 size = byte_reader_varint(&lists);
        const guint8 *data = byte_reader_take(&lists, size);
        g_autoptr(GBytes) list = g_bytes_new_static(data, data ? size : 0);
        for (const char *build_id = NULL; (build_id = list_next(list, build_id));)
            g_hash_table_add(ids, g_strconcat(ID_OF_BUILD, build_id, NULL));
    }
}

static void load_compilers(House *house, Answer *answer, const SumsQuestion *asked, GArray *room)
{
    g_autoptr(GHashTable) set = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (Group group; next_group(answer, asked, &group, room, room);)
        add_build_ids(set, group.lists);
    answer_rewind(answer);
    GPtrArray ids;
    g_autofree void **keys = ids.pdata = g_hash_table_get_keys_as_array(set, &ids.len);
    workspace_empty(house->workspace);
    workspace_load(house->workspace, &ids, PART(DATA_LINKS));
}

static void count_finished(House *house, const Reporting *work)
{
    const Labeller *labeller = work->question->labeller;
    g_autofree char *columns = labeller->topic == TOPIC_PROGRAMS
                                   ? g_strdup("programs")
                                   : g_strconcat("programs, ", labels_column(labeller->topic), NULL);
    SumsQuestion asked = {SUMS_SOFTWARE, work->viewer, work->question,
                          work->question->by | BY_USER | (labeller->by_owner ? BY_ACCOUNT : 0), columns};
    g_autoptr(Labels) labels = labels_new(house, work->viewer, labeller, work->tally);
    g_autoptr(GArray) cpu_ms = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GArray) core_ms = g_array_new(FALSE, FALSE, sizeof(gint64));
    Answer answers[2];
    rollups_ask(house, &asked, answers);
    for (Answer *answer = answers; answer < answers + 2; answer_clear(answer++)) {
        if (labeller->topic == TOPIC_COMPILERS)
            load_compilers(house, answer, &asked, cpu_ms);
        for (Group group; next_group(answer, &asked, &group, cpu_ms, core_ms);) {
            tally_begin(work->tally, &group.cohort, group.last_us, group.jobs, 0);
            for (guint i = 0; i < cpu_ms->len; i++)
                tally_share(work->tally, labels_next(labels, &group.cohort, &group.programs, &group.lists),
                            (Share){g_array_index(cpu_ms, gint64, i), g_array_index(core_ms, gint64, i)});
        }
        if (labeller->topic == TOPIC_COMPILERS)
            workspace_settle(house->workspace);
    }
}

/* One that has ended since its row was read is left out, and so never counts twice. */
static void count_running(House *house, const GPtrArray *ids, void *context)
{
    const Reporting *work = context;
    Workspace *workspace = house->workspace;
    workspace_load_jobs(workspace, ids,
                        &(Needs){.parts = PART(PART_SOFTWARE),
                                 .compilers = work->question->labeller->topic == TOPIC_COMPILERS});
    database_run(workspace->database,
                 "DELETE FROM job_shares WHERE job IN (SELECT id FROM jobs WHERE left_us < ?)",
                 VALUES(NUMBER(G_MAXINT64)));
    if (!house->client.error)
        report_count_records(workspace->store, work->viewer, work->question, work->tally, FALSE);
    workspace_settle(workspace);
}

static void count_links(House *house, const GPtrArray *ids, void *context)
{
    const Reporting *work = context;
    workspace_load_links(house->workspace, ids, TRUE);
    if (!house->client.error)
        report_count_records(house->workspace->store, work->viewer, work->question, work->tally, TRUE);
    workspace_settle(house->workspace);
}

Report *clickhouse_report(Store *store, const Viewer *viewer, const ReportQuestion *question, GError **error)
{
    House *house = house_begin(store);
    g_autoptr(Tally) tally = tally_new(question);
    Reporting work = {viewer, question, tally};
    count_finished(house, &work);

    g_autoptr(GString) running = g_string_new(NULL);
    g_string_printf(running, "left_month = %d AND status = 1 AND has_stay = 1", OPEN_MONTH);
    sql_require_visible(running, viewer);
    sql_require_cohort(running, &question->only);
    ids_visit_where(house, "@jobs FINAL", running->str, ids_at_once(PARTS_CORE), count_running, &work);

    if (question->labeller->topic == TOPIC_COMPILERS)
        links_visit(house, question->since_us, question->until_us, count_links, &work);
    return client_end(&house->client, error) ? tally_finish(tally) : NULL;
}

static const char *read_label(Answer *answer, Labels *labels, const Cohort *cohort)
{
    ByteReader program = answer_bytes(answer);
    const char *label =
        program.left > 0
            ? list_next(tally_first_label(labels_next(labels, cohort, &program, &(ByteReader){0})), NULL)
            : NULL;
    return label && *label ? label : NULL;
}

static void count_assessed(Answer *answer, const SumsQuestion *asked, const FindingsQuestion *question,
                           Labels *labels, FindingsTally *tally)
{
    g_autoptr(GArray) sums = g_array_new(FALSE, FALSE, sizeof(gint64));
    g_autoptr(GString) wastes = g_string_new(NULL);
    while (answer_next(answer)) {
        AssessedJob job = {.cohort = answer_cohort(answer, asked->by)};
        job.time_us = time_bounded(answer_number(answer));
        job.others = answer_number(answer) - 1;
        job.codes = answer_number(answer);
        job.failure = answer_number(answer);
        job.waste = answer_number(answer);
        job.node = question->by_node ? answer_nullable(answer) : NULL;
        job.label = labels ? read_label(answer, labels, &job.cohort) : NULL;
        if ((answer->reader.failed |= read_sums(answer, sums)->len < 3))
            continue;
        const gint64 *figures = (gint64 *)sums->data;
        job.core_ms = figures[0];
        job.wasted = (Waste){figures[1], figures[2]};
        g_string_truncate(wastes, 0);
        for (guint i = 3; i < sums->len; i++)
            varint_append(wastes, figures[i]);
        job.wasted_by = packed_reader(wastes);
        if (!findings_tally_add(tally, &job))
            client_fail(answer->client, ERROR_INVALID, TOO_MANY_FINDINGS_ROWS);
    }
}

static gint64 count_waiting(House *house, const Viewer *viewer, const ReportQuestion *question)
{
    g_autoptr(GString) sql = g_string_new(NULL);
    sql_require_visible(sql, viewer);
    sql_require_cohort(sql, &question->only);
    return client_ask_number(&house->client,
                             "SELECT count() FROM @jobs FINAL WHERE " IS_CHANGED
                             " AND is_assessed = 0 AND left_us >= " NUMERAL " AND left_us < " NUMERAL "%s",
                             MAX(question->since_us, -G_MAXINT64),
                             question->until_us == UNKNOWN ? G_MAXINT64 : question->until_us, sql->str);
}

FindingsReport *clickhouse_report_findings(Store *store, const Viewer *viewer,
                                           const FindingsQuestion *question, GError **error)
{
    House *house = house_begin(store);
    const Labeller *labeller = question->jobs.labeller;
    g_autoptr(FindingsTally) tally = findings_tally_new(question);
    g_autoptr(Tally) names = labeller ? tally_new(&question->jobs) : NULL;
    g_autoptr(Labels) labels = labeller ? labels_new(house, viewer, labeller, names) : NULL;
    g_autofree char *columns = g_strconcat("codes, failure, waste", question->by_node ? ", node" : "",
                                           labeller ? ", program" : "", NULL);
    SumsQuestion asked = {SUMS_FINDINGS, viewer, &question->jobs,
                          question->jobs.by | (labeller && labeller->by_owner ? BY_USER | BY_ACCOUNT : 0),
                          columns};
    Answer answers[2];
    rollups_ask(house, &asked, answers);
    for (Answer *answer = answers; answer < answers + 2; answer_clear(answer++))
        count_assessed(answer, &asked, question, labels, tally);
    gint64 waiting = count_waiting(house, viewer, &question->jobs);
    if (!client_end(&house->client, error))
        return NULL;
    FindingsReport *report = findings_tally_finish(tally);
    report->waiting = MAX(waiting, 0);
    return report;
}
