#include "record/redact.h"

#include <string.h>

#include "base/list.h"
#include "record/schema.h"
#include "record/secrets.h"

#define MAX_CUES 64
#define SIEVE_BYTES 4

/* A redaction can bring two things together that then look secret. Real text settles in one pass. */
#define MAX_PASSES 8

const ConfigKey redact_keys[] = {
    {"redact", "name", CONFIG_PATTERNS},
    {"redact", "value", CONFIG_PATTERNS},
    {0},
};

struct Redactor {
    GPtrArray *names; /* GRegex */
    GPtrArray *values;
    const SecretCue *cues[MAX_CUES];
    guint cue_count;
    /* sieve[i][byte] has the bit of each cue that can have that byte at offset i. So all cues are tried at
     * once, in a few instructions for each byte of text. */
    guint64 sieve[SIEVE_BYTES][256];
};

static GPtrArray *compile_patterns(const Config *config, const char *key, GRegexCompileFlags flags)
{
    GPtrArray *patterns = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    g_autofree const char **texts = config_values(config, "redact", key);
    for (const char **text = texts; *text; text++)
        g_ptr_array_add(patterns, g_regex_new(*text, flags | G_REGEX_RAW | G_REGEX_OPTIMIZE, 0, NULL));
    return patterns;
}

static void add_cues(Redactor *redactor, const SecretCue *cues)
{
    for (const SecretCue *cue = cues; cue->text; cue++) {
        g_assert(redactor->cue_count < MAX_CUES);
        guint64 bit = G_GUINT64_CONSTANT(1) << redactor->cue_count;
        redactor->cues[redactor->cue_count++] = cue;
        gsize length = strlen(cue->text);
        for (gsize i = 0; i < SIEVE_BYTES; i++) {
            if (i < length) {
                redactor->sieve[i][(guchar)g_ascii_tolower(cue->text[i])] |= bit;
                redactor->sieve[i][(guchar)g_ascii_toupper(cue->text[i])] |= bit;
                continue;
            }
            for (gsize byte = 0; byte < 256; byte++)
                redactor->sieve[i][byte] |= bit;
        }
    }
}

Redactor *redactor_new(const Config *config)
{
    Redactor *redactor = g_new0(Redactor, 1);
    redactor->names = compile_patterns(config, "name", G_REGEX_CASELESS);
    redactor->values = compile_patterns(config, "value", 0);
    add_cues(redactor, secret_name_cues);
    add_cues(redactor, secret_shape_cues);
    if (redactor->names->len > 0)
        add_cues(redactor, secret_site_name_cues);
    return redactor;
}

void redactor_free(Redactor *redactor)
{
    g_ptr_array_unref(redactor->names);
    g_ptr_array_unref(redactor->values);
    g_free(redactor);
}

static void try_cues(const Redactor *redactor, SecretScan *scan, const char *at, guint64 candidates)
{
    for (; candidates && !(scan->hidden && scan->hidden[at - scan->text]); candidates &= candidates - 1) {
        const SecretCue *cue = redactor->cues[__builtin_ctzll(candidates)];
        if (g_ascii_strncasecmp(at, cue->text, strlen(cue->text)) == 0)
            cue->rule(scan, at, cue);
    }
}

/* A cue in the last few bytes has no room for a secret behind it, but for "=x". */
static void find_cues(const Redactor *redactor, SecretScan *scan)
{
    const guchar *at = (const guchar *)scan->text, *end = (const guchar *)scan->end;
    const guint64(*sieve)[256] = redactor->sieve;
    for (; end - at >= SIEVE_BYTES; at++) {
        guint64 candidates = sieve[0][at[0]] & sieve[1][at[1]] & sieve[2][at[2]] & sieve[3][at[3]];
        if (G_UNLIKELY(candidates))
            try_cues(redactor, scan, (const char *)at, candidates);
    }
    for (; at < end; at++)
        try_cues(redactor, scan, (const char *)at, sieve[0][*at]);
}

static gboolean overlaps_redaction(const char *text, gint start, gint end)
{
    gint reach = (gint)strlen(REDACTED) - 1;
    const char *from = text + MAX(0, start - reach);
    return memmem(from, text + end + strnlen(text + end, reach) - from, REDACTED, strlen(REDACTED)) != NULL;
}

/* Where the matcher gives up, the text is not known to be safe, and all of it goes. */
static void find_matches(const GRegex *pattern, SecretScan *scan, const char *text, gsize length)
{
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GError) error = NULL;
    g_regex_match_full(pattern, text, (gssize)length, 0, G_REGEX_MATCH_NOTEMPTY, &match, &error);
    for (gint start, end; !error && g_match_info_matches(match); g_match_info_next(match, &error)) {
        if (g_match_info_fetch_pos(match, 0, &start, &end) && start < end &&
            !overlaps_redaction(text, start, end))
            secret_hide(scan, text + start, text + end);
    }
    if (error)
        secret_hide(scan, text, text + length);
}

/* A pattern that is anchored to a value's ends has to be shown the values, and in a script any word is one.
 */
static void find_matching_words(const GRegex *pattern, SecretScan *scan, const char *text)
{
    static const char borders[] = " \t\r\n\"'`=;,&|<>()";
    if (!strpbrk(g_regex_get_pattern(pattern), "^$\\"))
        return;
    for (gsize length; *(text += strspn(text, borders)); text += length)
        find_matches(pattern, scan, text, length = strcspn(text, borders));
}

static void find_site_values(const Redactor *redactor, SecretScan *scan, GBytes *list)
{
    for (guint i = 0; i < redactor->values->len; i++) {
        for (const char *item = NULL; (item = list_next(list, item));) {
            const char *sign = scan->arguments || scan->is_script ? NULL : strchr(item, '=');
            const char *value = sign ? sign + 1 : item;
            find_matches(redactor->values->pdata[i], scan, value, strlen(value));
            if (scan->is_script)
                find_matching_words(redactor->values->pdata[i], scan, value);
        }
    }
}

static GBytes *without_hidden(const SecretScan *scan)
{
    gsize size = scan->end - scan->text;
    GString *out = g_string_sized_new(size);
    for (gsize at = 0; at < size;) {
        const guint8 *secret = memchr(scan->hidden + at, 1, size - at);
        gsize end = secret ? (gsize)(secret - scan->hidden) : size;
        g_string_append_len(out, scan->text + at, (gssize)(end - at));
        if (secret)
            g_string_append(out, REDACTED);
        for (at = end; at < size && scan->hidden[at];)
            at++;
    }
    /* An exact fit, since a GString may be twice the size, and this is kept. */
    gsize length = out->len;
    return g_bytes_new_take(g_realloc(g_string_free(out, FALSE), length), length);
}

/* Returns NULL if there is nothing to remove. FIELD_BYTES stands for free text. */
static GBytes *redact_list(const Redactor *redactor, GBytes *list, FieldType type)
{
    gsize size;
    const char *text = g_bytes_get_data(list, &size);
    if (size == 0)
        return NULL;
    if (text[size - 1] != '\0')
        return list_new(text, size);
    SecretScan scan = {text,
                       text + size,
                       type == FIELD_ARGUMENTS,
                       redactor->names,
                       .name_end = text,
                       .command_end = text,
                       .is_script = type == FIELD_BYTES};
    find_cues(redactor, &scan);
    find_site_values(redactor, &scan, list);
    g_autofree guint8 *hidden = scan.hidden;
    return hidden ? without_hidden(&scan) : NULL;
}

/* The text is made a list. A newline goes before it, so that its first word is taken as any other. */
GBytes *redactor_apply_to_text(const Redactor *redactor, const char *text, gsize size)
{
    GString *padded = g_string_append_len(g_string_new("\n"), text, (gssize)size);
    g_autoptr(GBytes) list = g_string_free_to_bytes(g_string_append_c(padded, '\0'));
    guint pass = 0;
    for (GBytes *next; pass < MAX_PASSES && (next = redact_list(redactor, list, FIELD_BYTES)); pass++) {
        g_bytes_unref(list);
        list = next;
    }
    /* A site's pattern may have taken the newline. */
    gsize start = *(const char *)g_bytes_get_data(list, NULL) == '\n';
    return pass > 0 ? g_bytes_new_from_bytes(list, start, g_bytes_get_size(list) - start - 1) : NULL;
}

gboolean redact_hides_value(const char *option, const char *value)
{
    g_autoptr(GPtrArray) no_patterns = g_ptr_array_new();
    Redactor redactor = {no_patterns, no_patterns};
    add_cues(&redactor, secret_name_cues);
    g_autoptr(GBytes) words = list_from_strv((const char *const[]){option, value, NULL});
    g_autoptr(GBytes) redacted = redact_list(&redactor, words, FIELD_ARGUMENTS);
    return redacted != NULL;
}

/* A scheduler joins arguments with blanks, so the words after a secret may be more of it, up to the next
 * option. Returns whether it dropped any. */
static gboolean drop_rest_of_secrets(JobStateRecord *state)
{
    GString *kept = g_string_new(NULL);
    gboolean dropping = FALSE;
    for (const char *word = NULL; (word = list_next(state->command, word));) {
        if (dropping && *word != '-')
            continue;
        list_append(kept, word);
        dropping = g_str_has_suffix(word, REDACTED);
    }
    g_autoptr(GBytes) before = state->command;
    state->command = g_string_free_to_bytes(kept);
    return !g_bytes_equal(before, state->command);
}

static gboolean redact_tail(const Redactor *redactor, ErrorOutputRecord *output)
{
    gsize size = 0;
    const char *text = output->tail ? g_bytes_get_data(output->tail, &size) : NULL;
    GBytes *clean = size > 0 ? redactor_apply_to_text(redactor, text, size) : NULL;
    if (clean) {
        g_bytes_unref(output->tail);
        output->tail = clean;
    }
    return clean != NULL;
}

gboolean redactor_apply(Redactor *redactor, void *record)
{
    gboolean changed = FALSE;
    for (const Field *field = record_pointer_fields(((Record *)record)->kind); field->name; field++) {
        if (field->type < FIELD_ARGUMENTS || !FIELD_DATA(record, field))
            continue;
        for (guint pass = 0; pass < MAX_PASSES; pass++) {
            GBytes *redacted = redact_list(redactor, FIELD_DATA(record, field), field->type);
            if (!redacted)
                break;
            g_bytes_unref(FIELD_DATA(record, field));
            FIELD_DATA(record, field) = redacted;
            changed = TRUE;
        }
    }
    JobStateRecord *state = record;
    if (state->head.kind == RECORD_JOB_STATE && state->scheduler && state->command)
        changed |= drop_rest_of_secrets(state);
    if (state->head.kind == RECORD_ERROR_OUTPUT)
        changed |= redact_tail(redactor, record);
    return changed;
}
