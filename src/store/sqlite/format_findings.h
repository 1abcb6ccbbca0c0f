/* The tables of assessments.h in format 1. For format.c alone. */
#pragma once

/* In assessments, job is NULL once that has expired, and codes if it could not be assessed. time_us is the
 * job's left_us. */
/* clang-format off */
#define FINDINGS_TABLES \
    "CREATE TABLE assessments (id INTEGER PRIMARY KEY, job INT UNIQUE, time_us INT NOT NULL, codes INT," \
    " cluster TEXT, uid INT, user TEXT, account TEXT, \"partition\" TEXT, size INT, core_ms INT, node TEXT," \
    " program INT, failure INT, waste INT, wasted_core_ms INT, wasted_gpu_ms INT, wastes BLOB," \
    " fingerprint INT);" \
    "CREATE INDEX assessments_by_time ON assessments (time_us);" \
    "CREATE INDEX assessments_by_uid ON assessments (uid, time_us);" \
    "CREATE INDEX assessments_by_codes ON assessments (codes, job) WHERE codes <> 0;" \
    \
    "CREATE TABLE unassessed (job INTEGER PRIMARY KEY, changed_us INT NOT NULL);"
/* clang-format on */
