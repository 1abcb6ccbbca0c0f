#include "cli/table.h"

enum {
    GAP = 2,
    READABLE_WIDTH = 24, /* optional columns go before an elastic one gets narrower */
    LEAST_WIDTH = 8,
};

typedef struct {
    const char *text;
    Style style;
} Cell;

struct Table {
    Page *page;
    const Column *columns;
    guint count;
    int indent;
    int *widths; /* 0 for a column that is left out */
    GArray *cells;
};

Table *table_new(Page *page, const Column *columns, int indent)
{
    Table *table = g_new(Table, 1);
    *table = (Table){page, columns, .indent = indent, .cells = g_array_new(FALSE, FALSE, sizeof(Cell))};
    for (; columns[table->count].title; table->count++)
        g_array_append_val(table->cells, ((Cell){columns[table->count].title, STYLE_FAINT}));
    table->widths = g_new0(int, table->count);
    return table;
}

void table_free(Table *table)
{
    g_array_unref(table->cells);
    g_free(table->widths);
    g_free(table);
}

void table_add_styled(Table *table, Style style, const char *text)
{
    Cell cell = {text ? page_printable(table->page, text) : NULL, style};
    guint column = table->cells->len % table->count;
    if (cell.text && *cell.text) {
        int width = MAX(page_width_of(cell.text), page_width_of(table->columns[column].title));
        table->widths[column] = MAX(table->widths[column], width);
    }
    g_array_append_val(table->cells, cell);
}

void table_add(Table *table, const char *text)
{
    table_add_styled(table, STYLE_PLAIN, text);
}

static gboolean is_elastic(const Table *table, guint column)
{
    return (table->columns[column].flags & (COLUMN_ELASTIC | COLUMN_PATH)) != 0;
}

static int width_within(const Table *table, guint column, int cap)
{
    return is_elastic(table, column) ? MIN(table->widths[column], cap + table->columns[column].extra)
                                     : table->widths[column];
}

/* Whether the table fits if no elastic column is wider than `cap` and its extra. */
static gboolean fits(const Table *table, int cap)
{
    gint64 total = table->indent - GAP;
    for (guint column = 0; column < table->count; column++)
        total += table->widths[column] ? width_within(table, column, cap) + GAP : 0;
    return total <= table->page->terminal.width;
}

static void fit_columns(Table *table)
{
    int cap = table->page->terminal.width;
    for (guint column = table->count; column-- > 0 && !fits(table, READABLE_WIDTH);) {
        if (table->columns[column].flags & COLUMN_OPTIONAL)
            table->widths[column] = 0;
    }
    while (cap > LEAST_WIDTH && !fits(table, cap))
        cap--;
    for (guint column = 0; column < table->count; column++)
        table->widths[column] = width_within(table, column, cap);
}

static void print_row(const Table *table, const Cell *cells)
{
    Page *page = table->page;
    int start = table->indent;
    for (guint column = 0; column < table->count; column++) {
        int width = table->widths[column];
        ColumnFlags flags = table->columns[column].flags;
        if (width == 0)
            continue;
        const Cell cell = cells[column].text ? cells[column] : (Cell){"-", STYLE_FAINT};
        const char *text = page_cut(page, cell.text, width, flags & COLUMN_PATH ? CUT_START : CUT_END);
        if (*text) {
            page_pad(page, flags & COLUMN_RIGHT ? start + width - page_width_of(text) : start);
            page_put(page, cell.style, text);
        }
        start += width + GAP;
    }
    page_end_line(page);
}

void table_print(Table *table)
{
    fit_columns(table);
    for (guint first = 0; first + table->count <= table->cells->len; first += table->count)
        print_row(table, &g_array_index(table->cells, Cell, first));
}
