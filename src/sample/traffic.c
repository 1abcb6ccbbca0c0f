#include "sample/traffic.h"

const TrafficType *const traffic_types[] = {&infiniband_traffic, &lustre_traffic, &nfs_traffic, NULL};

static void row_free(void *data)
{
    TrafficRow *row = data;
    g_free(row->key);
    g_free(row->subject);
    g_free(row);
}

GPtrArray *traffic_rows_new(void)
{
    return g_ptr_array_new_with_free_func(row_free);
}

TrafficRow *traffic_add_row(GPtrArray *rows, const char *key, const char *subject)
{
    if (rows->len >= MOST_TRAFFIC_ROWS)
        return NULL;
    TrafficRow *row = g_new(TrafficRow, 1);
    *row = (TrafficRow){g_strdup(key), g_strdup(subject), UNKNOWN};
    for (int column = 0; column < TRAFFIC_COLUMNS; column++)
        row->values[column] = COUNTER_UNREAD;
    g_ptr_array_add(rows, row);
    return row;
}

GStrv traffic_split(const char *line)
{
    GStrv words = g_strsplit_set(line, " \t\n", -1);
    char **kept = words;
    for (char **word = words; *word; word++) {
        if (**word)
            *kept++ = *word;
        else
            g_free(*word);
    }
    *kept = NULL;
    return words;
}
