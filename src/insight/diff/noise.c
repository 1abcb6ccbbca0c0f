/* Tells what differs in every run, or follows from another difference, from what a user changed. */
#include <string.h>

#include "base/clock.h"
#include "insight/diff/comparison.h"
#include "insight/module_tree.h"

#define DIGITS "0123456789"
#define TIME_OF_DAY "(?:[-_T. ]?[0-2]\\d[-:_.h]?[0-5]\\d(?:[-:_.m]?[0-5]\\d(?:[._]\\d{3,9})?)?)?"
#define HEX "[0-9a-fA-F]"

enum {
    SHORTEST_TELLING_NUMBER = 4, /* digits; a shorter one may be any count */
    LONGEST_MASKED = 4096,       /* bytes */
    EPOCH_DIGITS = 10,
};

typedef struct {
    GRegex *temporary, *date, *word, *number;
} Patterns;

static const Patterns *patterns(void)
{
    static Patterns made;
    static gsize once;
    if (g_once_init_enter(&once)) {
        made.temporary = g_regex_new(
            /* mktemp, Python, R, Julia and gcc, wherever they put them; and UUIDs */
            "\\b(?:tmp\\.[A-Za-z0-9]{10}|tmp[a-z0-9_]{8}|(?:Rtmp|jl_)[A-Za-z0-9]{6})\\b"
            "|(?<=/)cc[A-Za-z0-9]{6}(?=\\.(?:s|o|res|c|ld|le|ltrans\\S*)\\b)"
            "|" HEX "{8}(?:-" HEX "{4}){3}-" HEX "{12}"
            /* right in a directory for such: a pid, or six characters that are no word */
            "|(?:/tmp|/dev/shm)/[^/:\\s]*?\\K(?:\\d{3,}|(?=[a-z]*[A-Z0-9])(?![A-Z]?[a-z]+\\d{0,2}\\b)"
            "[A-Za-z0-9]{6,})(?=(?:\\.\\w{1,4})?(?:[/:\\s]|$))"
            /* a port on the node itself */
            "|(?:localhost|127\\.0\\.0\\.1|<node>):\\K\\d{4,5}\\b",
            G_REGEX_RAW, 0, NULL);
        made.date = g_regex_new("(?<!\\d)(20\\d\\d)[-_.]?([01]\\d)[-_.]?([0-3]\\d)" TIME_OF_DAY "(?!\\d)",
                                G_REGEX_RAW, 0, NULL);
        made.word = g_regex_new("[A-Za-z0-9]+(?:-[A-Za-z0-9]+)*", G_REGEX_RAW, 0, NULL);
        made.number = g_regex_new("\\d+(?:\\.\\d+)*", G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&once, 1);
    }
    return &made;
}

/* The day to spare is for time zones, and for what the submitting script made. */
static gboolean is_during(const Side *side, gint64 seconds)
{
    const JobStateRecord *state = side->job->state;
    gint64 from_us = state->submitted_us != UNKNOWN ? state->submitted_us : state->started_us;
    gint64 until_us = known_max(known_max(from_us, state->started_us), state->ended_us);
    gint64 day = DAY_US / SECOND_US;
    return from_us != UNKNOWN && seconds >= from_us / SECOND_US - 2 * day &&
           seconds <= until_us / SECOND_US + day;
}

static gboolean mask_date(const GMatchInfo *match, GString *out, void *side)
{
    g_autofree char *whole = g_match_info_fetch(match, 0), *year = g_match_info_fetch(match, 1);
    g_autofree char *month = g_match_info_fetch(match, 2), *day = g_match_info_fetch(match, 3);
    g_autofree char *date = g_strjoin("-", year, month, day, NULL);
    gint64 time_us;
    g_string_append(out,
                    clock_parse(date, &time_us) && is_during(side, time_us / SECOND_US) ? "<time>" : whole);
    return FALSE;
}

static gboolean mask_node(const GMatchInfo *match, GString *out, void *side)
{
    g_autofree char *word = g_match_info_fetch(match, 0);
    g_string_append(out, g_hash_table_contains(((const Side *)side)->nodes, word) ? "<node>" : word);
    return FALSE;
}

/* An id such as 12.server, 12_3 or 12.0 is known by its start. */
static gboolean is_id(const char *id, const char *number)
{
    gsize length = strlen(number);
    return id && strncmp(id, number, length) == 0 && !g_ascii_isdigit(id[length]);
}

static gboolean is_own_number(const Side *side, const char *number, gboolean stands_alone)
{
    const JobStateRecord *state = side->job->state;
    number += strspn(number, "0");
    gsize digits = strspn(number, DIGITS);
    gboolean telling = digits >= SHORTEST_TELLING_NUMBER;
    if (digits == 0 || (!telling && (stands_alone || (number[digits] && !is_id(state->head.job, number)))))
        return FALSE;
    g_autofree char *whole = g_strndup(number, digits), *seconds = g_strndup(number, EPOCH_DIGITS);
    if (digits >= EPOCH_DIGITS && is_during(side, g_ascii_strtoll(seconds, NULL, 10)))
        return TRUE;
    return is_id(state->head.job, whole) || is_id(state->alias, whole) ||
           is_id(state->submission_job, whole) ||
           (telling && !stands_alone && g_hash_table_contains(side->pids, whole));
}

static gboolean mask_number(const GMatchInfo *match, GString *out, void *side)
{
    g_autofree char *number = g_match_info_fetch(match, 0);
    gboolean stands_alone = g_str_equal(number, g_match_info_get_string(match));
    g_string_append(out, is_own_number(side, number, stands_alone) ? "<number>" : number);
    return FALSE;
}

static gboolean mask_temporary(G_GNUC_UNUSED const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *side)
{
    g_string_append(out, "<temporary>");
    return FALSE;
}

static gboolean is_below(const char *path, const char *directory)
{
    return g_str_has_prefix(path, directory) && strchr("/", path[strlen(directory)]);
}

static char *mask_root(const Side *side, const char *text)
{
    gsize longest = 0;
    for (guint i = 0; i < side->roots->len; i++) {
        if (is_below(text, side->roots->pdata[i]))
            longest = MAX(longest, strlen(side->roots->pdata[i]));
    }
    return g_strconcat(longest > 0 ? "<root>" : "", text + longest, NULL);
}

static char *replace(char *text, const GRegex *pattern, GRegexEvalCallback mask, const Side *side)
{
    char *masked = g_regex_replace_eval(pattern, text, -1, 0, 0, mask, (void *)side, NULL);
    if (!masked)
        return text;
    g_free(text);
    return masked;
}

char *side_mask(const Side *side, const char *text)
{
    char *masked = mask_root(side, text);
    if (strlen(masked) > LONGEST_MASKED)
        return masked;
    masked = replace(masked, patterns()->word, mask_node, side);
    masked = replace(masked, patterns()->date, mask_date, side);
    masked = replace(masked, patterns()->temporary, mask_temporary, side);
    return replace(masked, patterns()->number, mask_number, side);
}

/* A number that both have, as in python3, may be one job's id by chance. */
static gboolean is_alike_in_parts(const Comparison *comparison, const char *before, const char *after)
{
    g_auto(GStrv) a = g_strsplit_set(before, "/ ", -1), b = g_strsplit_set(after, "/ ", -1);
    if (g_strv_length(a) != g_strv_length(b) || g_strv_length(a) < 2 || strlen(before) > LONGEST_MASKED)
        return FALSE;
    for (guint i = 0; a[i]; i++) {
        if (g_str_equal(a[i], b[i]))
            continue;
        g_autofree char *first = side_mask(&comparison->before, a[i]);
        g_autofree char *second = side_mask(&comparison->after, b[i]);
        if (!g_str_equal(first, second))
            return FALSE;
    }
    return TRUE;
}

gboolean comparison_is_alike(const Comparison *comparison, const char *before, const char *after)
{
    if (!before || !after || g_str_equal(before, after))
        return !before == !after;
    g_autofree char *a = side_mask(&comparison->before, before), *b = side_mask(&comparison->after, after);
    return g_str_equal(a, b) || is_alike_in_parts(comparison, before, after);
}

gboolean side_has_from_module(const Side *side, const char *path)
{
    /* So that a module's top directory and its own file count too. */
    int length = (int)strlen(path) - (g_str_has_suffix(path, ".lua") ? (int)strlen(".lua") : 0);
    g_autofree char *directory = g_strdup_printf("%.*s/", length, path);
    for (guint i = 0; i < side->modules->len; i++) {
        if (module_tree_has(side->modules->pdata[i], directory))
            return TRUE;
    }
    return FALSE;
}

gboolean side_has_from_package(const Side *side, const char *path)
{
    static const char *const marks[] = {"/site-packages/", "/dist-packages/", "/lib-dynload/",
                                        "/__pycache__/",   ".dist-info/",     ".egg-info/",
                                        ".libs/"};
    for (gsize i = 0; i < G_N_ELEMENTS(marks); i++) {
        const char *found = strstr(path, marks[i]);
        if (found && found > path && (*marks[i] == '/' || found[-1] != '/'))
            return TRUE;
    }
    g_autofree char *ancestor = g_strdup(path);
    for (char *end = ancestor + strlen(ancestor); end && end > ancestor; end = strrchr(ancestor, '/')) {
        *end = '\0';
        if (g_hash_table_contains(side->package_paths, ancestor))
            return TRUE;
    }
    return FALSE;
}
