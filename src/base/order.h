/* Comparisons for qsort and g_ptr_array_sort. */
#pragma once

#include <string.h>

/* For an array of strings, by their bytes. */
static inline int order_texts(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}
