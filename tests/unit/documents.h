/* JSON in tests, written with ' for ". */
#pragma once

#include "record/json.h"

json_t *document_parse(const char *text);

/* An object in `expected` need only name some of the fields. Numbers are compared as they are printed. */
#define assert_document(actual, expected) unit_assert_document(__FILE__, __LINE__, actual, expected)
void unit_assert_document(const char *file, int line, const json_t *actual, const char *expected);
