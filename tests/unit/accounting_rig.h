/* Feeds lines to a scheduler's parser. */
#pragma once

#include "scheduler/accounting.h"

typedef struct {
    const AccountingFormat *format;
    void *parser;
    AccountingEntry entry; /* this and the next are the latest line's */
    GError *error;
} AccountingRig;

AccountingRig accounting_rig_open(const AccountingFormat *format);
void accounting_rig_clear(AccountingRig *rig);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(AccountingRig, accounting_rig_clear)

/* The line's state, or NULL if it has none or is refused. */
const JobStateRecord *accounting_rig_read(AccountingRig *rig, const char *line, gboolean ended);

/* Goes on with a new parser and what the old one saved. */
void accounting_rig_restart(AccountingRig *rig);

/* However the line is cut, it is refused, or each figure that it gives is that of the whole line. */
void assert_cuts_mislead_nobody(const AccountingFormat *format, const char *line);
