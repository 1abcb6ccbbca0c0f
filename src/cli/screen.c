#include "cli/screen.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"

enum {
    USUAL_ROWS = 24
};

struct Screen {
    struct termios settings; /* as they were */
    sigset_t mask;           /* likewise */
    sigset_t caught;
    int signals;
};

gboolean screen_is_available(void)
{
    return isatty(STDOUT_FILENO) && tcgetpgrp(STDIN_FILENO) == getpgrp() &&
           g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void send_text(const char *text)
{
    file_write_all(STDOUT_FILENO, text, strlen(text));
}

static void enter(Screen *screen)
{
    tcgetattr(STDIN_FILENO, &screen->settings);
    struct termios keys = screen->settings;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    send_text("\033[?1049h\033[?25l");
}

static void leave(const Screen *screen)
{
    send_text("\033[?25h\033[?1049l");
    tcsetattr(STDIN_FILENO, TCSANOW, &screen->settings);
}

Screen *screen_open(GError **error)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
    g_autofree Screen *screen = g_new0(Screen, 1);
    sigemptyset(&screen->caught);
    for (gsize i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&screen->caught, numbers[i]);
    screen->signals = signalfd(-1, &screen->caught, SFD_CLOEXEC);
    if (screen->signals < 0) {
        fail_errno(error, "cannot watch the terminal");
        error_advise(error, "add --once");
        return NULL;
    }
    sigprocmask(SIG_BLOCK, &screen->caught, &screen->mask);
    enter(screen);
    return g_steal_pointer(&screen);
}

void screen_close(Screen *screen)
{
    leave(screen);
    close(screen->signals);
    sigprocmask(SIG_SETMASK, &screen->mask, NULL);
    g_free(screen);
}

int screen_rows(void)
{
    struct winsize size;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : USUAL_ROWS;
}

/* A line is cleared before it is written, since clearing behind a full one takes its last character. */
void screen_draw(const char *lines)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (int row = 1, rows = screen_rows(); row <= rows; row++) {
        int length = (int)strcspn(lines, "\n");
        g_string_append_printf(text, "\033[%dH\033[K%.*s", row, length, lines);
        lines += length + (lines[length] != '\0');
    }
    send_text(text->str);
}

/* Lets the signal do what it would have done. */
static void pass_on(Screen *screen, int number)
{
    leave(screen);
    raise(number);
    sigprocmask(SIG_SETMASK, &screen->mask, NULL);
    sigprocmask(SIG_BLOCK, &screen->caught, NULL);
    enter(screen);
}

int screen_wait(Screen *screen, gint64 timeout_us)
{
    struct pollfd sources[] = {{screen->signals, POLLIN}, {STDIN_FILENO, POLLIN}};
    if (poll(sources, G_N_ELEMENTS(sources), (int)MIN(timeout_us / MILLISECOND_US, G_MAXINT)) <= 0)
        return SCREEN_REDRAW;
    struct signalfd_siginfo caught;
    if (sources[0].revents) {
        if (read(screen->signals, &caught, sizeof caught) == sizeof caught && caught.ssi_signo != SIGWINCH)
            pass_on(screen, (int)caught.ssi_signo);
        return SCREEN_REDRAW;
    }
    /* An arrow or the like is several bytes, of which only the first counts. */
    guchar keys[16];
    return read(STDIN_FILENO, keys, sizeof keys) > 0 ? keys[0] : SCREEN_GONE;
}
