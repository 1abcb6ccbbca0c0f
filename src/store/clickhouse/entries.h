/* The table `records`. A row is an entry: a record, a block of samples, or a note of the store's own. Of the
 * entries with one id, part, month, kind and key, ClickHouse keeps the greatest value, so an insert is safe
 * to repeat. */
#pragma once

#include "store/clickhouse/client.h"
#include "store/clickhouse/packing.h"
#include "store/retention.h"

/* What is read and dropped together. Each DataKind is a part: DATA_SAMPLES has the thinned samples, and
 * DATA_JOBS all that binding needs. The store holds these numbers. */
enum {
    PART_SOFTWARE = 16,
    PART_TOTALS, /* mounts, GPUs, and gaps that name a job */
    PART_REMOVALS,
    PART_UNPLACED,
    PART_SHARED_GAPS,
    PART_COUNT,
};
G_STATIC_ASSERT((int)DATA_KIND_COUNT <= (int)PART_SOFTWARE);

#define PART(part) (1U << (part))
#define PARTS_CORE (PART(DATA_JOBS) | PART(PART_REMOVALS))
#define PARTS_DERIVED (PARTS_CORE | PART(PART_SOFTWARE)) /* which the rows of `jobs` follow from */
#define PARTS_SAMPLES (PART(DATA_FULL_SAMPLES) | PART(DATA_SAMPLES))
#define PARTS_ALL (PART(PART_COUNT) - 1)

/* Beside each RecordKind, with what follows the rank in their values. The store holds these numbers. */
enum {
    KIND_UNPLACED = 100, /* its line of the wire form */
    KIND_STAY,           /* the parts that a batch brought for it; its time is that of the batch */
    KIND_SPOOLED,        /* likewise for a submission */
    KIND_STAY_LOSS,      /* the DataKinds that it has lost, and the bits below */
    KIND_SPOOLED_LOSS,
    KIND_SCRIPT, /* this and the next have one key if they are of one submission */
    KIND_SUBMITTED_ENVIRONMENT,
    KIND_FIRST_GAP, /* the earliest report of a gap that has no job */
    KIND_LINK_COPY, /* a link under another id than its own */
    KIND_ASSESSMENT,
    KIND_NUDGE,   /* 0; its time has the id's jobs assessed again */
    KIND_REMOVAL, /* the end of its span, and its RemovalMode */
};

enum {
    LOST_ENVIRONMENTS = 1 << 16, /* these three went to a job's limits */
    LOST_FILES = 1 << 17,
    LOST_FAILED_CALLS = 1 << 18,
    EMPTIED_SHIFT = 32, /* of the DataKinds that it no longer has any of, for another reason */
};

typedef enum {
    REMOVAL_EXPIRED, /* each of its entries has a tombstone */
    REMOVAL_HIDDEN,  /* it has expired, and its entries wait for their partitions to be dropped */
    REMOVAL_ERASED,
} RemovalMode;

typedef struct {
    const char *id;
    gint64 part, month, kind, key;
    const char *node;         /* of its stay; else "" */
    gint64 anchor_us;         /* as fact_anchor gives it */
    gint64 first_us, last_us; /* this and the next only for samples, but last_us for health too */
    gint64 job_us;            /* of the latest that is of the whole job, or 0 */

    /* Its value. The first three are its rank, and a tombstone has nothing else. */
    gint64 tells_an_end, time_us, revision;
    ByteReader body;
    ByteReader value; /* the whole, once it has been read */
} Entry;

/* Those that no job has. */
#define ID_OF_BUILD "build:"
#define ID_OF_WATERMARK "watermark:"
#define ID_OF_GAPS "gaps:"
#define IS_JOB_ID "id < 'A'"

/* Of a raw id. A NULL cluster gives what all its ids start with. */
char *id_of_job(const char *cluster, const char *job);
gboolean id_split(const char *id, char **cluster, char **job);
char *id_of_health(gint64 time_us, const char *node);

/* For any but a submission. */
gint64 part_of_kind(RecordKind kind);

/* Such as 202612, within 1970 and 2199. */
gint64 month_of(gint64 time_us);
enum {
    FIRST_MONTH = 197001,
    LAST_MONTH = 219912,
    OPEN_MONTH = 999999, /* in which a job that waits or runs will leave */
};

/* Entries for one insert. */
typedef struct {
    GString *rows[PART_COUNT];
    gint64 revision; /* of each that is added: above 0 to replace one of the same time */
    gboolean buries; /* each becomes a tombstone */
} Insertion;

void insertion_clear(Insertion *insertion);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Insertion, insertion_clear)

void insertion_add(Insertion *insertion, const Entry *entry);

/* A note in the core, whose key is its node, its anchor and `key`. */
void insertion_add_note(Insertion *insertion, Entry note, const GString *key, const GString *body);
void insertion_add_nudge(Insertion *insertion, const char *id, gint64 anchor_us);

/* Any but a sample. A link may come with the state of its job, if that was removed. */
void insertion_add_record(Insertion *insertion, const void *record, const JobStateRecord *removed_job);

/* `place` has the id, the part, the stay and the times. */
void insertion_add_samples(Insertion *insertion, Entry place, const GString *pieces);

/* Sends them, the core last, and empties it. */
void insertion_send(Insertion *insertion, Client *client);

/* Likewise, and returns the rows for entries_recall. */
Answer insertion_send_and_keep(Insertion *insertion, Client *client);

/* reading.c. "id IN ...", in a form that ClickHouse parses quickly. */
char *sql_among_ids(const GPtrArray *ids);

/* The condition for those parts of those ids. */
char *entries_of(const GPtrArray *ids, guint parts);

/* Each gives an array of Entry, with the tombstones, that points into the answer. */
GArray *entries_select(Client *client, const char *condition, Answer *answer);

/* What entries_select would give for those parts of a set of ids, if they had no rows but these. */
GArray *entries_recall(Answer *sent, GHashTable *ids, guint parts);

/* A table from each id to a number that changes with its entries: the sum of their digests. */
GHashTable *digests_new(void);
guint64 *digests_find(GHashTable *digests, const char *id);
guint64 entry_digest(const Entry *entry);
void entries_digest(Client *client, const char *condition, GHashTable *digests);
