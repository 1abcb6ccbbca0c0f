/* The tables of months.h in format 1. For format.c alone. */
#pragma once

/* clang-format off */
#define MONTH_TABLES \
    "CREATE TABLE months (id INTEGER PRIMARY KEY, first_day INT NOT NULL, cluster TEXT NOT NULL, uid INT," \
    " user TEXT, account TEXT, sets BLOB NOT NULL);" \
    "CREATE INDEX months_by_uid ON months (uid, first_day);" \
    \
    "CREATE TABLE open_months (id INTEGER PRIMARY KEY, owner INT, first_day INT NOT NULL, end_day INT NOT NULL);" \
    "CREATE INDEX open_months_by_owner ON open_months (owner, first_day);"
/* clang-format on */
