/* Lists of libraries, modules and the like repeat from job to job, so each is kept once. An id of UNKNOWN
 * stands for NULL. */
#pragma once

#include "store/sqlite/database.h"

/* The SQL for the content of the list with that id. */
#define LIST_CONTENT(id) "(SELECT unpack(data) FROM lists WHERE lists.id = " id ")"

/* Call it once for a connection. */
void lists_prepare(Database *database);

/* For a row of lists or programs that is to be used. `find` gives its id, negated if a collection has doomed
 * it, and `spare` lifts that. */
#define ID_OR_DOOMED "SELECT CASE WHEN doomed IS NULL THEN id ELSE -id END"
gint64 shared_row_take(Database *database, const char *find, Values key, const char *spare);

gint64 lists_put(Database *database, GBytes *list);
GBytes *lists_get(Database *database, gint64 id);
