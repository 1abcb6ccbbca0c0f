/* Lists of libraries, modules and the like repeat from job to job, so each is kept once. An id of UNKNOWN
 * stands for NULL. */
#pragma once

#include "store/sqlite/database.h"

/* The SQL for the content of the list with that id. */
#define LIST_CONTENT(id) "(SELECT unpack(data) FROM lists WHERE lists.id = " id ")"

/* Call it once for a connection. */
void lists_prepare(Database *database);

gint64 lists_put(Database *database, GBytes *list);
GBytes *lists_get(Database *database, gint64 id);
