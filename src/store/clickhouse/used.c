#include "store/clickhouse/used.h"

enum {
    MOST_SETS = 20000
};

struct UsedTest {
    House *house;
    ReportQuestion questions[TOPIC_COMPILERS];
    Tally *tallies[TOPIC_COMPILERS];
    Labels *labels[TOPIC_COMPILERS];
    gboolean by_owner;
    gboolean has_lists[TOPIC_COMPILERS];
    GString *columns;
    GString *digest; /* SQL for a number that stands for their values */
};

static void name_columns(UsedTest *test)
{
    test->columns = g_string_new(NULL);
    test->digest = g_string_new(NULL);
    g_string_printf(test->columns, "toInt64(left_month = %d)%s", OPEN_MONTH,
                    test->by_owner ? ", user, account" : "");
    g_string_printf(test->digest, "sipHash64(%s",
                    test->by_owner ? "ifNull(user, '\\0'), ifNull(account, '\\0'), " : "");
    for (Topic topic = 0; topic < TOPIC_COMPILERS; topic++) {
        const char *column = topic == TOPIC_PROGRAMS ? "programs" : labels_column(topic);
        if (!test->has_lists[topic])
            continue;
        g_string_append_printf(test->columns, ", %s", column);
        g_string_append_printf(test->digest, "%s%s", topic == TOPIC_PROGRAMS ? "" : ", ", column);
    }
    g_string_append_c(test->digest, ')');
}

UsedTest *used_test_new(House *house, const Viewer *viewer, const JobFilter *filter)
{
    UsedTest *test = g_new0(UsedTest, 1);
    test->house = house;
    for (Topic place = 0; place < TOPIC_COMPILERS; place++) {
        const Labeller *labeller = test->questions[place].labeller = filter->used[place];
        if (!labeller || labeller->topic == TOPIC_COMPILERS)
            continue;
        test->tallies[place] = tally_new(&test->questions[place]);
        test->labels[place] = labels_new(house, viewer, labeller, test->tallies[place]);
        test->has_lists[TOPIC_PROGRAMS] = test->has_lists[labeller->topic] = TRUE;
        test->by_owner |= labeller->by_owner;
    }
    name_columns(test);
    if (!test->has_lists[TOPIC_PROGRAMS])
        g_clear_pointer(&test, used_test_free);
    return test;
}

void used_test_free(UsedTest *test)
{
    for (Topic place = 0; place < TOPIC_COMPILERS; place++) {
        g_clear_pointer(&test->labels[place], labels_free);
        g_clear_pointer(&test->tallies[place], tally_free);
    }
    g_string_free(test->columns, TRUE);
    g_string_free(test->digest, TRUE);
    g_free(test);
}

const char *used_test_columns(const UsedTest *test)
{
    return test->columns->str;
}

static gboolean has_label(Labels *labels, const Cohort *cohort, ByteReader programs, ByteReader lists)
{
    while (programs.left > 0 && !programs.failed) {
        if (labels_next(labels, cohort, &programs, &lists)->len > 0)
            return TRUE;
    }
    return FALSE;
}

gboolean used_test_read(UsedTest *test, Answer *answer)
{
    gboolean runs = answer_number(answer) != 0, passes = TRUE;
    Cohort cohort = COHORT_ANY;
    cohort.user = test->by_owner ? answer_nullable(answer) : NULL;
    cohort.account = test->by_owner ? answer_nullable(answer) : NULL;
    ByteReader lists[TOPIC_COMPILERS];
    for (Topic topic = 0; topic < TOPIC_COMPILERS; topic++)
        lists[topic] = test->has_lists[topic] ? answer_bytes(answer) : (ByteReader){0};
    for (Topic place = 0; !runs && passes && place < TOPIC_COMPILERS; place++)
        passes = !test->labels[place] || has_label(test->labels[place], &cohort, lists[TOPIC_PROGRAMS],
                                                   lists[test->questions[place].labeller->topic]);
    return passes;
}

/* It names the sets that fail, so that a job passes that has ended meanwhile with a new one. */
char *used_test_narrow(UsedTest *test, const char *rows)
{
    g_auto(Answer) answer =
        client_ask(&test->house->client, "SELECT DISTINCT %s, %s FROM @jobs WHERE %s LIMIT %d",
                   test->digest->str, test->columns->str, rows, MOST_SETS);
    GString *sql = g_string_new(NULL);
    g_string_printf(sql, "(left_month = %d OR %s NOT IN (0", OPEN_MONTH, test->digest->str);
    while (answer_next(&answer)) {
        guint64 digest = answer_number(&answer);
        if (!used_test_read(test, &answer))
            g_string_append_printf(sql, ", %" G_GUINT64_FORMAT, digest);
    }
    house_forgive_size(test->house);
    return g_string_free(g_string_append(sql, "))"), FALSE);
}
