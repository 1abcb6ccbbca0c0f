/* Files of job ads, line by line. In a history file a line of stars follows each ad. `condor_history -long`
 * prints none, and a per-job history file holds one ad alone. */
#pragma once

#include "scheduler/accounting.h"
#include "scheduler/htcondor/job_ad.h"

typedef struct HistoryReader HistoryReader;

HistoryReader *history_reader_new(void);
void history_reader_free(HistoryReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HistoryReader, history_reader_free)

/* Changes the line, and returns FALSE if it is no part of such a file. `ad` gets the ad that the line shows
 * to be whole, with only what job_ad_wants, or NULL. */
gboolean history_reader_add(HistoryReader *reader, char *line, ClassAd **ad);

/* Whether it holds a part of an ad. */
gboolean history_reader_is_amid_ad(const HistoryReader *reader);

/* For `jobtrail import htcondor`. */
extern const AccountingFormat htcondor_accounting;
