#include "software/link_libraries.h"

#include <glob.h>
#include <string.h>

#include "base/files.h"
#include "base/units.h"
#include "software/user_file.h"

enum {
    MOST_LIBRARIES = 1000,
    MOST_TRIES = 50000, /* of paths */
    MOST_SCRIPTS = 64,
    MOMENT_US = 50000,
    LARGEST_SCRIPT = 64 * KIB,
};

/* Where GNU ld looks after the directories of -L. A wrong machine's files are passed over anyway. */
static const char *const built_in_path[] = {
    "/usr/local/lib/*-linux-*", "/lib/*-linux-*", "/usr/lib/*-linux-*",
    "/usr/local/lib64",         "/lib64",         "/usr/lib64",
    "/usr/local/lib",           "/lib",           "/usr/lib",
};

typedef struct {
    const char *directory;
    const char *sysroot; /* "" for none */
    guint32 target;
    GPtrArray *path;
    gboolean has_built_in_path;
    GHashTable *asked; /* inputs that were looked for */
    GHashTable *found; /* paths */
    GPtrArray *libraries;
    guint tries;
    guint scripts;
} Search;

static void find_input(Search *search, const LinkInput *input, const char *script);

static void library_free(void *data)
{
    LinkLibrary *library = data;
    g_free(library->path);
    g_bytes_unref(library->symbols);
    g_free(library);
}

/* A path that begins with = or $SYSROOT lies below the sysroot. */
static char *expand_path(const Search *search, const char *path)
{
    gsize mark = *path == '=' ? 1 : g_str_has_prefix(path, "$SYSROOT") ? strlen("$SYSROOT") : 0;
    return mark ? g_strconcat(search->sysroot, path + mark, NULL) : link_path(search->directory, path);
}

/* A name, quoted or not, or a bracket. Comments and commas are passed over. */
static char *next_token(const char **text)
{
    const char *at = *text;
    while (*(at += strspn(at, " \t\r\n,;")) == '/' && at[1] == '*') {
        const char *end = strstr(at + 2, "*/");
        at = end ? end + 2 : strchr(at, '\0');
    }
    if (!*at)
        return NULL;
    gboolean quoted = *at == '"';
    at += quoted;
    gsize length = quoted ? strcspn(at, "\"") : MAX(1, strcspn(at, " \t\r\n,;()"));
    *text = at + length + (quoted && at[length]);
    return g_strndup(at, length);
}

/* Follows INPUT, GROUP and SEARCH_DIR, which is all that a script in a library's place has use for. */
static void follow_script(Search *search, int file, const char *path, gboolean static_only)
{
    g_autoptr(GBytes) script = search->scripts++ < MOST_SCRIPTS ? file_read_from(file, LARGEST_SCRIPT) : NULL;
    g_autofree char *command = NULL;
    int depth = 0;
    for (const char *rest = script ? g_bytes_get_data(script, NULL) : NULL; rest;) {
        g_autofree char *token = next_token(&rest);
        if (!token)
            break;
        if (g_str_equal(token, "(") || g_str_equal(token, ")")) {
            depth += *token == '(' ? 1 : -1;
        } else if (depth <= 0) {
            g_free(command);
            command = g_steal_pointer(&token);
        } else if (g_strcmp0(command, "SEARCH_DIR") == 0) {
            g_ptr_array_add(search->path, expand_path(search, token));
        } else if ((g_strcmp0(command, "INPUT") == 0 || g_strcmp0(command, "GROUP") == 0) &&
                   !g_str_equal(token, "AS_NEEDED")) {
            gboolean searched = g_str_has_prefix(token, "-l");
            find_input(search, &(LinkInput){token + (searched ? 2 : 0), searched, static_only}, path);
        }
    }
}

/* Whether the search for an input ends at this path. */
static gboolean try_file(Search *search, const char *directory, const char *name, gboolean static_only)
{
    if (search->tries++ >= MOST_TRIES || search->libraries->len >= MOST_LIBRARIES)
        return TRUE;
    g_autofree char *path = link_path(directory, name);
    auto_descriptor file = user_file_open(path);
    LinkFileType type = file < 0 ? (LinkFileType){0} : link_file_type(file);
    if (file < 0 || (type.target && search->target && type.target != search->target))
        return FALSE;
    g_autofree char *real = link_real_path(search->directory, path);
    if (real && type.kind == LINK_FILE_OTHER)
        follow_script(search, file, real, static_only);
    if (real && (type.kind == LINK_FILE_SHARED || type.kind == LINK_FILE_ARCHIVE) &&
        !g_hash_table_contains(search->found, real)) {
        LinkLibrary *library = g_new(LinkLibrary, 1);
        *library = (LinkLibrary){g_steal_pointer(&real), type.kind == LINK_FILE_SHARED};
        g_hash_table_add(search->found, library->path);
        g_ptr_array_add(search->libraries, library);
    }
    return TRUE;
}

/* Returns whether the path has grown. A compiler names enough directories, so this is seldom needed. */
static gboolean add_built_in_path(Search *search)
{
    guint before = search->path->len;
    for (gsize i = 0; !search->has_built_in_path && i < G_N_ELEMENTS(built_in_path); i++) {
        g_autofree char *pattern = g_strconcat(search->sysroot, built_in_path[i], NULL);
        glob_t matches = {0};
        glob(pattern, GLOB_ONLYDIR, NULL, &matches);
        for (gsize match = 0; match < matches.gl_pathc; match++)
            g_ptr_array_add(search->path, g_strdup(matches.gl_pathv[match]));
        globfree(&matches);
    }
    search->has_built_in_path = TRUE;
    return search->path->len > before;
}

/* Both names are tried in one directory before the next. `first` may be NULL. */
static void search_path(Search *search, const char *first, const char *second, gboolean static_only)
{
    for (guint i = 0; i < search->path->len || add_built_in_path(search); i++) {
        const char *directory = search->path->pdata[i];
        if ((first && try_file(search, directory, first, static_only)) ||
            try_file(search, directory, second, static_only))
            return;
    }
}

static void find_library(Search *search, const char *name, gboolean static_only)
{
    if (!g_hash_table_add(search->asked, g_strconcat(static_only ? "s" : "d", name, NULL)))
        return;
    if (*name == ':') {
        search_path(search, NULL, name + 1, static_only);
        return;
    }
    g_autofree char *shared = static_only ? NULL : g_strconcat("lib", name, ".so", NULL);
    g_autofree char *archive = g_strconcat("lib", name, ".a", NULL);
    search_path(search, shared, archive, static_only);
}

/* A script within the sysroot means its absolute paths to be there too. It looks for other files beside
 * itself, then in the working directory, then along the path. */
static void find_script_input(Search *search, const LinkInput *input, const char *script)
{
    if (g_path_is_absolute(input->name)) {
        gboolean rooted = g_str_has_prefix(script, search->sysroot) && script[strlen(search->sysroot)] == '/';
        g_autofree char *path = g_strconcat(rooted ? search->sysroot : "", input->name, NULL);
        try_file(search, "/", path, input->static_only);
        return;
    }
    g_autofree char *beside = g_path_get_dirname(script);
    g_autofree char *path = expand_path(search, input->name);
    if (!try_file(search, beside, input->name, input->static_only) &&
        !try_file(search, "/", path, input->static_only))
        search_path(search, NULL, input->name, input->static_only);
}

/* `script` is the one that names the input, or NULL. Objects may be thousands, and are not opened. */
static void find_input(Search *search, const LinkInput *input, const char *script)
{
    if (input->searched) {
        find_library(search, input->name, input->static_only);
    } else if (g_str_has_suffix(input->name, ".o")) {
        return;
    } else if (script) {
        find_script_input(search, input, script);
    } else {
        g_autofree char *path = expand_path(search, input->name);
        try_file(search, "/", path, input->static_only);
    }
}

static GPtrArray *find_libraries(const LinkLine *line, const char *directory, guint32 target)
{
    g_autofree char *sysroot =
        line->sysroot && *line->sysroot ? link_real_path(directory, line->sysroot) : NULL;
    g_autoptr(GPtrArray) path = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) found = g_hash_table_new(g_str_hash, g_str_equal);
    Search search = {
        .directory = directory,
        .sysroot = sysroot && !g_str_equal(sysroot, "/") ? sysroot : "",
        .target = target,
        .path = path,
        .asked = asked,
        .found = found,
        .libraries = g_ptr_array_new_with_free_func(library_free),
    };
    for (guint i = 0; i < line->search_path->len; i++)
        g_ptr_array_add(path, expand_path(&search, line->search_path->pdata[i]));
    for (guint i = 0; i < line->inputs->len; i++)
        find_input(&search, &g_array_index(line->inputs, LinkInput, i), NULL);
    return search.libraries;
}

/* All that the search depends on, but for the files. */
static char *describe_search(const LinkLine *line, const char *directory, guint32 target)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u\n%s\n%s\n", target, directory, line->sysroot ? line->sysroot : "");
    for (guint i = 0; i < line->search_path->len; i++)
        g_string_append_c(g_string_append(g_string_append_c(text, 'L'), line->search_path->pdata[i]), '\n');
    for (guint i = 0; i < line->inputs->len; i++) {
        const LinkInput *input = &g_array_index(line->inputs, LinkInput, i);
        if (input->searched || !g_str_has_suffix(input->name, ".o"))
            g_string_append_printf(text, "%d%d%s\n", input->searched, input->static_only, input->name);
    }
    return g_string_free(text, FALSE);
}

/* A build's links come in batches, after they have all ended, and most name the same libraries. Looking again
 * within a moment would find the same files. */
GPtrArray *link_find_libraries(const LinkLine *line, const char *directory, guint32 target)
{
    static char *last_search;
    static GPtrArray *last_found;
    static gint64 found_us;
    g_autofree char *search = describe_search(line, directory, target);
    gint64 now_us = g_get_monotonic_time();
    if (g_strcmp0(search, last_search) != 0 || now_us - found_us > MOMENT_US) {
        g_clear_pointer(&last_found, g_ptr_array_unref);
        g_free(last_search);
        last_search = g_steal_pointer(&search);
        last_found = find_libraries(line, directory, target);
        found_us = now_us;
    }
    return g_ptr_array_ref(last_found);
}
