/* The scene's handling of text. */
#include <string.h>

#include "base/path.h"
#include "insight/failures/scene.h"

const char *scene_keep(const Scene *scene, char *text)
{
    g_ptr_array_add(scene->kept, text);
    return text;
}

const char *scene_printf(const Scene *scene, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return scene_keep(scene, text);
}

/* Each is compiled once, for all threads. */
static const GRegex *compile(const char *pattern)
{
    static GMutex lock;
    static GHashTable *compiled;
    g_mutex_lock(&lock);
    if (!compiled)
        compiled = g_hash_table_new(NULL, NULL);
    GRegex *regex = g_hash_table_lookup(compiled, pattern);
    if (!regex) {
        regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
        g_hash_table_insert(compiled, (void *)pattern, regex);
    }
    g_mutex_unlock(&lock);
    return regex;
}

const char *scene_match(const Scene *scene, const char *pattern, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!text || !g_regex_match(compile(pattern), text, 0, &match))
        return NULL;
    return scene_keep(scene, g_match_info_fetch(match, g_match_info_get_match_count(match) > 1));
}

static gboolean is_of_word(const char *place)
{
    return g_ascii_isalnum(*place) || *place == '_' || *place == '-' ||
           (*place == '.' && g_ascii_isalnum(place[1]));
}

gboolean has_word(const char *text, const char *word)
{
    for (const char *found = text; found && *word && (found = strstr(found, word)); found++) {
        if ((found == text || !is_of_word(found - 1)) && !is_of_word(found + strlen(word)))
            return TRUE;
    }
    return FALSE;
}

const char *base_name(const char *path)
{
    return path ? path_name(path) : "";
}

gboolean is_under(const char *path, const char *directory)
{
    if (!path || !directory || !*directory || !g_str_has_prefix(path, directory))
        return FALSE;
    gsize length = strlen(directory);
    return !path[length] || path[length] == '/' || directory[length - 1] == '/';
}
