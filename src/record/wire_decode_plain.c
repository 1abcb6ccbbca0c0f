/* A server decodes tens of thousands of lines a second, and jansson takes twenty times as long as this. So
 * the lines that wire_encode writes are read directly: no blanks, fields in their order, no base64. Anything
 * else is left to jansson, which alone decides what is invalid. */
#include "record/schema.h"
#include "record/wire.h"
#include "record/wire_plain.h"

typedef struct {
    const char *at;
    const char *end;
    GString *unescaped; /* made when first needed */
} Cursor;

typedef struct {
    const char *text;
    gsize length;
} Span;

static inline gboolean take_bytes(Cursor *cursor, const char *bytes, gsize length)
{
    if ((gsize)(cursor->end - cursor->at) < length || memcmp(cursor->at, bytes, length) != 0)
        return FALSE;
    cursor->at += length;
    return TRUE;
}

#define TAKE(cursor, literal) take_bytes(cursor, literal, sizeof(literal) - 1)

/* Reads eight digits at once, if that many follow. */
static gboolean add_eight_digits(const char *at, guint64 *value)
{
    const guint64 each = G_MAXUINT64 / 0xff;
    guint64 word;
    memcpy(&word, at, sizeof word);
    word = GUINT64_FROM_LE(word) ^ each * '0';
    if ((word | (word + each * 6)) & each * 0xf0)
        return FALSE;
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *value = *value * 100000000 + (guint32)(word * 10000 + (word >> 32));
    return TRUE;
}

/* Nineteen digits cannot overflow an unsigned number. */
static gboolean take_integer(Cursor *cursor, gint64 *number)
{
    gboolean negative = TAKE(cursor, "-");
    const char *start = cursor->at, *at = start;
    guint64 value = 0;
    while (cursor->end - at >= 8 && add_eight_digits(at, &value))
        at += 8;
    for (; at < cursor->end && (guchar)(*at - '0') < 10; at++)
        value = value * 10 + (guchar)(*at - '0');
    if (at == start || at - start > 19 || value > G_MAXINT64 || (*start == '0' && at - start > 1))
        return FALSE;
    cursor->at = at;
    *number = negative ? -(gint64)value : (gint64)value;
    return TRUE;
}

static gboolean take_boolean(Cursor *cursor, gint64 *number)
{
    *number = TAKE(cursor, "true");
    return *number || TAKE(cursor, "false");
}

/* The byte that an escape stands for, or 0. */
static char take_escape(Cursor *cursor)
{
    if (TAKE(cursor, "\\n"))
        return '\n';
    if (TAKE(cursor, "\\t"))
        return '\t';
    if (TAKE(cursor, "\\\"") || TAKE(cursor, "\\\\"))
        return cursor->at[-1];
    if (!TAKE(cursor, "\\u00") || cursor->end - cursor->at < 2)
        return 0;
    int high = g_ascii_xdigit_value(*cursor->at++), low = g_ascii_xdigit_value(*cursor->at++);
    return (char)(high >= 0 && high < 8 && low >= 0 ? high * 16 + low : 0);
}

static gboolean append_string(Cursor *cursor, GString *out)
{
    if (!TAKE(cursor, "\""))
        return FALSE;
    while (cursor->at < cursor->end && *cursor->at != '"') {
        gsize left = cursor->end - cursor->at;
        gsize length =
            (guchar)*cursor->at >= 0x80 ? character_length(cursor->at, left) : plain_length(cursor->at, left);
        g_string_append_len(out, cursor->at, (gssize)length);
        cursor->at += length;
        if (length > 0)
            continue;
        char byte = take_escape(cursor);
        if (!byte)
            return FALSE;
        g_string_append_c(out, byte);
    }
    return TAKE(cursor, "\"");
}

static gboolean take_plain_string(Cursor *cursor, Span *span)
{
    if (cursor->at == cursor->end || *cursor->at != '"')
        return FALSE;
    *span = (Span){cursor->at + 1, plain_length(cursor->at + 1, cursor->end - cursor->at - 1)};
    const char *after = span->text + span->length;
    if (after == cursor->end || *after != '"')
        return FALSE;
    cursor->at = after + 1;
    return TRUE;
}

static GString *empty_buffer(Cursor *cursor)
{
    if (!cursor->unescaped)
        cursor->unescaped = g_string_new(NULL);
    return g_string_truncate(cursor->unescaped, 0);
}

/* This and the next give a span that lasts until either is called again. */
static gboolean take_string(Cursor *cursor, Span *span)
{
    if (take_plain_string(cursor, span))
        return TRUE;
    GString *text = empty_buffer(cursor);
    gboolean taken = append_string(cursor, text);
    *span = (Span){text->str, text->len};
    return taken;
}

static gboolean take_list(Cursor *cursor, Span *span)
{
    GString *list = empty_buffer(cursor);
    if (!TAKE(cursor, "["))
        return FALSE;
    while (!TAKE(cursor, "]")) {
        if ((list->len > 0 && !TAKE(cursor, ",")) || !append_string(cursor, list))
            return FALSE;
        g_string_append_c(list, '\0');
    }
    *span = (Span){list->str, list->len};
    return TRUE;
}

typedef struct {
    char text[32];
} Word;

static gboolean take_word(Cursor *cursor, Word *word)
{
    Span span;
    if (!take_plain_string(cursor, &span) || span.length >= sizeof word->text)
        return FALSE;
    memcpy(word->text, span.text, span.length);
    word->text[span.length] = '\0';
    return TRUE;
}

static gboolean take_value(Cursor *cursor, void *record, const Field *field)
{
    Span span;
    Word word;
    switch (field->type) {
    case FIELD_INTEGER:
        return take_integer(cursor, &FIELD_NUMBER(record, field));
    case FIELD_BOOLEAN:
        return take_boolean(cursor, &FIELD_NUMBER(record, field));
    case FIELD_CHOICE:
        if (!take_word(cursor, &word))
            return FALSE;
        FIELD_NUMBER(record, field) = wire_find_choice(field->choices, word.text);
        return TRUE;
    case FIELD_STRING:
        if (!take_string(cursor, &span))
            return FALSE;
        FIELD_TEXT(record, field) = g_malloc(span.length + 1);
        *(char *)mempcpy(FIELD_TEXT(record, field), span.text, span.length) = '\0';
        return TRUE;
    default:
        if (!(field->type == FIELD_BYTES ? take_string : take_list)(cursor, &span))
            return FALSE;
        FIELD_DATA(record, field) = g_bytes_new(span.text, span.length);
        return TRUE;
    }
}

/* A field as it begins in a line. */
typedef struct {
    const Field *field; /* NULL at the end of a kind's */
    char *text;         /* ,"NAME": */
    gsize length;
    guint64 start; /* its first eight bytes, or all of a shorter one */
    guint64 mask;
} Key;

static const Key *keys_of(RecordKind kind)
{
    static Key *keys[RECORD_KIND_COUNT];
    if (g_once_init_enter(&keys[kind])) {
        GArray *made = g_array_new(TRUE, FALSE, sizeof(Key));
        for (const Field *field = record_schema(kind)->fields; field->name; field++) {
            Key key = {field, g_strdup_printf(",\"%s\":", field->name)};
            key.length = strlen(key.text);
            memcpy(&key.start, key.text, MIN(key.length, sizeof key.start));
            memset(&key.mask, 0xff, MIN(key.length, sizeof key.mask));
            g_array_append_val(made, key);
        }
        g_once_init_leave(&keys[kind], (Key *)g_array_free(made, FALSE));
    }
    return keys[kind];
}

/* Tries the keys from that one on. */
static const Key *take_key(Cursor *cursor, const Key *key)
{
    guint64 start = 0;
    if ((gsize)(cursor->end - cursor->at) >= sizeof start)
        memcpy(&start, cursor->at, sizeof start);
    else
        memcpy(&start, cursor->at, cursor->end - cursor->at);
    for (; key->field; key++) {
        if ((start & key->mask) == key->start && take_bytes(cursor, key->text, key->length))
            return key;
    }
    return NULL;
}

/* A newer agent's lines must be no slower. */
static gboolean skip_new_field(Cursor *cursor, const Key *keys)
{
    Span span;
    if (take_key(cursor, keys) || TAKE(cursor, ",\"v\"") || TAKE(cursor, ",\"kind\"") || !TAKE(cursor, ",") ||
        !take_plain_string(cursor, &span) || g_strstr_len(span.text, (gssize)span.length, "_base64") ||
        !TAKE(cursor, ":"))
        return FALSE;
    gint64 number;
    if (cursor->at < cursor->end && (*cursor->at == '"' || *cursor->at == '['))
        return (*cursor->at == '"' ? take_string : take_list)(cursor, &span);
    return take_boolean(cursor, &number) || take_integer(cursor, &number);
}

static gboolean take_fields(Cursor *cursor, Record *record)
{
    const Key *keys = keys_of(record->kind), *next = keys;
    while (cursor->at < cursor->end && *cursor->at == ',') {
        const Key *key = take_key(cursor, next);
        if (key ? !take_value(cursor, record, key->field) : !skip_new_field(cursor, keys))
            return FALSE;
        next = key ? key + 1 : next;
    }
    return (TAKE(cursor, "}\n") || TAKE(cursor, "}")) && cursor->at == cursor->end;
}

void *wire_decode_plain(const char *line, gsize length)
{
    Cursor cursor = {line, line + length};
    Word word;
    if (!TAKE(&cursor, "{\"v\":" G_STRINGIFY(WIRE_VERSION) ",\"kind\":") || !take_word(&cursor, &word))
        return NULL;
    RecordKind kind = wire_find_kind(word.text);
    Record *record = kind == RECORD_FOREIGN ? NULL : record_new(kind);
    if (record && !take_fields(&cursor, record))
        record_clear(&record);
    if (cursor.unescaped)
        g_string_free(cursor.unescaped, TRUE);
    return record;
}
