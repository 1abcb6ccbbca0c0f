/* What someone saved of `sacct --parsable2`: any columns, which a header names. Nothing in it is escaped. */
#pragma once

#include "scheduler/slurm/accounting.h"

typedef struct SlurmSheet SlurmSheet;

/* NULL without an error if the line is no header. ERROR_INVALID if it lacks a column that is needed. */
SlurmSheet *slurm_sheet_new(const char *header, GError **error);
void slurm_sheet_free(SlurmSheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlurmSheet, slurm_sheet_free)

/* Whether a column holds text of a user's choosing, in which whole rows could be forged. */
gboolean slurm_sheet_is_forgeable(const SlurmSheet *sheet);

/* Whether a row that was cut short within its last field could name another user. */
gboolean slurm_sheet_ends_with_owner(const SlurmSheet *sheet);

/* Whether the text stops within such a column, as it does where that holds a line end. */
gboolean slurm_sheet_may_continue(const SlurmSheet *sheet, const char *text);

typedef struct {
    char **fields; /* by SacctColumn, as slurm_accounting_run would have given them */
    char *cluster; /* NULL if no column names it */
} SlurmRow;

/* Times without a zone are local. Fails with ERROR_INVALID. */
gboolean slurm_sheet_read(const SlurmSheet *sheet, const char *text, SlurmRow *row, GError **error);
void slurm_row_clear(SlurmRow *row);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlurmRow, slurm_row_clear)
