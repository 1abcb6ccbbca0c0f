#pragma once

/* Compares two `char *` paths as qsort does, so that the files of one log come oldest first: LOG.2.gz, LOG.1,
 * LOG; or by the dates in their names. */
int log_order_compare(const void *first, const void *second);
