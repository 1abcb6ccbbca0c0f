/* Samples of one stay, packed as a row of pieces. A piece is some rows of one series; a series may have many,
 * in any order, and they may overlap. docs/store.md gives the format. */
#pragma once

#include "store/series.h"

typedef struct {
    Series series; /* without its stay and its rows */
    gint64 first_us;
    const guint8 *body;
    gsize size;
} Piece;

/* The number of the hour whose chunk holds a sample of that time. */
gint64 chunk_hour(gint64 time_us);

/* The series has a row or more. */
void piece_append(GString *packed, const Series *series);
void piece_append_sample(GString *packed, const SampleRecord *sample);

/* Adds to an array of Piece, which then points into `packed`. This and the next return FALSE for damage. */
gboolean pieces_split(GBytes *packed, GArray *pieces);

/* Adds to an array of SampleRow. */
gboolean piece_unpack(const Piece *piece, GArray *rows);

/* By source, subject, step, task and time. */
void pieces_sort(GArray *pieces);

/* How many sorted pieces from `first` on are of one series. */
guint pieces_of_series(const GArray *pieces, guint first);

/* Sets `rows` to those of the pieces, in order of time. Of two with one time, the larger holds. */
gboolean pieces_join(const Piece *pieces, guint count, GArray *rows);
