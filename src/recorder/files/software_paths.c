#include "recorder/files/software_paths.h"

#include <string.h>

/* A word that ends in * is the start of a name. */
static const char *const system_trees[] = {
    "/usr/lib*",
    "/lib",
    "/lib64",
    "/usr/include",
    "/usr/local/lib*",
    "/usr/local/include",
    "/usr/share/locale*",
    "/usr/share/zoneinfo",
    "/usr/share/perl*",
    "/usr/share/lmod",
    "/usr/share/Modules",
    "/usr/share/modules",
    "/usr/share/octave",
    "/usr/share/R",
    NULL,
};

static const char *const trees[] = {
    "/site-packages", "/dist-packages", "/lib/python*",  "/lib64/python*", "/__pycache__", "/modulefiles",
    "/modules/all",   "/lmod/lmod",     "/site-library", "/R/library",     "/lib/perl*",   "/lib/gcc",
    "/include/c++",   "/node_modules",  "/.julia",       "/share/julia",   NULL,
};

static const char *const endings[] = {".so",          ".pyc",           ".rdb",        ".rdx", ".ji",
                                      "/ld.so.cache", "/ld.so.preload", "/pyvenv.cfg", NULL};

static gsize match(const char *text, const char *const *words)
{
    for (; *words; words++) {
        const char *word = *words;
        gsize length = 0;
        while (word[length] && word[length] == text[length] && word[length] != '*')
            length++;
        if (word[length] == '*')
            return length + strcspn(text + length, "/");
        if (!word[length] && (text[length] == '/' || !text[length]))
            return length;
    }
    return 0;
}

gsize software_tree_length(const char *path)
{
    gsize length = match(path, system_trees);
    if (length)
        return length;
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        if ((length = match(slash, trees)))
            return slash - path + length;
    }
    return 0;
}

gboolean software_has_name(const char *path)
{
    const char *name = strrchr(path, '/');
    name = name ? name : path;
    for (const char *const *ending = endings; *ending; ending++) {
        if (g_str_has_suffix(name, *ending))
            return TRUE;
    }
    const char *version = strstr(name, ".so.");
    return version && g_ascii_isdigit(version[strlen(".so.")]);
}

gboolean software_is_command(const char *path)
{
    g_autofree char *directory = g_path_get_dirname(path);
    return g_str_has_suffix(directory, "/bin") || g_str_has_suffix(directory, "/sbin");
}
