/* The whole terminal, for a view that is drawn again and again. It is put back as it was on closing, while
 * the program is suspended, and before a signal ends it. */
#pragma once

#include <glib.h>

typedef struct Screen Screen;

enum {
    SCREEN_REDRAW = 0, /* the time is up, or the size has changed */
    SCREEN_GONE = -1,
};

/* Whether standard input and output are a terminal that can do it, with this program in its foreground. */
gboolean screen_is_available(void);

Screen *screen_open(GError **error);
void screen_close(Screen *screen);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Screen, screen_close)

int screen_rows(void);

/* Replaces what is shown with as many of the lines as fit. */
void screen_draw(const char *lines);

/* Returns a key, or one of the above. */
int screen_wait(Screen *screen, gint64 timeout_us);
