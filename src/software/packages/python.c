/* Which of the files that Python opens are imports. */
#include "software/packages/python.h"

#include <string.h>

#include "base/list.h"
#include "base/path.h"
#include "software/packages/metadata.h"

enum {
    MOST_PATH_FILES = 64
};

/* These are loaded at every start, whatever the program. */
static const char *const start_up_hooks[] = {"sitecustomize", "usercustomize", "apport_python_hook",
                                             "abrt_exception_handler3", NULL};

/* Namespaces that several distributions share, and that some give an __init__.py. */
static const char *const namespaces[] = {"/azure",  "/backports",     "/google", "/google/cloud", "/jaraco",
                                         "/lazr",   "/mpl_toolkits",  "/nvidia", "/paste",        "/repoze",
                                         "/ruamel", "/sphinxcontrib", "/zc",     "/zope"};

gsize python_namespace_length(const char *directory)
{
    for (gsize i = 0; i < G_N_ELEMENTS(namespaces); i++)
        if (g_str_has_suffix(directory, namespaces[i]))
            return strlen(namespaces[i]);
    return 0;
}

gsize python_site_length(const char *path)
{
    static const char *const endings[] = {"/site-packages/", "/dist-packages/", ".egg/"};
    gsize length = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(endings); i++) {
        const char *found = g_strrstr(path, endings[i]);
        if (found)
            length = MAX(length, found - path + strlen(endings[i]) - 1);
    }
    return length;
}

/* Matches lib/python3.11/, lib64/python3.13t/, lib/pypy3.10/ and lib-python/3/. */
static gboolean is_standard(const char *path)
{
    static GRegex *standard;
    if (g_once_init_enter(&standard))
        g_once_init_leave(&standard, g_regex_new("/lib(64)?/(python|pypy)\\d\\.\\d+t?/|/lib(-python|_pypy)/",
                                                 G_REGEX_RAW, 0, NULL));
    return g_regex_match(standard, path, 0, NULL);
}

/* The module that a file is the source, cache or extension of. */
static char *module_of(const char *path)
{
    const char *name = path_name(path);
    GString *module = g_string_new_len(path, name - path);
    if (g_str_has_suffix(module->str, "/__pycache__/"))
        g_string_truncate(module, module->len - strlen("__pycache__/"));
    return g_string_free(g_string_append_len(module, name, strcspn(name, ".")), FALSE);
}

/* A .pth file that is torch's checkpoint is not in a site directory. */
static void note_path_file(Trail *trail, const char *path, gsize site_length)
{
    if (site_length == 0 || path + site_length + 1 != path_name(path) ||
        g_str_has_suffix(path, "-nspkg.pth") || g_str_has_suffix(path, "/distutils-precedence.pth") ||
        g_str_has_suffix(path, "/_virtualenv.pth") ||
        g_ptr_array_find_with_equal_func(trail->path_files, path, g_str_equal, NULL))
        return;
    if (trail->path_files->len == MOST_PATH_FILES)
        g_ptr_array_remove_index(trail->path_files, 0);
    g_ptr_array_add(trail->path_files, g_strdup(path));
}

/* A package's __init__ is opened before all else in it, and so speaks for all of it. */
static gboolean is_in_known_package(const Trail *trail, const char *mark, gsize site_length)
{
    g_autoptr(GString) init = g_string_new(NULL);
    for (const char *slash = strchr(mark + site_length + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        g_string_append(g_string_append_len(g_string_truncate(init, 0), mark, slash - mark), PYTHON_INIT);
        if (trail_has(trail, init->str))
            return TRUE;
    }
    return FALSE;
}

/* Pure Python under a private name is a hook such as _distutils_hack, or comes with a public module. */
static gboolean names_a_distribution(const char *relative, gboolean extension)
{
    return !strpbrk(relative, ".-") && (*relative != '_' || extension);
}

static gboolean is_shared_or_hook(const char *module)
{
    g_autofree char *directory = g_path_get_dirname(module);
    return g_str_has_suffix(module, PYTHON_INIT) ? python_namespace_length(directory) > 0
                                                 : g_strv_contains(start_up_hooks, path_name(module));
}

static json_t *ask_outside(Trail *trail, const char *module, gboolean source)
{
    /* With no editable install in sight, a lone source file is the job's script. */
    if (source && trail->path_files->len == 0 && !g_str_has_suffix(module, PYTHON_INIT))
        return NULL;
    json_t *question = trail_ask(trail, module);
    if (!question || trail->path_files->len == 0)
        return question;
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < trail->path_files->len; i++)
        list_append(list, trail->path_files->pdata[i]);
    g_autoptr(GBytes) path_files = g_string_free_to_bytes(list);
    json_put_list(question, "path_files", path_files);
    return question;
}

/* An installer reads sources to compile them. The mark is another, so that a later import is still asked
 * about. */
static json_t *ask_in_doubt(Trail *trail, const char *module, gsize site_length)
{
    g_autofree char *mark = g_strconcat("?", module, NULL);
    if (is_in_known_package(trail, mark, site_length + 1) || trail_has(trail, module) ||
        !trail_mark(trail, mark))
        return NULL;
    json_t *question = json_pack("{sb}", "compiling", TRUE);
    json_put_text(question, "path", module);
    return question;
}

static json_t *ask_about(Trail *trail, const char *path, gboolean mapped)
{
    gsize site_length = python_site_length(path);
    gboolean source = !mapped && g_str_has_suffix(path, ".py");
    gboolean extension = mapped && g_str_has_suffix(path, ".so") &&
                         (site_length || strstr(path, ".cpython-") || strstr(path, ".abi3."));
    if (!mapped && g_str_has_suffix(path, ".pth"))
        note_path_file(trail, path, site_length);
    if (!source && !extension && (mapped || !g_str_has_suffix(path, ".pyc")))
        return NULL;

    g_autofree char *module = module_of(path);
    if (site_length == 0 && is_standard(path)) {
        trail->compiles = trail->compiles || g_str_has_suffix(module, "/compileall");
        return NULL;
    }
    /* The source follows a cache that was stale. Python replaces that, which voids the question about it. */
    gboolean stale = source && trail_has(trail, module) && trail_mark(trail, path);
    if (stale)
        g_hash_table_remove(trail->marks, module);
    if (is_in_known_package(trail, module, site_length) || is_shared_or_hook(module))
        return NULL;
    if (site_length == 0)
        return ask_outside(trail, module, source);
    if (!names_a_distribution(module + site_length + 1, extension))
        return NULL;
    return source && trail->compiles && !stale ? ask_in_doubt(trail, module, site_length)
                                               : trail_ask(trail, module);
}

/* With PYTHONPYCACHEPREFIX, bytecode is in a tree that mirrors the sources' paths, without __pycache__. */
static json_t *note(Trail *trail, const char *path, gboolean mapped)
{
    json_t *question = ask_about(trail, path, mapped);
    if (question && !mapped && strstr(path_name(path), ".cpython-") && !strstr(path, "/__pycache__/"))
        json_object_set_new(question, "mirrored", json_true());
    return question;
}

const Language python_language = {
    "python",
    "^((platform-)?python|pypy)[\\d.]*[dmtu]*(-dbg|-c)?$|^lib(python|pypy)\\d.*\\.so|\\.cpython-.*\\.so$",
    note, python_inspect};
