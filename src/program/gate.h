/* The way into a journal that can be closed and opened again while threads go on making records. */
#pragma once

#include "filter/filter.h"
#include "journal/journal.h"

typedef struct Gate Gate;

/* It lets nothing through until it is opened. */
Gate *gate_new(void);

/* Logs how many records it still holds, which are lost. */
void gate_free(Gate *gate);

/* Leads records through the filter into the journal, first those that it has held. All three are in use until
 * the gate is opened with others, but the journal only until it is shut. A new filter inherits from the one
 * before. */
void gate_open(Gate *gate, Filter *filter, Redactor *redactor, Journal *journal);

/* Returns once nothing uses the journal. Appends then wait, and offers are filtered, redacted and held. Only
 * if far too much is held do offers wait too. */
void gate_shut(Gate *gate);

/* For a shut gate that will get no journal, so that its users can finish: appends fail, and nothing waits. */
void gate_break(Gate *gate);

RecordOutput gate_output(Gate *gate);
