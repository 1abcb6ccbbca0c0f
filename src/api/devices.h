/* A job's GPUs and energy in documents. */
#pragma once

#include "api/document.h"

/* Adds a row for each GPU of each node. */
void devices_put_gpus(json_t *array, const RecordBatch *gpus);

/* Adds the field "energy". */
void devices_put_energy(json_t *object, const NodeTotalsRecord *total);
