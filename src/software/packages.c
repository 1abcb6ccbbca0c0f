#include "software/packages.h"

#include <string.h>

#include "base/path.h"
#include "software/packages/language.h"
#include "software/packages/metadata.h"

enum {
    MOST_MARKED_BYTES = 256 * 1024
};

const char *const package_endings[] = {".pyc",     ".py", ".pth", "Info.rds", ".m",
                                       "/PKG_ADD", ".p",  ".jl",  ".ji",      NULL};

static const Language *const languages[] = {&python_language, &r_language, &octave_language, &matlab_language,
                                            &julia_language};

struct PackageWatch {
    gboolean speaks[G_N_ELEMENTS(languages)];
    Trail trail;
};

gboolean trail_has(const Trail *trail, const char *mark)
{
    return g_hash_table_contains(trail->marks, mark);
}

gboolean trail_mark(Trail *trail, const char *mark)
{
    if (trail_has(trail, mark))
        return FALSE;
    if (trail->marked_bytes > MOST_MARKED_BYTES) {
        g_hash_table_remove_all(trail->marks);
        trail->marked_bytes = 0;
    }
    trail->marked_bytes += strlen(mark) + 1;
    return g_hash_table_add(trail->marks, g_strdup(mark));
}

json_t *trail_ask(Trail *trail, const char *path)
{
    if (!trail_mark(trail, path))
        return NULL;
    json_t *question = json_object();
    json_put_text(question, "path", path);
    return question;
}

static void look_for_runtimes(PackageWatch *watch, const char *code)
{
    static GRegex *runtimes[G_N_ELEMENTS(languages)];
    static gsize compiled;
    if (g_once_init_enter(&compiled)) {
        for (gsize i = 0; i < G_N_ELEMENTS(languages); i++)
            runtimes[i] = g_regex_new(languages[i]->runtime, G_REGEX_RAW, 0, NULL);
        g_once_init_leave(&compiled, 1);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(languages); i++)
        watch->speaks[i] = watch->speaks[i] || g_regex_match(runtimes[i], path_name(code), 0, NULL);
}

PackageWatch *package_watch_new(const char *executable)
{
    PackageWatch *watch = g_new0(PackageWatch, 1);
    watch->trail.marks = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    watch->trail.path_files = g_ptr_array_new_with_free_func(g_free);
    if (executable)
        look_for_runtimes(watch, executable);
    return watch;
}

void package_watch_free(PackageWatch *watch)
{
    if (!watch)
        return;
    g_hash_table_unref(watch->trail.marks);
    g_ptr_array_unref(watch->trail.path_files);
    g_free(watch);
}

json_t *package_watch_note(PackageWatch *watch, const char *path, gboolean mapped)
{
    if (*path != '/')
        return NULL;
    if (mapped)
        look_for_runtimes(watch, path);
    for (gsize i = 0; i < G_N_ELEMENTS(languages); i++) {
        json_t *question = watch->speaks[i] ? languages[i]->note(&watch->trail, path, mapped) : NULL;
        if (question) {
            json_put_text(question, "language", languages[i]->name);
            return question;
        }
    }
    return NULL;
}

void packages_inspect(const json_t *question, RecordBatch *answer)
{
    g_autofree char *language = json_dup_text(question, "language");
    g_autofree char *path = json_dup_text(question, "path");
    for (gsize i = 0; path && *path == '/' && i < G_N_ELEMENTS(languages); i++) {
        if (g_strcmp0(language, languages[i]->name) != 0)
            continue;
        PackageRecord *package = languages[i]->inspect(path, question);
        if (package) {
            package->language = g_strdup(language);
            g_ptr_array_add(answer, package);
        }
    }
}
