#include "software/rules/codes.h"

#include <string.h>

#include "software/rules/words.h"

#define MAX_KEY_BYTES 64
#define DIGITS "0123456789"

typedef struct {
    GHashTable *names;
    GHashTable *executables;
} Index;

static gboolean make_key(const char *name, gsize size, char key[MAX_KEY_BYTES])
{
    if (size >= MAX_KEY_BYTES)
        return FALSE;
    for (gsize i = 0; i < size; i++) {
        if (!strchr(" -_", name[i]))
            *key++ = g_ascii_tolower(name[i]);
    }
    *key = '\0';
    return TRUE;
}

static void index_name(Index *index, const char *name, const Code *code)
{
    char key[MAX_KEY_BYTES];
    if (make_key(name, strlen(name), key))
        g_hash_table_insert(index->names, g_strdup(key), (void *)code);
}

static void *index_codes(G_GNUC_UNUSED void *unused)
{
    static Index index;
    index.names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    index.executables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const Code *code = codes; code->name; code++) {
        g_auto(GStrv) aliases = g_strsplit(code->aliases, " ", -1);
        g_auto(GStrv) executables = g_strsplit(code->executables, " ", -1);
        index_name(&index, code->name, code);
        for (char **alias = aliases; *alias; alias++)
            index_name(&index, *alias, code);
        for (char **executable = executables; *executable; executable++)
            g_hash_table_insert(index.executables, g_strdup(*executable), (void *)code);
    }
    return &index;
}

static const Index *the_index(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, index_codes, NULL);
}

const Code *code_named(const char *name, gsize size)
{
    char key[MAX_KEY_BYTES];
    return make_key(name, size, key) ? g_hash_table_lookup(the_index()->names, key) : NULL;
}

static const Code *find_executable(const char *file, gsize size, char wildcard)
{
    char key[MAX_KEY_BYTES + 2];
    memcpy(key, file, size);
    key[size] = wildcard;
    key[size + 1] = '\0';
    return g_hash_table_lookup(the_index()->executables, key);
}

/* Whether a word ends just before `rest`. */
static gboolean is_boundary(const char *rest)
{
    return !*rest || word_is_separator(*rest) ||
           (!g_ascii_isdigit(rest[-1]) && word_is_version(rest) && *rest != 'r');
}

const Code *code_of_executable(const char *file)
{
    const char *target = strstr(file, "-linux-gnu-");
    file = target ? target + strlen("-linux-gnu-") : file;
    gsize length = strlen(file);
    if (length >= MAX_KEY_BYTES)
        return NULL;
    if (g_str_has_suffix(file, "Foam"))
        return code_named("OpenFOAM", strlen("OpenFOAM"));
    const Code *code = find_executable(file, length, '\0');
    for (gsize size = length; !code && size > 0; size--) {
        if (!is_boundary(file + size))
            continue;
        code = find_executable(file, size, '*');
        if (!code && !file[size + strspn(file + size, DIGITS ".-_")])
            code = find_executable(file, size, '#');
    }
    return code;
}

const Code *code_of_directory(const char *directory, const char **version)
{
    gsize length = strlen(directory);
    for (gsize size = MIN(length, MAX_KEY_BYTES); size > 0; size--) {
        const char *rest = directory + size;
        gboolean ends_word = is_boundary(rest) && !strchr("-_", rest[-1]);
        /* The 3 in python3.11 belongs to the version. */
        if (!ends_word || (*rest == '.' && g_ascii_isdigit(rest[-1]) && g_ascii_isdigit(rest[1])))
            continue;
        const Code *code = code_named(directory, size);
        if (!code)
            continue;
        *version = word_is_version(rest) ? rest : word_find_version(rest - 1);
        if (!*version && g_str_equal(code->name, "Gaussian") && word_is_version(directory + 1))
            *version = directory + 1;
        return code;
    }
    *version = NULL;
    return NULL;
}
