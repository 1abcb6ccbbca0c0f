/* The eras of a clock, for skew.c. */
#pragma once

#include "record/json.h"
#include "sink/skew.h"

typedef struct {
    GArray *list; /* the oldest first */
    gint64 boot;
    ClockReading last;
    gboolean changed; /* since they were saved */
} Eras;

/* From what eras_save gave, or from anything else as if there were none. */
void eras_load(Eras *eras, const json_t *saved, gint64 boot, ClockReading now);
json_t *eras_save(const Eras *eras);

gboolean eras_observe(Eras *eras, ClockReading now);
void eras_measure(Eras *eras, gint64 error_us, gint64 doubt_us);

/* The shift for a time on this clock. With `fix`, that era keeps it whatever is measured later. */
gint64 eras_shift(Eras *eras, gint64 time_us, gboolean fix);

/* Whether all have one shift. */
gboolean eras_agree(const Eras *eras);
