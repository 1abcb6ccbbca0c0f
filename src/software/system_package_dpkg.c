/* dpkg keeps a list of files for each package, and no index. The lists run to many megabytes, so the
 * likeliest are read first. */
#include "software/system_package_sources.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"
#include "base/units.h"
#include "software/user_file.h"
#include "software/window.h"

#define MAX_DIVERSION_BYTES MIB
#define LIKENESS_BYTES 3
#define TARGET_END "-linux-gnu-" /* x86_64-linux-gnu-gcc-12 is in gcc-12 */

/* Where Debian keeps the programs that most jobs run, when their own names do not tell. */
static const char *const usual_packages[] = {
    "coreutils",
    "util-linux",
    "findutils",
    "debianutils",
    "procps",
    "libc-bin",
    "diffutils",
    "perl-base",
    "slurm-client",
    "openmpi-bin",
    "openssh-client",
    "r-base-core",
    "binutils-x86-64-linux-gnu",
    "binutils-aarch64-linux-gnu",
    NULL,
};

typedef struct {
    const char *database;
    char *path;   /* as the list has it */
    char *alias;  /* the same file by way of a merged /usr, or NULL */
    char *not_in; /* a package whose file of this name is diverted; may be NULL */
    char *owner;  /* NAME or NAME:ARCHITECTURE */
} Search;

static void search_clear(Search *search)
{
    g_free(search->path);
    g_free(search->alias);
    g_free(search->not_in);
    g_free(search->owner);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

/* The alias is the path's end, so one pass finds both. */
static gboolean window_has_path(const Window *window, const Search *search)
{
    const char *end = search->alias ? search->alias : search->path;
    gsize size = strlen(end), start = strlen(search->path) - size;
    for (const char *found = window->text; (found = strstr(found + 1, end));) {
        const char *whole = (gsize)(found - window->text) > start ? found - start : found;
        if (found[size] == '\n' &&
            (found[-1] == '\n' || (whole[-1] == '\n' && g_str_has_prefix(whole, search->path))))
            return TRUE;
    }
    return FALSE;
}

static gboolean is_package(const char *owner, const char *name)
{
    gsize size = strcspn(owner, ":");
    return name && strlen(name) == size && strncmp(owner, name, size) == 0;
}

static gboolean try_package(Search *search, const char *package)
{
    g_autofree char *name = g_strconcat("info/", package, ".list", NULL);
    Window window;
    if (is_package(package, search->not_in) || !window_open(&window, search->database, name))
        return FALSE;
    while (!search->owner && window_advance(&window, strlen(search->path) + sizeof "/usr\n")) {
        if (window_has_path(&window, search))
            search->owner = g_strdup(package);
    }
    close(window.file);
    return search->owner != NULL;
}

static gboolean try_usual_packages(Search *search)
{
    const char *file = path_name(search->path), *target = strstr(file, TARGET_END);
    file = target ? target + strlen(TARGET_END) : file;
    g_autofree char *minimal = g_strconcat(file, "-minimal", NULL);
    if (try_package(search, minimal) || try_package(search, file))
        return TRUE;
    for (const char *const *package = usual_packages; *package; package++) {
        if (try_package(search, *package))
            return TRUE;
    }
    return FALSE;
}

/* Whether the package's first word, such as "gcc" or "r", is a word of the path or starts the file's name. */
static gboolean is_alike(const char *package, const char *path)
{
    if (g_ascii_strncasecmp(package, path_name(path), LIKENESS_BYTES) == 0)
        return TRUE;
    if (g_str_has_prefix(path, "/usr/lib/gcc/") && g_str_has_prefix(package, "cpp-"))
        return TRUE;
    gsize size = strcspn(package, "-:");
    for (const char *word = path; (word = strpbrk(word, "/-"));) {
        word++;
        if (g_ascii_strncasecmp(word, package, size) == 0 && !g_ascii_isalpha(word[size]))
            return TRUE;
    }
    return FALSE;
}

static GPtrArray *list_packages(const char *database)
{
    GPtrArray *packages = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = g_build_filename(database, "info", NULL);
    DIR *directory = opendir(path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        if (g_str_has_suffix(entry->d_name, ".list"))
            g_ptr_array_add(packages, g_strndup(entry->d_name, strlen(entry->d_name) - strlen(".list")));
    }
    if (directory)
        closedir(directory);
    return packages;
}

static gboolean try_all_packages(Search *search)
{
    g_autoptr(GPtrArray) packages = list_packages(search->database);
    /* Little in /opt is packaged, and what is lies in a directory named like its package. */
    gboolean only_alike = g_str_has_prefix(search->path, "/opt/");
    for (int alike = TRUE; alike >= only_alike; alike--) {
        for (guint i = 0; i < packages->len; i++) {
            if (is_alike(packages->pdata[i], search->path) == alike &&
                try_package(search, packages->pdata[i]))
                return TRUE;
        }
    }
    return FALSE;
}

static void look_for(Search *search, const char *path)
{
    g_free(search->path);
    g_clear_pointer(&search->alias, g_free);
    search->path = g_strdup(path);
    if (g_str_has_prefix(path, "/usr/bin/") || g_str_has_prefix(path, "/usr/sbin/") ||
        g_str_has_prefix(path, "/usr/lib"))
        search->alias = g_strdup(path + strlen("/usr"));
}

static gboolean is_sought(const Search *search, const char *path)
{
    return g_str_equal(path, search->path) || g_strcmp0(path, search->alias) == 0;
}

/* A diversion is three lines: a path, where other packages' files of that path go instead, and the package
 * that keeps the path (":" for the administrator). Returns the package that must have the file, or NULL. */
static char *follow_diversions(Search *search)
{
    g_autofree char *path = g_build_filename(search->database, "diversions", NULL);
    g_autoptr(GBytes) bytes = user_file_read(path, MAX_DIVERSION_BYTES);
    const char *text = bytes ? g_bytes_get_data(bytes, NULL) : NULL;
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    for (char **line = lines; line[0] && line[1] && line[2]; line += 3) {
        if (is_sought(search, line[0]))
            return g_strdup(line[2]);
        if (is_sought(search, line[1]) && *line[0] == '/' && strlen(line[0]) < PATH_MAX) {
            look_for(search, line[0]);
            search->not_in = g_strdup(line[2]);
            break;
        }
    }
    return NULL;
}

static gboolean try_diverter(Search *search, const char *diverter)
{
    g_autoptr(GPtrArray) packages = list_packages(search->database);
    for (guint i = 0; i < packages->len; i++) {
        if (is_package(packages->pdata[i], diverter) && try_package(search, packages->pdata[i]))
            return TRUE;
    }
    return FALSE;
}

gboolean dpkg_package_of(const char *database, const char *path, char **name, char **version)
{
    if (*path != '/' || strlen(path) >= PATH_MAX || strchr(path, '\n'))
        return FALSE;
    g_auto(Search) search = {database};
    look_for(&search, path);
    g_autofree char *diverter = follow_diversions(&search);
    if (diverter ? !try_package(&search, diverter) && !try_diverter(&search, diverter)
                 : !try_usual_packages(&search) && !try_all_packages(&search))
        return FALSE;
    const char *colon = strchr(search.owner, ':');
    *name = g_strndup(search.owner, strcspn(search.owner, ":"));
    *version = dpkg_version_of(database, *name, colon ? colon + 1 : NULL);
    return TRUE;
}
