#include "cli/declared.h"

#include <string.h>

#include "base/error.h"
#include "cli/sheet.h"

/* The better title comes first, for a sheet that has both. */
static const char *const account_titles[] = {"account", "accounts", "project", NULL};
static const char *const software_titles[] = {"software", "application", "applications", NULL};

typedef struct {
    const char *path;
    GArray *rows;
    guint header; /* its index in rows */
    int account;  /* this and the next are columns */
    int software;
} Layout;

/* Returns its place among the titles, or -1. Marks around a title, as in "Account:", do not count. */
static int rank_title(const char *cell, const char *const *titles)
{
    g_autofree char *word = g_strstrip(g_strdelimit(g_strdup(cell), ":*", ' '));
    for (int i = 0; titles[i]; i++) {
        if (g_ascii_strcasecmp(word, titles[i]) == 0)
            return i;
    }
    return -1;
}

static int find_column(char **cells, const char *const *titles)
{
    int column = -1, best = G_MAXINT;
    for (int i = 0; cells[i]; i++) {
        int rank = rank_title(cells[i], titles);
        if (rank >= 0 && rank < best) {
            best = rank;
            column = i;
        }
    }
    return column;
}

static gboolean find_header(Layout *layout)
{
    for (layout->header = 0; layout->header < layout->rows->len; layout->header++) {
        char **cells = g_array_index(layout->rows, SheetRow, layout->header).cells;
        layout->account = find_column(cells, account_titles);
        layout->software = find_column(cells, software_titles);
        if (layout->account >= 0 && layout->software >= 0)
            return TRUE;
    }
    return FALSE;
}

/* The separator is the one that makes a header. */
static gboolean find_layout(const char *text, Layout *layout, GError **error)
{
    g_autoptr(GError) failure = NULL;
    for (const char *separator = ",;\t|"; *separator; separator++) {
        layout->rows = sheet_split(text, *separator, layout->path, failure ? NULL : &failure);
        if (layout->rows && find_header(layout))
            return TRUE;
        g_clear_pointer(&layout->rows, g_array_unref);
    }
    if (failure)
        g_propagate_error(error, g_steal_pointer(&failure));
    else
        fail(error, ERROR_INVALID, "%s has no header (start it with the line account,software)",
             layout->path);
    return FALSE;
}

static void declaration_free(void *pointer)
{
    Declaration *declaration = pointer;
    g_free(declaration->account);
    g_free(declaration->software);
    g_free(declaration);
}

static void add_names(GPtrArray *declared, const char *account, const char *cell)
{
    g_auto(GStrv) names = g_strsplit_set(cell, ",;\n", -1);
    for (char **name = names; *name; name++) {
        if (g_str_has_suffix(g_strstrip(*name), "."))
            (*name)[strlen(*name) - 1] = '\0';
        if (!**name)
            continue;
        Declaration *declaration = g_new(Declaration, 1);
        *declaration = (Declaration){g_strdup(account), g_strdup(*name)};
        g_ptr_array_add(declared, declaration);
    }
}

static int count_filled(char **cells)
{
    int count = (int)g_strv_length(cells);
    while (count > 0 && !*cells[count - 1])
        count--;
    return count;
}

/* A row without an account goes on with the one above, as below a merged cell. Cells beyond the header are
 * more software if that is the last column, as when a list was typed without quotes. */
static gboolean read_row(const Layout *layout, const SheetRow *row, const char **account, GPtrArray *declared,
                         GError **error)
{
    char **titles = g_array_index(layout->rows, SheetRow, layout->header).cells;
    int count = count_filled(row->cells), width = count_filled(titles);
    if (count > width && layout->software != width - 1)
        return fail(error, ERROR_INVALID,
                    "%s:%u: the row has more cells than the header (put a list of software in quotes)",
                    layout->path, row->line);
    if (layout->account < count && *row->cells[layout->account])
        *account = row->cells[layout->account];
    if (layout->software >= count ||
        g_ascii_strcasecmp(row->cells[layout->software], titles[layout->software]) == 0)
        return TRUE;
    if (!*account)
        return fail(error, ERROR_INVALID, "%s:%u: the row has no account (fill it in)", layout->path,
                    row->line);
    for (int i = layout->software; i < count; i++) {
        if (i >= width || g_ascii_strcasecmp(titles[i], titles[layout->software]) == 0)
            add_names(declared, *account, row->cells[i]);
    }
    return TRUE;
}

GPtrArray *declared_read(const char *path, GError **error)
{
    g_autofree char *text = sheet_read_text(path, error);
    Layout layout = {path};
    if (!text || !find_layout(text, &layout, error))
        return NULL;
    g_autoptr(GArray) rows = layout.rows;
    g_autoptr(GPtrArray) declared = g_ptr_array_new_with_free_func(declaration_free);
    const char *account = NULL;
    for (guint i = layout.header + 1; i < rows->len; i++) {
        if (!read_row(&layout, &g_array_index(rows, SheetRow, i), &account, declared, error))
            return NULL;
    }
    if (declared->len > 0)
        return g_steal_pointer(&declared);
    fail(error, ERROR_INVALID, "%s names no software (add rows such as chemistry,GROMACS)", path);
    return NULL;
}
