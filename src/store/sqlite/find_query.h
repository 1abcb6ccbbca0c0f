/* The queries that find.c and find_one.c share. */
#pragma once

#include "store/paging.h"
#include "store/sqlite/private.h"

#define LATEST_ID_FIRST "length(CAST(job AS BLOB)) DESC, job DESC, cluster, generation DESC, attempt DESC"

/* Every query here takes the same parameters, and uses those that it needs. The first is the viewer's uid. */
#define CLUSTER "?2"
#define JOB "?3"
#define USER "?4"
#define UID "?5"
#define ACCOUNT "?6"
#define PARTITION "?7"
#define NAME "?8"
#define NODE "?9"
#define STATES "?10"
#define SINCE "?11"
#define UNTIL "?12"
#define AT_TIME "?13"
#define AT_JOB "?14"
#define AT_CLUSTER "?15"
#define ROW "?16"
#define FINDINGS "?17"
#define ENDED_BEFORE "?18"
#define IN_CPUS "coalesce(cpus, 0) >= ?19 AND coalesce(cpus, 0) < ?20"
#define IN_NODES "coalesce(node_count, 0) >= ?21 AND coalesce(node_count, 0) < ?22"

/* The ways of naming a job. "`", "," and "\" follow "_", "+" and "[", so each pair spans a prefix. */
#define BY_ID "SELECT id FROM jobs WHERE job = " JOB " UNION ALL SELECT id FROM jobs WHERE alias = " JOB
#define BY_ALIAS_BETWEEN(from, to) "SELECT id FROM jobs WHERE alias > " from " AND alias < " to
#define ARRAY "substr(" JOB ", 1, instr(" JOB ", '_'))"
#define BY_WAITING_TASK                                                                                      \
    BY_ALIAS_BETWEEN(ARRAY " || '['", ARRAY " || '\\'") " AND alias_covers(alias, " JOB ")"
#define BY_TASKS BY_ALIAS_BETWEEN(JOB " || '_'", JOB " || '`'")
#define BY_COMPONENTS BY_ALIAS_BETWEEN(JOB " || '+'", JOB " || ','")
#define BY_PARTS BY_TASKS " UNION ALL " BY_COMPONENTS
#define BY_NAME BY_ID " UNION ALL " BY_WAITING_TASK

#define AMONG(subquery) "NOT INDEXED WHERE id IN (" subquery ")"

typedef struct {
    Database *database;
    const Viewer *viewer;
    const JobFilter *filter;
    JobCursor from;
    gint64 row;
} Search;

/* Every query for jobs starts here, and so has the rule of who sees what. */
void search_append_select(GString *sql, const Viewer *viewer, const char *columns, const char *source);

sqlite3_stmt *search_start(const Search *search, const char *sql);

/* The jobs that pass the filter and the condition, the latest first. The first column is the row. */
sqlite3_stmt *search_start_list(const Search *search, const char *condition);
