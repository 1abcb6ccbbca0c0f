/* All SQL for ClickHouse goes through here, over HTTP.
 *
 * The first failure is remembered and makes every later call do nothing and find nothing, until client_end
 * reports it. In SQL, @NAME stands for a whole table, and @@NAME for its part on the shard that runs the
 * query. */
#pragma once

#include "base/error.h"
#include "base/http.h"
#include "store/varint.h"

typedef struct {
    GPtrArray *servers; /* HttpClient */
    guint current;
    gboolean pinned; /* no other server may answer in its place */
    char *database;
    char *cluster;  /* NULL for one node */
    gint64 release; /* the first number of the server's version; this and the next two are 0 until known */
    gint64 shards;
    gint64 replicas; /* of the shard that has most */
    gint64 deadline_us;
    gint64 largest_result; /* in bytes */

    GError *error;
    gboolean unreachable; /* these two tell more of that error */
    gboolean too_large;
} Client;

gboolean client_init(Client *client, const Config *config, GError **error);
void client_clear(Client *client);

/* These never merge, change or drop the last part that a quorum wrote to a partition. */
static inline gboolean client_has_old_replicas(const Client *client)
{
    return client->replicas > 1 && client->release < 21;
}

/* Does nothing if it has failed already. */
void client_fail(Client *client, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void client_damaged(Client *client, const char *what);
gboolean client_end(Client *client, GError **error);

/* Rows, read value by value. Numbers must have 64 bits. What it gives lasts as long as the answer. */
typedef struct {
    Client *client;
    GString *body;
    ByteReader reader;
    GStringChunk *texts;
} Answer;

void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)

Answer client_ask(Client *client, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The first number of the answer, or UNKNOWN. */
gint64 client_ask_number(Client *client, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The first column, as an array that owns its texts. */
GPtrArray *client_ask_texts(Client *client, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A statement, which is sent only once. */
void client_run(Client *client, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One that may be sent several times, so that it can wait for its turn on replicas. */
void client_repeat(Client *client, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Pins the client to each node in turn, counting from 0. A replica that is down is passed over. */
gboolean client_next_node(Client *client, guint *node);

/* Rows in RowBinary, which may be sent several times. Does nothing if there are none. */
void client_insert(Client *client, const char *table, const GString *rows);

gboolean answer_next(Answer *answer);
void answer_rewind(Answer *answer);
gint64 answer_number(Answer *answer);
ByteReader answer_bytes(Answer *answer);
const char *answer_text(Answer *answer);
const char *answer_nullable(Answer *answer);

/* The length of an array, whose items follow. */
guint answer_count(Answer *answer);

void row_put_number(GString *rows, gint64 number);
void row_put_bytes(GString *rows, const void *data, gsize size);
void row_put_text(GString *rows, const char *text);

/* Appends `before` and a literal. Users' text reaches SQL in no other way. */
void sql_put_text(GString *sql, const char *before, const char *text);

/* "('a', 'b')". An empty array gives the empty text alone. */
char *sql_texts(const GPtrArray *texts);

/* "(1, 2)", for an array that is not empty. */
char *sql_numbers(const GArray *numbers);

/* " AND COLUMN = 'TEXT'" for a column that may be NULL; nothing for no text. */
void sql_require(GString *sql, const char *column, const char *text);

#define NUMERAL "%" G_GINT64_FORMAT
