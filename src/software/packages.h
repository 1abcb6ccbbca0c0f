/* The language packages that an interpreter loads, from the files that it opens. */
#pragma once

#include "record/json.h"
#include "record/record.h"

/* The endings of the names that are evidence: at most 16, of at most 8 bytes each, and then NULL. */
extern const char *const package_endings[];

/* Follows one executable in one job. It reads no file, and its memory is bounded. */
typedef struct PackageWatch PackageWatch;

PackageWatch *package_watch_new(const char *executable);
void package_watch_free(PackageWatch *watch);

/* Takes a file that the executable has opened to read, or mapped as code. Returns a question for
 * packages_inspect if the file is evidence of a package that has not been asked about, else NULL. Answers are
 * cached by question and by the state of that file. */
json_t *package_watch_note(PackageWatch *watch, const char *path, gboolean mapped);

/* Runs as the job's user, in its mount namespace, under a deadline. Adds a PackageRecord with a language, a
 * name, a path and, where it is known, a version, for each package found. */
void packages_inspect(const json_t *question, RecordBatch *answer);

/* By its name alone. */
gboolean is_interpreter(const char *executable);

/* The script in an interpreter's arguments, as it was written there. NULL if the executable is no interpreter
 * or was given none. It reads no file. */
char *interpreter_script(const char *executable, GBytes *arguments);
