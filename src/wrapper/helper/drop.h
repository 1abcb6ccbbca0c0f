/* The directory where the wrapper leaves its records for `jobtrail import links`. */
#pragma once

#include "record/record.h"

/* An absolute path, which may not exist; NULL if records are turned off. */
char *drop_find_directory(const char *working_directory);

/* Redacts the record, and leaves it in a private file of its own, whole or not at all. */
void drop_record(const char *directory, LinkRecord *link);
