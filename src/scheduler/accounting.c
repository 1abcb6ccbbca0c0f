#include "scheduler/accounting.h"

#include "scheduler/gridengine/accounting_line.h"
#include "scheduler/htcondor/history.h"
#include "scheduler/lsf/accounting.h"
#include "scheduler/pbs/accounting.h"
#include "scheduler/users.h"

const AccountingFormat *const accounting_formats[] = {
    &htcondor_accounting, &pbs_accounting, &gridengine_accounting, &lsf_accounting, NULL,
};

void accounting_entry_clear(AccountingEntry *entry)
{
    record_clear(&entry->state);
    *entry = ACCOUNTING_ENTRY_INIT;
}

void accounting_complete(const AccountingFormat *format, const char *cluster, JobStateRecord *state)
{
    if (!state->head.cluster)
        state->head.cluster = g_strdup(cluster);
    if (!state->scheduler)
        state->scheduler = g_strdup(format->name);
    if (state->source == UNKNOWN)
        state->source = STATE_FROM_ACCOUNTING;
    if (state->uid == UNKNOWN && state->user)
        state->uid = users_uid_of(state->user);
}
