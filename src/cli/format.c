#include "cli/format.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "base/list.h"
#include "base/signals.h"
#include "base/units.h"
#include "record/record.h"

double field_figure(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

gint64 field_time(const json_t *object, const char *name)
{
    const char *text = json_get_text(object, name);
    gint64 time_us;
    return text && clock_parse(text, &time_us) ? time_us : UNKNOWN;
}

gboolean field_is(const json_t *object, const char *name, const char *text)
{
    return g_strcmp0(json_get_text(object, name), text) == 0;
}

gboolean field_varies(const json_t *objects, const char *name)
{
    json_t *first = json_object_get(json_array_get(objects, 0), name);
    for (gsize i = 1; i < json_array_size(objects); i++) {
        if (!json_equal(first, json_object_get(json_array_get(objects, i), name)))
            return TRUE;
    }
    return FALSE;
}

gboolean field_is_ever_true(const json_t *objects, const char *name)
{
    for (gsize i = 0; i < json_array_size(objects); i++) {
        if (json_is_true(json_object_get(json_array_get(objects, i), name)))
            return TRUE;
    }
    return FALSE;
}

const char *format_text(Page *page, const json_t *object, const char *name)
{
    const char *text = page_keep(page, json_dup_text(object, name));
    return text && *text ? text : NULL;
}

const char *format_integer(Page *page, const json_t *object, const char *name)
{
    gint64 number = json_get_number(object, name);
    return number == UNKNOWN ? NULL : page_printf(page, "%" G_GINT64_FORMAT, number);
}

static gint64 to_integer(double figure)
{
    return llround(fmax(-0x1p62, fmin(figure, 0x1p62)));
}

const char *format_bytes(Page *page, double bytes)
{
    return isfinite(bytes) ? page_keep(page, units_format_size(to_integer(bytes))) : NULL;
}

const char *format_seconds(Page *page, double seconds)
{
    return isfinite(seconds) ? page_keep(page, units_format_duration(to_integer(seconds * SECOND_US))) : NULL;
}

const char *format_decimal(Page *page, double number)
{
    if (!isfinite(number))
        return NULL;
    return page_printf(page, "%.*f", (number < 9.995) + (number < 99.95), number);
}

const char *format_rate(Page *page, double bytes_per_second)
{
    return isfinite(bytes_per_second) ? page_join(page, format_bytes(page, bytes_per_second), "", "/s")
                                      : NULL;
}

const char *format_percent(Page *page, double percent)
{
    return isfinite(percent) ? page_printf(page, "%.0f%%", percent) : NULL;
}

const char *format_estimate(Page *page, const json_t *object, const char *text)
{
    return text && json_is_true(json_object_get(object, "estimated")) ? page_join(page, "~", "", text) : text;
}

const char *format_size(Page *page, const json_t *object, const char *name)
{
    return format_bytes(page, field_figure(object, name));
}

const char *format_duration(Page *page, const json_t *object, const char *name)
{
    return format_seconds(page, field_figure(object, name));
}

const char *format_time(Page *page, const json_t *object, const char *name)
{
    gint64 time_us = field_time(object, name);
    g_autoptr(GDateTime) time =
        time_us == UNKNOWN ? NULL : g_date_time_new_from_unix_local(time_us / SECOND_US);
    return time ? page_keep(page, g_date_time_format(time, "%Y-%m-%d %H:%M:%S")) : NULL;
}

const char *format_signal(Page *page, const json_t *object, const char *name)
{
    gint64 number = json_get_number(object, name);
    return number > 0 ? page_keep(page, signal_name(number)) : NULL;
}

static gboolean needs_quotes(const char *word)
{
    for (const char *at = word; *at; at++) {
        if (!g_ascii_isalnum(*at) && !strchr("%+,-./:=@_", *at) && (guchar)*at < 0x80)
            return TRUE;
    }
    return *word == '\0';
}

const char *format_command(Page *page, const json_t *object, const char *name)
{
    g_autoptr(GBytes) words = json_dup_list(object, name);
    g_autoptr(GString) command = g_string_new(NULL);
    for (const char *word = NULL; (word = list_next(words, word));) {
        g_autofree char *quoted = needs_quotes(word) ? g_shell_quote(word) : NULL;
        g_string_append_printf(command, "%s%s", command->len ? " " : "", quoted ? quoted : word);
    }
    return command->len ? page_keep(page, g_strdup(command->str)) : NULL;
}

/* The length of a name without the number that ends it. */
static int stem_length(const char *name)
{
    int length = (int)strlen(name);
    while (length > 0 && g_ascii_isdigit(name[length - 1]))
        length--;
    return length;
}

static gboolean shares_stem(const char *first, const char *second)
{
    int length = stem_length(first);
    return second && stem_length(second) == length && first[length] && second[length] &&
           strncmp(first, second, length) == 0;
}

static gboolean is_successor(const char *number, const char *next)
{
    g_autofree char *expected =
        g_strdup_printf("%0*" G_GUINT64_FORMAT, (int)strlen(number), g_ascii_strtoull(number, NULL, 10) + 1);
    return g_str_equal(expected, next);
}

/* Adds the nodes from `node` on that share its stem. Returns the next one. */
static const char *append_ranges(GString *text, GBytes *nodes, const char *node)
{
    int stem = stem_length(node);
    g_string_append_printf(text, "%.*s[%s", stem, node, node + stem);
    for (const char *first = node;;) {
        const char *next = list_next(nodes, node);
        gboolean more = shares_stem(node, next);
        if (!more || !is_successor(node + stem, next + stem)) {
            if (node != first)
                g_string_append_printf(text, "-%s", node + stem);
            g_string_append(text, more ? "," : "]");
            if (!more)
                return next;
            g_string_append(text, next + stem);
            first = next;
        }
        node = next;
    }
}

const char *format_nodes(Page *page, const json_t *object, const char *name)
{
    g_autoptr(GBytes) nodes = json_dup_list(object, name);
    g_autoptr(GString) text = g_string_new(NULL);
    for (const char *node = list_next(nodes, NULL); node;) {
        g_string_append(text, text->len ? "," : "");
        if (shares_stem(node, list_next(nodes, node))) {
            node = append_ranges(text, nodes, node);
        } else {
            g_string_append(text, node);
            node = list_next(nodes, node);
        }
    }
    return text->len ? page_keep(page, g_strdup(text->str)) : NULL;
}

const char *format_nodes_of(Page *page, const GPtrArray *objects)
{
    g_autoptr(json_t) places = json_pack("{s:[]}", "nodes");
    json_t *previous = NULL;
    for (guint i = 0; i < objects->len; i++) {
        json_t *node = json_object_get(objects->pdata[i], "node");
        if (json_is_string(node) && !json_equal(node, previous))
            json_array_append(json_object_get(places, "nodes"), node);
        previous = node;
    }
    return format_nodes(page, places, "nodes");
}

const char *format_count(Page *page, gint64 count, const char *one, const char *many)
{
    return count == UNKNOWN ? NULL
                            : page_printf(page, "%" G_GINT64_FORMAT " %s", count, count == 1 ? one : many);
}

const char *format_labelled(Page *page, const char *label, const char *text)
{
    return text ? page_join(page, label, " ", text) : NULL;
}

const char *format_user(Page *page, const json_t *object)
{
    const char *user = format_text(page, object, "user");
    return user ? user : format_integer(page, object, "uid");
}

const char *format_software(Page *page, const json_t *object)
{
    const char *name =
        page_join(page, format_text(page, object, "software"), " ", format_text(page, object, "version"));
    gboolean own = json_is_true(json_object_get(object, "user_compiled"));
    return page_join(page, name, " ", own ? "(user compiled)" : NULL);
}

const char *format_job_id(Page *page, const json_t *job)
{
    const char *alias = format_text(page, job, "alias");
    return alias ? alias : format_text(page, job, "id");
}

const char *format_job_time(Page *page, const json_t *job)
{
    /* Schedulers count whole seconds. */
    double seconds = field_figure(json_object_get(job, "used"), "seconds");
    return seconds == 0 ? "<1 s" : format_seconds(page, seconds);
}

Style format_job_style(const json_t *job)
{
    if (field_is(job, "state", "completed"))
        return STYLE_GOOD;
    if (field_is(job, "state", "running"))
        return STYLE_ACCENT;
    if (field_is(job, "state", "pending") || field_is(job, "state", "unknown"))
        return STYLE_PLAIN;
    return field_is(job, "state", "cancelled") || field_is(job, "state", "preempted") ? STYLE_WARNING
                                                                                      : STYLE_BAD;
}
