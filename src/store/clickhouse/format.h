/* The tables, and the steps that lead to them. docs/clickhouse.md describes them. */
#pragma once

#include "store/clickhouse/client.h"
#include "store/store.h"

typedef enum {
    COLUMN_NUMBER,
    COLUMN_VERSION,
    COLUMN_BYTES,
    COLUMN_NULLABLE,
    COLUMN_NUMBERS,
    COLUMN_TEXTS,
    COLUMN_GREATEST,
} ColumnType;

/* The columns of `jobs`, in order, and whether a job that has expired keeps each. */
/* clang-format off */
#define JOB_COLUMNS(each) \
    each(id, BYTES, TRUE) each(queued_us, NUMBER, TRUE) each(slot, NUMBER, TRUE) \
    each(stage, NUMBER, TRUE) each(queued_month, NUMBER, TRUE) each(left_month, NUMBER, TRUE) \
    each(month, NUMBER, TRUE) each(day, NUMBER, TRUE) each(left_day, NUMBER, TRUE) each(status, NUMBER, FALSE) \
    each(version, VERSION, FALSE) each(digest, NUMBER, FALSE) each(changed_us, NUMBER, FALSE) \
    /* For lists. */ \
    each(cluster, BYTES, TRUE) each(job, BYTES, FALSE) each(uid, NUMBER, TRUE) \
    each(user, NULLABLE, TRUE) each(account, NULLABLE, TRUE) each(partition, NULLABLE, TRUE) \
    each(name, BYTES, FALSE) each(state, NUMBER, FALSE) each(nodes, TEXTS, FALSE) each(began_us, NUMBER, FALSE) \
    each(left_us, NUMBER, TRUE) each(is_latest, NUMBER, FALSE) each(is_login, NUMBER, FALSE) \
    each(has_stay, NUMBER, FALSE) each(has_open_stay, NUMBER, FALSE) each(lenders, TEXTS, FALSE) \
    /* For retention and erasing. */ \
    each(ages_us, NUMBER, FALSE) each(holds, NUMBER, FALSE) each(first_month, NUMBER, FALSE) \
    each(last_month, NUMBER, FALSE) each(uids, NUMBERS, FALSE) each(users, TEXTS, FALSE) \
    /* For reports on software. */ \
    each(size, NUMBER, TRUE) each(node_size, NUMBER, TRUE) each(time_us, NUMBER, TRUE) each(programs, BYTES, TRUE) \
    each(libraries, BYTES, TRUE) each(modules, BYTES, TRUE) each(packages, BYTES, TRUE) \
    each(build_ids, BYTES, TRUE) each(cpu_ms, NUMBERS, TRUE) each(core_ms, NUMBERS, TRUE) \
    /* For findings. */ \
    each(evidence, NUMBER, FALSE) each(is_assessed, NUMBER, TRUE) each(fingerprint, NUMBER, FALSE) \
    each(codes, NUMBER, TRUE) each(failure, NUMBER, TRUE) each(waste, NUMBER, TRUE) each(node, NULLABLE, TRUE) \
    each(program, BYTES, TRUE) each(figures, NUMBERS, TRUE)
/* clang-format on */

typedef enum {
    STAGE_OPEN,    /* it waits or runs, or has a stay that has not ended */
    STAGE_CHANGED, /* it is to be assessed */
    STAGE_SETTLED,
} Stage;

typedef enum {
    STATUS_GONE,
    STATUS_LIVE,
    STATUS_EXPIRED, /* it counts in reports alone */
} Status;

/* Learns what the servers are, and has a writer make or migrate the tables. Fails if they are of no use. */
void format_prepare(Client *client, StoreAccess access);

/* Fails if another release has changed the format. */
void format_check(Client *client);

/* Pins the client to one node of each shard in turn: `for (guint shard = 0; format_next_shard(client,
 * &shard);)`. */
gboolean format_next_shard(Client *client, guint *shard);

/* The table `upkeep`: a few named numbers, of which the last to be written holds. */
#define HEALTH_CUTOFF "mount_health_cutoff_us"
gint64 setting_get(Client *client, const char *name);
void setting_put(Client *client, const char *name, gint64 value);
