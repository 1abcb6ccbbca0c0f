/* What accounts said that they would run, set against what they ran. docs/reports.md describes the file. */
#pragma once

#include "record/json.h"

#define DECLARED_FIELDS "account,software,status,jobs,users,cpu_hours,core_hours,last_used"

typedef struct {
    char *account;
    char *software; /* with * and ? */
} Declaration;

/* A Declaration for each account and name, in the file's order. An error names the line and the cure. */
GPtrArray *declared_read(const char *path, GError **error);

/* `used` is the software report by account, and `account` is the one that it was limited to, or NULL. */
json_t *declared_compare(const GPtrArray *declared, const json_t *used, const char *account);
