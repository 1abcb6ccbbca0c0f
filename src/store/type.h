/* A kind of store, as a table of functions. Each has the contract of its namesake store_NAME. */
#pragma once

#include "store/clusters.h"
#include "store/findings.h"
#include "store/open_stays.h"
#include "store/paging.h"
#include "store/replay.h"
#include "store/series.h"
#include "store/storage.h"
#include "store/upkeep.h"

#define STORE_FUNCTIONS(each)                                                                                \
    each(close) each(set_deadline) each(apply) each(apply_past) each(list_jobs) each(visit_jobs)             \
        each(visit_page) each(search_page) each(load_job) each(find_links) each(visit_series)                \
            each(visit_series_of_jobs) each(list_mounts) each(visit_used_files) each(visit_mount_health)     \
                each(pick_open_stays) each(note_clusters) each(report) each(report_findings) each(assess)    \
                    each(replay) each(advance_clock) each(expire) each(prune) each(reclaim) each(erase)      \
                        each(back_up)

/* Every kind's Store starts with a pointer to one of these. */
#define STORE_MEMBER(name) __typeof__ (&store_##name)(name);
typedef struct {
    STORE_FUNCTIONS(STORE_MEMBER)
} StoreType;

#define SQLITE_DECLARE(name) __typeof__(store_##name) sqlite_##name;
STORE_FUNCTIONS(SQLITE_DECLARE)
Store *sqlite_open(const char *data_directory, StoreAccess access, GError **error);

#define CLICKHOUSE_DECLARE(name) __typeof__(store_##name) clickhouse_##name;
STORE_FUNCTIONS(CLICKHOUSE_DECLARE)
Store *clickhouse_open(const Config *config, StoreAccess access, GError **error);

/* Whether [store] makes sense, and its files can be read. It asks no server. */
gboolean clickhouse_check(const Config *config, GError **error);
