/* The ways in which the server says no, and how often it has. Safe from any thread. */
#pragma once

#include "server/routes.h"

typedef struct {
    guint status;
    const char *code;
    const char *headers[5];
} RefusalForm;

extern const RefusalForm refusal_forms[REFUSAL_COUNT];

/* The body of the answer. It counts the refusal. */
char *refusal_make(Refusal refusal, const char *message);

gsize refusal_count(Refusal refusal);
