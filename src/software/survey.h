/* The software that one job uses on this node, for each of its executables. It reads no file itself. */
#pragma once

#include "record/storage.h"
#include "software/inquiry.h"
#include "software/link.h"
#include "software/runners.h"

/* The endings of the names whose opening says something, and then NULL. */
const char *const *survey_endings(void);

typedef struct Survey Survey;

/* All runs of one executable. It lives as long as its survey. */
typedef struct Surveyed Surveyed;

Survey *survey_new(Desk *desk);
void survey_free(Survey *survey);

Surveyed *survey_add(Survey *survey, const char *executable);

/* `directory` and `arguments` may be NULL. */
void survey_note_run(Surveyed *surveyed, const FileStamp *stamp, const char *directory, GBytes *arguments);

/* Of a run. Without an identity, that of the user's latest run stands in. */
void survey_note_environment(Surveyed *surveyed, Runner runner, const Identity *identity,
                             GBytes *environment);

void survey_note_file(Surveyed *surveyed, Runner runner, const char *path, const FileStamp *stamp,
                      gboolean mapped);

/* A run of this linker has succeeded. `run` needs no environment. The runner's pid may be an ancestor's. */
void survey_note_link(Surveyed *surveyed, Runner runner, const LinkRun *run, gint64 time_us);

/* Counts another inquiry's questions, for whose answers the job's last report is to wait too. */
void survey_expect(Survey *survey, int more);

/* That exec found no file. If it was the interpreter that it did not find, a second record tells of that: it
 * has the interpreter as its path, and the file as its executable. */
void survey_note_failed_exec(Survey *survey, Runner runner, const FailedCallRecord *exec);

/* Asks what is left without further delay. Returns whether answers are still to come. */
gboolean survey_hurry(Survey *survey);

/* Adds what has changed. The records have no heads but for a link's or a failed exec's time. */
void survey_take_records(Survey *survey, gint64 run, RecordBatch *batch);

typedef struct {
    gint64 unread; /* questions that have no answer */
    gint64 cut;    /* things that found no room */
} SurveyGaps;

/* At the end, the questions that are still open count as unread. */
SurveyGaps survey_gaps(Survey *survey, gboolean at_end);
