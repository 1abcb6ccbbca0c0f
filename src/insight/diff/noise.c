/* Tells what differs in every run, or follows from another difference, from what a user changed. */
#include <string.h>

#include "base/clock.h"
#include "insight/diff/comparison.h"
#include "insight/module_tree.h"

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

static gboolean is_own_id(const Side *side, const char *digits)
{
    const JobStateRecord *state = side->job->state;
    const char *number = digits + strspn(digits, "0");
    return *number && (is_id(state->head.job, number) || is_id(state->alias, number) ||
                       is_id(state->submission_job, number));
}

static gboolean is_own_time(const Side *side, const char *digits)
{
    g_autofree char *seconds = g_strndup(digits, EPOCH_DIGITS);
    return strlen(seconds) == EPOCH_DIGITS && is_during(side, g_ascii_strtoll(seconds, NULL, 10));
}

/* A short id, alone or as in python3 and 3.11, is as likely to be something else. */
static gboolean is_short_id(const Side *side, const GMatchInfo *match, const char *number, char **parts)
{
    const char *text = g_match_info_get_string(match);
    int start, end;
    g_match_info_fetch_pos(match, 0, &start, &end);
    if ((start == 0 && !text[end]) || (start > 0 && g_ascii_isalpha(text[start - 1])) ||
        g_ascii_isalpha(text[end]))
        return FALSE;
    return g_strcmp0(number, side->job->state->head.job) == 0 ||
           (is_own_id(side, parts[0]) &&
            (!parts[1] || (!parts[2] && g_hash_table_contains(side->pids, parts[1]))));
}

/* The match may have dots in it. */
static gboolean mask_number(const GMatchInfo *match, GString *out, void *context)
{
    const Side *side = context;
    g_autofree char *number = g_match_info_fetch(match, 0);
    g_auto(GStrv) parts = g_strsplit(number, ".", -1);
    gboolean whole = is_own_time(side, parts[0]) || is_short_id(side, match, number, parts);
    gboolean stands_alone = g_str_equal(number, g_match_info_get_string(match));
    for (char **part = parts; *part; part++) {
        gboolean own =
            strlen(*part) >= SHORTEST_TELLING_NUMBER &&
            (is_own_id(side, *part) || (!stands_alone && g_hash_table_contains(side->pids, *part)));
        g_string_append(g_string_append(out, part == parts ? "" : "."), whole || own ? "<number>" : *part);
    }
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

gboolean comparison_is_alike(const Comparison *comparison, const char *before, const char *after)
{
    if (!before || !after || g_str_equal(before, after))
        return !before == !after;
    g_autofree char *a = side_mask(&comparison->before, before), *b = side_mask(&comparison->after, after);
    return g_str_equal(a, b);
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
