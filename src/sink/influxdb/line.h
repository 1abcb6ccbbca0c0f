/* One line of InfluxDB's line protocol: begin, tags, fields, end. What is NULL, empty or UNKNOWN is left out,
 * and so is a line without a field. */
#pragma once

#include <glib.h>

typedef struct {
    GString *body;
    gsize start;
    gboolean has_field;
} Line;

/* The protocol counts nanoseconds in 64 bits. The margin is for points that are moved a little. */
#define LATEST_LINE_TIME_US (G_MAXINT64 / 1000 - G_TIME_SPAN_DAY)

Line line_begin(GString *body, const char *prefix, const char *measurement);
void line_tag(Line *line, const char *name, const char *value);
void line_tag_number(Line *line, const char *name, gint64 value);
void line_integer(Line *line, const char *name, gint64 value);
void line_boolean(Line *line, const char *name, gint64 value);
void line_text(Line *line, const char *name, const char *value);

/* `format` is one conversion for a double, such as "%.2f". NAN is unknown. */
void line_real(Line *line, const char *name, const char *format, double value);

void line_end(Line *line, gint64 time_us);
