/* The body of a piece: its rows, column by column. docs/store.md gives the format. */
#pragma once

#include "store/series.h"
#include "store/varint.h"

/* The first row's time is left to the caller. */
void columns_append(GString *out, const SampleRow *rows, guint count);

/* The first row has its time already. Metrics that the body lacks are UNKNOWN. */
void columns_read(ByteReader *reader, SampleRow *rows, guint count);
