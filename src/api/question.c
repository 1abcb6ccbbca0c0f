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

void request_user(const Request *request, const char **name, gint64 *uid)
{
    const char *user = request_text(request, "user");
    gint64 number;
    if (text_to_integer(user, &number))
        *uid = number;
    else
        *name = user;
}

Job *request_load_job(const Request *request, JobParts parts, GError **error)
{
    JobSelector selector = {request_text(request, "cluster"), request_text(request, "job"), UNKNOWN};
    if (!selector.job || !*selector.job) {
        fail(error, ERROR_USAGE, "no job was named (give its id, or \"last\" for your latest)");
        return NULL;
    }
    if (!request_count(request, "attempt", &selector.attempt, error))
        return NULL;
    return store_load_job(request->store, request->viewer, &selector, parts, error);
}

gboolean request_accepts(const Request *request, const char *name, const char *value)
{
    const char *wanted = request_text(request, name);
    return !wanted || g_strcmp0(wanted, value) == 0;
}

gboolean request_check_choice(const Request *request, const char *name, const RecordBatch *records,
                              gsize offset, const char *what, GError **error)
{
    const char *wanted = request_text(request, name);
    if (!wanted)
        return TRUE;
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) choices = g_string_new(NULL);
    for (guint i = 0; i < records->len; i++) {
        char *value = G_STRUCT_MEMBER(char *, records->pdata[i], offset);
        if (g_strcmp0(value, wanted) == 0)
            return TRUE;
        if (value && g_hash_table_add(seen, value) && g_hash_table_size(seen) <= MOST_CHOICES_NAMED)
            g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", value);
    }
    fail(error, ERROR_NOT_FOUND, "job %s has no %s for %s \"%s\"", request_text(request, "job"), what, name,
         wanted);
    if (choices->len == 0)
        return error_advise(error, "it has none for any %s", name);
    return error_advise(error, "choose from %s%s", choices->str,
                        g_hash_table_size(seen) > MOST_CHOICES_NAMED ? " and others" : "");
}
