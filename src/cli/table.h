/* Aligned columns that fit the terminal. A column in which every cell is NULL is left out. */
#pragma once

#include "cli/page.h"

typedef enum {
    COLUMN_RIGHT = 1 << 0,
    COLUMN_ELASTIC = 1 << 1,  /* may lose its end */
    COLUMN_PATH = 1 << 2,     /* may lose its start */
    COLUMN_OPTIONAL = 1 << 3, /* dropped where there is no room, the rightmost first */
} ColumnFlags;

typedef struct {
    const char *title;
    ColumnFlags flags;
    int extra; /* how much more than usual it needs to be readable */
} Column;

typedef struct Table Table;

/* `columns` ends with a zeroed entry. */
Table *table_new(Page *page, const Column *columns, int indent);
void table_free(Table *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Table, table_free)

/* Adds the next cell, row by row. NULL is unknown, and shows as a dash. */
void table_add(Table *table, const char *text);
void table_add_styled(Table *table, Style style, const char *text);

void table_print(Table *table);
