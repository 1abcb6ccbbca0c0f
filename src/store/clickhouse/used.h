/* A filter's `used`, tested on rows of `jobs`. The labellers run here, so ClickHouse is told their verdicts.
 * The programs of a job that runs are not in its row, and compilers depend on links, so those always pass. */
#pragma once

#include "store/clickhouse/private.h"

typedef struct UsedTest UsedTest;

/* NULL if there is nothing to test. */
UsedTest *used_test_new(House *house, const Viewer *viewer, const JobFilter *filter);
void used_test_free(UsedTest *test);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(UsedTest, used_test_free)

/* The second reads these from a row. */
const char *used_test_columns(const UsedTest *test);
gboolean used_test_read(UsedTest *test, Answer *answer);

/* A condition that leaves out those of the rows that fail, by their sets of programs, up to a number of sets.
 */
char *used_test_narrow(UsedTest *test, const char *rows);
