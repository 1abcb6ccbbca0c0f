#include "software/packages/metadata.h"

#include <string.h>

#include "base/order.h"
#include "software/user_file.h"

enum {
    LONGEST_NAME = 100,
    LONGEST_VERSION = 64,
    MOST_ENTRIES = 20000,
};

static gboolean consists_of(const char *text, const char *punctuation, gsize longest)
{
    gsize length = 0;
    while (g_ascii_isalnum(text[length]) || (text[length] && strchr(punctuation, text[length])))
        length++;
    return !text[length] && length <= longest;
}

PackageRecord *package_new(const char *name, const char *version, const char *path)
{
    if (!name || !(g_ascii_isalnum(*name) || *name == '_') || !consists_of(name, "._-+ &()", LONGEST_NAME))
        return NULL;
    PackageRecord *package = record_new(RECORD_PACKAGE);
    package->name = g_strdup(name);
    package->path = g_strdup(path);
    if (version && g_ascii_isdigit(version[*version == 'v']) &&
        consists_of(version, "._-+!~", LONGEST_VERSION))
        package->version = g_strdup(version);
    return package;
}

char *metadata_read(const char *directory, const char *name, gsize limit)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(GBytes) bytes = user_file_read(path, limit);
    if (!bytes)
        return NULL;
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (size == limit)
        while (size > 0 && data[size - 1] != '\n')
            size--;
    return g_strndup(size ? data : "", size);
}

char *metadata_match(const char *text, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return text && g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}

char *metadata_field(const char *text, const char *key)
{
    g_autofree char *pattern = g_strdup_printf("(?i)^%s:([^\\r\\n]*)", key);
    char *value = metadata_match(text, pattern);
    return value ? g_strstrip(value) : NULL;
}

GPtrArray *metadata_list(const char *directory, const char *const *endings)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);
    const char *name;
    for (guint count = 0; listing && count < MOST_ENTRIES && (name = g_dir_read_name(listing)); count++)
        for (const char *const *ending = endings; *ending; ending++)
            if (g_str_has_suffix(name, *ending))
                g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, order_texts);
    return names;
}
