/* Values in RowBinary, and in SQL. */
#include <string.h>

#include "store/clickhouse/client.h"

static void check_whole(Answer *answer)
{
    if (answer->reader.failed)
        client_fail(answer->client, ERROR_FAILED,
                    "an answer from ClickHouse ends in the middle of a row (try again, and see its log)");
}

void answer_clear(Answer *answer)
{
    check_whole(answer);
    if (answer->body)
        g_string_free(answer->body, TRUE);
    g_clear_pointer(&answer->texts, g_string_chunk_free);
}

void answer_rewind(Answer *answer)
{
    check_whole(answer);
    if (answer->body)
        answer->reader = (ByteReader){(const guint8 *)answer->body->str, answer->body->len};
}

gboolean answer_next(Answer *answer)
{
    check_whole(answer);
    return !answer->client->error && answer->reader.left > 0;
}

gint64 answer_number(Answer *answer)
{
    gint64 number = 0;
    const guint8 *bytes = byte_reader_take(&answer->reader, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    return GINT64_FROM_LE(number);
}

ByteReader answer_bytes(Answer *answer)
{
    guint64 size = byte_reader_varint(&answer->reader);
    const guint8 *data = byte_reader_take(&answer->reader, size);
    return data ? (ByteReader){data, size} : (ByteReader){(const guint8 *)""};
}

const char *answer_text(Answer *answer)
{
    ByteReader bytes = answer_bytes(answer);
    if (!answer->texts)
        answer->texts = g_string_chunk_new(4096);
    return g_string_chunk_insert_len(answer->texts, (const char *)bytes.next, (gssize)bytes.left);
}

const char *answer_nullable(Answer *answer)
{
    return byte_reader_varint(&answer->reader) ? NULL : answer_text(answer);
}

guint answer_count(Answer *answer)
{
    guint64 count = byte_reader_varint(&answer->reader);
    answer->reader.failed |= count > answer->reader.left;
    return answer->reader.failed ? 0 : count;
}

void row_put_number(GString *rows, gint64 number)
{
    gint64 little = GINT64_TO_LE(number);
    g_string_append_len(rows, (const char *)&little, sizeof little);
}

void row_put_bytes(GString *rows, const void *data, gsize size)
{
    varint_append(rows, size);
    if (size > 0)
        g_string_append_len(rows, data, (gssize)size);
}

void row_put_text(GString *rows, const char *text)
{
    row_put_bytes(rows, text, text ? strlen(text) : 0);
}

void sql_put_text(GString *sql, const char *before, const char *text)
{
    g_string_append_c(g_string_append(sql, before), '\'');
    for (; *text; text++) {
        if (g_ascii_isalnum(*text) || strchr(":/_-.", *text))
            g_string_append_c(sql, *text);
        else
            g_string_append_printf(sql, "\\x%02x", (guchar)*text);
    }
    g_string_append_c(sql, '\'');
}

char *sql_texts(const GPtrArray *texts)
{
    GString *sql = g_string_new(texts->len > 0 ? "(" : "(''");
    for (guint i = 0; i < texts->len; i++)
        sql_put_text(sql, i > 0 ? "," : "", texts->pdata[i]);
    return g_string_free(g_string_append_c(sql, ')'), FALSE);
}

char *sql_numbers(const GArray *numbers)
{
    GString *sql = g_string_new("(");
    for (guint i = 0; i < numbers->len; i++)
        g_string_append_printf(sql, "%s" NUMERAL, i > 0 ? "," : "", g_array_index(numbers, gint64, i));
    return g_string_free(g_string_append_c(sql, ')'), FALSE);
}

void sql_require(GString *sql, const char *column, const char *text)
{
    if (!text)
        return;
    g_string_append_printf(sql, " AND ifNull(`%s`", column);
    sql_put_text(sql, " = ", text);
    g_string_append(sql, ", 0)");
}
