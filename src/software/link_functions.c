/* The output tells what was taken, since a compiler deletes its temporary objects as soon as they are linked.
 */
#include <string.h>

#include "base/files.h"
#include "base/list.h"
#include "base/order.h"
#include "software/link_libraries.h"
#include "software/user_file.h"

enum {
    MOST_FUNCTIONS = 2000,
    MOST_CANDIDATES = 250000,
    MOST_CANDIDATE_BYTES = 32 << 20,
    MOST_OBJECTS = 2000,
    MOST_KEPT_BYTES = 4 << 20, /* of symbols, shared among a link's libraries */
};

typedef struct {
    GHashTable *names;
    gsize bytes;
} Candidates;

typedef struct {
    GHashTable *candidates;
    GPtrArray *taken; /* NULL for a library of the system's */
} Match;

typedef struct {
    Match *match;
    GString *kept;
    gsize room; /* once `kept` is longer, it is not whole */
} Reading;

static gboolean is_system_library(const LinkLibrary *library)
{
    static const char *const directories[] = {"/lib/", "/lib32/", "/lib64/", "/libx32/"};
    const char *path = library->path + (g_str_has_prefix(library->path, "/usr/") ? strlen("/usr") : 0);
    for (gsize i = 0; i < G_N_ELEMENTS(directories); i++) {
        if (g_str_has_prefix(path, directories[i]))
            return TRUE;
    }
    return FALSE;
}

static void add_candidate(const char *name, void *context)
{
    Candidates *candidates = context;
    candidates->bytes += strlen(name);
    if (g_hash_table_size(candidates->names) < MOST_CANDIDATES && candidates->bytes < MOST_CANDIDATE_BYTES)
        g_hash_table_add(candidates->names, g_strdup(name));
}

/* The first library that has a name supplies it. */
static void match_candidate(const char *name, void *context)
{
    const Match *match = context;
    if (g_hash_table_remove(match->candidates, name) && match->taken && match->taken->len < MOST_FUNCTIONS)
        g_ptr_array_add(match->taken, g_strdup(name));
}

static void visit_file(const char *path, SymbolSet set, void (*visit)(const char *, void *), void *context)
{
    auto_descriptor file = user_file_open(path);
    if (file < 0)
        return;
    g_auto(Binary) binary = binary_open(file);
    link_file_symbols(&binary, set, visit, context);
}

static void match_and_keep(const char *name, void *context)
{
    const Reading *reading = context;
    match_candidate(name, reading->match);
    if (reading->kept->len <= reading->room)
        list_append(reading->kept, name);
}

static void match_library(LinkLibrary *library, gsize room, Match *match)
{
    for (const char *name = NULL; (name = list_next(library->symbols, name));)
        match_candidate(name, match);
    if (library->symbols)
        return;
    Reading reading = {match, g_string_new(NULL), room};
    visit_file(library->path, library->shared ? SYMBOLS_EXPORTED : SYMBOLS_INDEXED, match_and_keep, &reading);
    if (reading.kept->len <= room)
        library->symbols = g_string_free_to_bytes(reading.kept);
    else
        g_string_free(reading.kept, TRUE);
}

/* What may have come from an archive. For a stripped output, it is what the objects that remain ask for. */
static void add_static_candidates(Candidates *candidates, const LinkLine *line, const char *directory,
                                  const Binary *output)
{
    if (link_file_symbols(output, SYMBOLS_CONTAINED, add_candidate, candidates))
        return;
    for (guint i = 0; i < MIN(line->inputs->len, MOST_OBJECTS); i++) {
        const LinkInput *input = &g_array_index(line->inputs, LinkInput, i);
        g_autofree char *path = link_path(directory, input->name);
        if (!input->searched && g_str_has_suffix(path, ".o"))
            visit_file(path, SYMBOLS_NEEDED, add_candidate, candidates);
    }
}

/* How many of the libraries there are up to the last one of this kind from a module. */
static guint count_to_last(const GPtrArray *libraries, gboolean shared)
{
    guint count = libraries->len;
    for (; count > 0; count--) {
        const LinkLibrary *library = libraries->pdata[count - 1];
        if (library->shared == shared && !is_system_library(library))
            break;
    }
    return count;
}

GBytes *link_find_functions(const LinkLine *line, const char *directory, const GPtrArray *libraries,
                            const Binary *output)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new_with_free_func(g_free);
    for (gboolean shared = FALSE; shared <= TRUE; shared++) {
        guint count = count_to_last(libraries, shared);
        g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        if (count > 0 && shared)
            link_file_symbols(output, SYMBOLS_IMPORTED, add_candidate, &(Candidates){names});
        else if (count > 0)
            add_static_candidates(&(Candidates){names}, line, directory, output);
        for (guint i = 0; i < count && g_hash_table_size(names) > 0; i++) {
            LinkLibrary *library = libraries->pdata[i];
            if (library->shared == shared)
                match_library(library, MOST_KEPT_BYTES / libraries->len,
                              &(Match){names, is_system_library(library) ? NULL : taken});
        }
    }
    g_ptr_array_sort(taken, order_texts);
    GString *list = g_string_new(NULL);
    for (guint i = 0; i < taken->len; i++) {
        if (i == 0 || !g_str_equal(taken->pdata[i], taken->pdata[i - 1]))
            list_append(list, taken->pdata[i]);
    }
    return g_string_free_to_bytes(list);
}
