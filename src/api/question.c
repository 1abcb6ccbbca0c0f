#include "api/question.h"

#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MOST_CHOICES_NAMED = 8
};

const char *request_text(const Request *request, const char *name)
{
    return g_hash_table_lookup(request->parameters, name);
}

gboolean request_check_rows(const Request *request, gint64 rows, GError **error)
{
    return request->most_rows == 0 || rows <= request->most_rows || api_fail_too_large(error);
}

static gboolean refuse_value(const char *name, const char *text, const char *advice, GError **error)
{
    return fail(error, ERROR_USAGE, "--%s cannot be \"%s\" (give %s)", name, text, advice);
}

gboolean request_flag(const Request *request, const char *name, gboolean *value, GError **error)
{
    const char *text = request_text(request, name);
    if (!text)
        return TRUE;
    *value = g_str_equal(text, "true");
    return *value || g_str_equal(text, "false") || refuse_value(name, text, "true or false", error);
}

gboolean request_count(const Request *request, const char *name, gint64 *value, GError **error)
{
    const char *text = request_text(request, name);
    if (!text || (text_to_integer(text, value) && *value >= 0))
        return TRUE;
    return refuse_value(name, text, "a whole number, 0 or more", error);
}

gboolean request_time(const Request *request, const char *name, gint64 *value, GError **error)
{
    const char *text = request_text(request, name);
    if (!text || clock_parse(text, value))
        return TRUE;
    /* A bare number could as well be a year, so a duration needs its unit. */
    gint64 ago_us;
    if (!units_parse_duration(text, &ago_us) || !g_ascii_isalpha(text[strlen(text) - 1]))
        return refuse_value(name, text, "a date such as 2026-01-05 or 2026-01-05T10:00, or an age such as 2h",
                            error);
    *value = g_get_real_time() - ago_us;
    return TRUE;
}

gboolean request_duration(const Request *request, const char *name, gint64 *value, GError **error)
{
    const char *text = request_text(request, name);
    if (!text || (units_parse_duration(text, value) && *value > 0))
        return TRUE;
    return refuse_value(name, text, "a duration such as 30s or 5m", error);
}

gboolean request_word(const Request *request, const char *name, const char *const *words, gint64 *value,
                      GError **error)
{
    const char *text = request_text(request, name);
    for (gint64 i = 0; text && words[i]; i++) {
        if (g_str_equal(text, words[i])) {
            *value = i;
            return TRUE;
        }
    }
    g_autofree char *choices = g_strjoinv(", ", (char **)words);
    return !text || fail(error, ERROR_USAGE, "--%s cannot be \"%s\" (choose from %s)", name, text, choices);
}

gboolean request_span(const Request *request, gint64 *since_us, gint64 *until_us, GError **error)
{
    if (!request_time(request, "since", since_us, error) || !request_time(request, "until", until_us, error))
        return FALSE;
    if (*until_us != UNKNOWN && *since_us > *until_us)
        return fail(error, ERROR_USAGE, "--since %s is later than --until %s (swap them)",
                    request_text(request, "since"), request_text(request, "until"));
    return TRUE;
}

char *request_dup_mount(const Request *request)
{
    char *path = g_strdup(request_text(request, "mount"));
    for (gsize length = path ? strlen(path) : 0; length > 1 && path[length - 1] == '/'; length--)
        path[length - 1] = '\0';
    return path;
}

void request_user(const Request *request, const char **name, gint64 *uid)
{
    const char *user = request_text(request, "user");
    gint64 number;
    if (text_to_integer(user, &number))
        *uid = number;
    else
        *name = user;
}

gboolean request_read_selector(const Request *request, JobSelector *selector, GError **error)
{
    *selector = (JobSelector){request_text(request, "cluster"), request_text(request, "job"), UNKNOWN};
    if (!selector->job || !*selector->job)
        return fail(error, ERROR_USAGE, "no job was named (give its id, or \"last\" for your latest)");
    return request_count(request, "attempt", &selector->attempt, error);
}

Job *request_load_job(const Request *request, JobParts parts, GError **error)
{
    JobSelector selector;
    if (!request_read_selector(request, &selector, error))
        return NULL;
    return store_load_job(request->store, request->viewer, &selector, parts, error);
}

gboolean request_accepts(const Request *request, const char *name, const char *value)
{
    const char *wanted = request_text(request, name);
    return !wanted || g_strcmp0(wanted, value) == 0;
}

void choices_offer(Choices *choices, const char *value)
{
    if (!choices->wanted || !value)
        return;
    choices->found |= g_str_equal(choices->wanted, value);
    if (!choices->others)
        choices->others = g_ptr_array_new_with_free_func(g_free);
    if (choices->others->len <= MOST_CHOICES_NAMED &&
        !g_ptr_array_find_with_equal_func(choices->others, value, g_str_equal, NULL))
        g_ptr_array_add(choices->others, g_strdup(value));
}

void choices_clear(Choices *choices)
{
    g_clear_pointer(&choices->others, g_ptr_array_unref);
}

gboolean choices_check(const Choices *choices, const Request *request, const char *what, GError **error)
{
    if (!choices->wanted || choices->found)
        return TRUE;
    fail(error, ERROR_NOT_FOUND, "job %s has no %s for %s \"%s\"", request_text(request, "job"), what,
         choices->name, choices->wanted);
    if (!choices->others)
        return error_advise(error, "it has none for any %s", choices->name);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < MIN(choices->others->len, MOST_CHOICES_NAMED); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", (const char *)choices->others->pdata[i]);
    return error_advise(error, "choose from %s%s", names->str,
                        choices->others->len > MOST_CHOICES_NAMED ? " and others" : "");
}

gboolean request_check_choice(const Request *request, const char *name, const RecordBatch *records,
                              gsize offset, const char *what, GError **error)
{
    Choices choices = {name, request_text(request, name)};
    for (guint i = 0; i < records->len; i++)
        choices_offer(&choices, G_STRUCT_MEMBER(char *, records->pdata[i], offset));
    gboolean found = choices_check(&choices, request, what, error);
    choices_clear(&choices);
    return found;
}
