/* What a job ran, as the documents of "show" and "software" both tell it. */
#pragma once

#include "api/question.h"

/* Adds software, executables, modules and packages. The job has its totals and its software. */
void software_put(json_t *document, const Rules *rules, const Job *job);
