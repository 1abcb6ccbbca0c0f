#include "api/route.h"

#include <string.h>

#include "api/question.h"
#include "api/words.h"

static gboolean is_about_a_job(const Question *question)
{
    return g_strv_contains(question->parameters, "attempt");
}

static char *escape(const char *text)
{
    /* GLib would take such a path's bytes for UTF-8, and a client would take its dots for a directory. */
    GString *escaped = g_string_new(NULL);
    for (const char *next = text; *next; next++) {
        if (g_ascii_isalnum(*next) || strchr("-_,:", *next) || (*next == '.' && *text != '.'))
            g_string_append_c(escaped, *next);
        else
            g_string_append_printf(escaped, "%%%02X", (guchar)*next);
    }
    return g_string_free(escaped, FALSE);
}

char *api_route_format(const char *question, GHashTable *parameters)
{
    const Question *found = question_find(question, NULL);
    const char *job = is_about_a_job(found) ? g_hash_table_lookup(parameters, "job") : NULL;
    GString *target = g_string_new(API_ROOT);
    if (job) {
        g_autofree char *segment = escape(job);
        g_string_append_printf(target, "jobs/%s%s", segment, found == &question_show ? "" : "/");
    }
    g_string_append(target, found == &question_show ? "" : question);

    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, parameters);
    for (void *name, *value; g_hash_table_iter_next(&iterator, &name, &value);) {
        g_autofree char *escaped = escape(value);
        if (!job || !g_str_equal(name, "job"))
            g_string_append_printf(target, "%c%s=%s", strchr(target->str, '?') ? '&' : '?', (char *)name,
                                   escaped);
    }
    return g_string_free(target, FALSE);
}

const char *api_route_parse(const char *target, char **job)
{
    g_autofree char *path = g_strndup(target, strcspn(target, "?"));
    if (!g_str_has_prefix(path, API_ROOT))
        return NULL;
    g_auto(GStrv) segments = g_strsplit(path + strlen(API_ROOT), "/", 3);
    if (!segments[0])
        return NULL;
    if (!segments[1]) {
        const Question *found = question_find(segments[0], NULL);
        return found && !is_about_a_job(found) ? found->name : NULL;
    }
    const Question *found = segments[2] ? question_find(segments[2], NULL) : &question_show;
    if (!g_str_equal(segments[0], "jobs") || !found || !is_about_a_job(found) ||
        (segments[2] && found == &question_show))
        return NULL;
    return (*job = g_uri_unescape_string(segments[1], NULL)) ? found->name : NULL;
}

char *api_credential_payload(const char *url, const char *target)
{
    g_autofree char *lower = g_ascii_strdown(url, -1);
    return g_strconcat("jobtrail GET ", lower, target, NULL);
}

GStrv api_split_urls(const char *list)
{
    GStrv urls = words_split(list);
    for (char **url = urls; *url; url++) {
        while (g_str_has_suffix(*url, "/"))
            (*url)[strlen(*url) - 1] = '\0';
    }
    return urls;
}
