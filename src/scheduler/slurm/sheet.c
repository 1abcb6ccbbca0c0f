#include "scheduler/slurm/sheet.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"
#include "scheduler/slurm/fields.h"

#define LONGEST_FIELD (8 * KIB)
#define MOST_SURPLUS 256

/* Beyond those that jobtrail asks sacct for. */
enum {
    CLUSTER = SACCT_COLUMN_COUNT,
    CPUS,
    NODE_COUNT,
    ELAPSED,
    OTHER_TEXT, /* of a user's choosing */
    OTHER,
};

static const struct {
    const char *names;
    guint column;
} other_names[] = {
    {" cluster ", CLUSTER},
    {" timelimit ", SACCT_TIME_LIMIT},
    {" alloccpus ncpus ", CPUS},
    {" allocnodes nnodes ", NODE_COUNT},
    {" elapsed elapsedraw ", ELAPSED},
    {" comment constraints container extra licenses stderr stdin stdout submitline wckey ", OTHER_TEXT},
};

struct SlurmSheet {
    char *delimiter;
    gboolean is_padded; /* the header has spaces around its delimiters, so those are no part of a value */
    GArray *columns;    /* guint, in the file's order */
    gboolean has[OTHER + 1];
};

static guint column_named(const char *name)
{
    for (guint i = 0; i < SACCT_COLUMN_COUNT; i++) {
        if (g_ascii_strcasecmp(name, sacct_column_names[i]) == 0)
            return i;
    }
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autofree char *spaced = g_strdup_printf(" %s ", lower);
    for (gsize i = 0; i < G_N_ELEMENTS(other_names); i++) {
        if (strstr(other_names[i].names, spaced))
            return other_names[i].column;
    }
    return OTHER;
}

static guint column_at(const SlurmSheet *sheet, guint place)
{
    return g_array_index(sheet->columns, guint, place);
}

static gboolean is_users_text(guint column)
{
    return column == SACCT_NAME || column == SACCT_DIRECTORY || column == OTHER_TEXT;
}

/* What lies between the first name and the second. */
static char *find_delimiter(const char *header)
{
    const char *start = header + strspn(header, G_CSET_A_2_Z G_CSET_a_2_z);
    gsize length = strcspn(start, G_CSET_A_2_Z G_CSET_a_2_z);
    if (start == header || length == 0 || !start[length])
        return NULL;
    char *delimiter = g_strndup(start, length);
    return strspn(delimiter, " \t") == length ? delimiter : g_strstrip(delimiter);
}

static gboolean check_columns(const SlurmSheet *sheet, GError **error)
{
    const gboolean *has = sheet->has;
    g_autoptr(GString) missing = g_string_new(NULL);
    g_string_append(missing, has[SACCT_USER] || has[SACCT_UID] ? "" : ",User");
    g_string_append(missing, has[SACCT_STATE] ? "" : ",State");
    g_string_append(missing, has[SACCT_SUBMITTED] ? "" : ",Submit");
    g_string_append(missing, has[SACCT_ENDED] || (has[SACCT_STARTED] && has[ELAPSED]) ? "" : ",End");
    if (sheet->delimiter[0] == ' ')
        return fail(error, ERROR_INVALID,
                    "its columns are padded with spaces (save it with sacct --parsable2)");
    return missing->len == 0 ||
           fail(error, ERROR_INVALID, "its header lacks %s (add that to sacct's --format)", missing->str + 1);
}

SlurmSheet *slurm_sheet_new(const char *header, GError **error)
{
    g_autoptr(SlurmSheet) sheet = g_new0(SlurmSheet, 1);
    sheet->columns = g_array_new(FALSE, FALSE, sizeof(guint));
    if (!(sheet->delimiter = find_delimiter(header + strspn(header, " "))))
        return NULL;
    g_auto(GStrv) names = g_strsplit(header, sheet->delimiter[0] == ' ' ? " " : sheet->delimiter, -1);
    gboolean only_words = TRUE;
    sheet->is_padded = names[1] && (*names[1] == ' ' || g_str_has_suffix(names[0], " "));
    for (char **name = names; *name; name++) {
        guint column = column_named(g_strstrip(*name));
        only_words &= !g_ascii_isdigit(**name);
        g_array_append_val(sheet->columns, column);
        sheet->has[column] = TRUE;
    }
    if (!only_words || (!sheet->has[SACCT_ID] && !sheet->has[SACCT_ALIAS]) || !check_columns(sheet, error))
        return NULL;
    return g_steal_pointer(&sheet);
}

void slurm_sheet_free(SlurmSheet *sheet)
{
    g_array_unref(sheet->columns);
    g_free(sheet->delimiter);
    g_free(sheet);
}

gboolean slurm_sheet_is_forgeable(const SlurmSheet *sheet)
{
    return sheet->has[SACCT_NAME] || sheet->has[SACCT_DIRECTORY] || sheet->has[OTHER_TEXT];
}

gboolean slurm_sheet_ends_with_owner(const SlurmSheet *sheet)
{
    guint last = column_at(sheet, sheet->columns->len - 1);
    return last == SACCT_UID || last == SACCT_USER;
}

gboolean slurm_sheet_may_continue(const SlurmSheet *sheet, const char *text)
{
    g_auto(GStrv) pieces = g_strsplit(text, sheet->delimiter, -1);
    for (guint i = 0; i < sheet->columns->len && pieces[i]; i++) {
        if (is_users_text(column_at(sheet, i)))
            return strlen(text) < LONGEST_FIELD;
    }
    return FALSE;
}

/* One way of giving a row's pieces to the columns. */
typedef struct {
    const SlurmSheet *sheet;
    char **pieces;
    char *values[OTHER + 1];
} Reading;

static void reading_clear(Reading *reading)
{
    for (guint i = 0; i <= OTHER; i++)
        g_clear_pointer(&reading->values[i], g_free);
}

/* The column at `wide` takes `share` more pieces, and the one at `other` the rest of the surplus. */
static void assign(Reading *reading, guint surplus, guint wide, guint share, guint other)
{
    reading_clear(reading);
    char **piece = reading->pieces;
    for (guint i = 0; i < reading->sheet->columns->len; i++) {
        GString *value = g_string_new(*piece++);
        for (guint more = (i == wide ? share : 0) + (i == other ? surplus - share : 0); more > 0; more--)
            g_string_append(g_string_append(value, reading->sheet->delimiter), *piece++);
        guint column = column_at(reading->sheet, i);
        if (!is_users_text(column) || reading->sheet->is_padded)
            g_strstrip(value->str);
        g_free(reading->values[column]);
        reading->values[column] = g_string_free(g_string_truncate(value, LONGEST_FIELD), FALSE);
    }
}

/* Rewrites it as seconds since the epoch, or as nothing. */
static gboolean settle_time(char **text)
{
    gint64 time_us = UNKNOWN;
    g_autofree char *known = *text && !g_str_equal(*text, "Unknown") ? slurm_text(*text) : NULL;
    if (known && (time_us = slurm_time_us(known)) == UNKNOWN &&
        !(strchr(known, ':') && clock_parse(known, &time_us)))
        return FALSE;
    g_free(*text);
    *text = known ? g_strdup_printf("%" G_GINT64_FORMAT, time_us / SECOND_US) : NULL;
    return TRUE;
}

static gboolean starts_with(const char *text, const char *allowed)
{
    return !text || strchr(allowed, *text); /* which finds the NUL of an empty one */
}

static gboolean check(Reading *reading, GError **error)
{
    static const struct {
        guint column;
        const char *first;
    } shapes[] = {
        {SACCT_ID, G_CSET_DIGITS},          {SACCT_ALIAS, G_CSET_DIGITS}, {SACCT_STATE, G_CSET_A_2_Z},
        {SACCT_EXIT_STATUS, G_CSET_DIGITS}, {SACCT_DIRECTORY, "/"},
    };
    char **values = reading->values;
    for (gsize i = 0; i < G_N_ELEMENTS(shapes); i++) {
        if (!starts_with(values[shapes[i].column], shapes[i].first))
            return fail(error, ERROR_INVALID, "\"%.40s\" is no %s", values[shapes[i].column],
                        sacct_column_names[shapes[i].column]);
    }
    if (values[SACCT_UID] && *values[SACCT_UID] && slurm_count(values[SACCT_UID]) == UNKNOWN)
        return fail(error, ERROR_INVALID, "\"%.40s\" is no UID", values[SACCT_UID]);
    for (guint i = SACCT_SUBMITTED; i <= SACCT_ENDED; i++) {
        if (!settle_time(&values[i]))
            return fail(error, ERROR_INVALID,
                        "its %s, \"%.40s\", is no time (save it with SLURM_TIME_FORMAT=%%s)",
                        sacct_column_names[i], values[i]);
    }
    return TRUE;
}

/* The first column of users' text takes as much as leaves the others with values of their kind. */
static gboolean spread_surplus(Reading *reading, guint surplus)
{
    const SlurmSheet *sheet = reading->sheet;
    guint wide = 0;
    while (wide < sheet->columns->len && !is_users_text(column_at(sheet, wide)))
        wide++;
    for (guint share = surplus + 1; wide < sheet->columns->len && share-- > 0;) {
        for (guint other = wide; other < sheet->columns->len; other++) {
            if (!is_users_text(column_at(sheet, other)) || (other == wide) != (share == surplus))
                continue;
            assign(reading, surplus, wide, share, other);
            if (check(reading, NULL))
                return TRUE;
        }
    }
    return FALSE;
}

static void derive_end(char **values)
{
    const char *elapsed = values[ELAPSED];
    if (!elapsed)
        return;
    gint64 seconds =
        strchr(elapsed, ':') ? MAX(slurm_cpu_time_us(elapsed), 0) / SECOND_US : slurm_count(elapsed);
    const char *start = values[SACCT_STARTED] ? values[SACCT_STARTED] : values[SACCT_SUBMITTED];
    if (start && seconds != UNKNOWN)
        values[SACCT_ENDED] = g_strdup_printf("%" G_GINT64_FORMAT, known_sum(slurm_count(start), seconds));
}

static void derive(const SlurmSheet *sheet, char **values)
{
    if (!sheet->has[SACCT_ENDED])
        derive_end(values);
    if (!sheet->has[SACCT_ID])
        values[SACCT_ID] = g_strdup(values[SACCT_ALIAS]);
    if (!sheet->has[SACCT_ALIAS])
        values[SACCT_ALIAS] = g_strdup(values[SACCT_ID]);
    /* Of what is said twice the last holds, so a list of resources outranks these. */
    guint list = values[SACCT_GRANTED] && *values[SACCT_GRANTED] ? SACCT_GRANTED : SACCT_REQUESTED;
    g_autofree char *resources = values[list];
    values[list] = g_strdup_printf("cpu=%s,node=%s,%s", slurm_count(values[CPUS]) > 0 ? values[CPUS] : "",
                                   values[NODE_COUNT] ? values[NODE_COUNT] : "", resources ? resources : "");
}

static gboolean interpret(Reading *reading, GError **error)
{
    guint count = g_strv_length(reading->pieces), wanted = reading->sheet->columns->len;
    if (count == wanted) {
        assign(reading, 0, 0, 0, 0);
        return check(reading, error);
    }
    return (count > wanted && count <= wanted + MOST_SURPLUS && spread_surplus(reading, count - wanted)) ||
           fail(error, ERROR_INVALID, "it has %u fields, and the header %u", count, wanted);
}

gboolean slurm_sheet_read(const SlurmSheet *sheet, const char *text, SlurmRow *row, GError **error)
{
    g_auto(GStrv) pieces = g_strsplit(text, sheet->delimiter, -1);
    Reading reading = {sheet, pieces};
    gboolean understood = interpret(&reading, error);
    if (understood) {
        derive(sheet, reading.values);
        slurm_row_clear(row);
        row->cluster = reading.values[CLUSTER] ? slurm_user_text(reading.values[CLUSTER]) : NULL;
        row->fields = g_new0(char *, SACCT_COLUMN_COUNT + 1);
        for (guint i = 0; i < SACCT_COLUMN_COUNT; i++)
            row->fields[i] = g_strdup(reading.values[i] ? reading.values[i] : "");
    }
    reading_clear(&reading);
    return understood;
}

void slurm_row_clear(SlurmRow *row)
{
    g_clear_pointer(&row->fields, g_strfreev);
    g_clear_pointer(&row->cluster, g_free);
}
