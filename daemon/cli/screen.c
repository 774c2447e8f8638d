/* The whole terminal, for a command that redraws it. */
#include "daemon/cli/screen.h"

#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"

/* The alternate screen, with no cursor and no wrapping of long lines. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define CLEAR "\033[H\033[J"

enum {
    LINES_UNKNOWN = 40,
    RESIZE_CHECK_MS = 100,
};

static struct winsize size_now(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size;
}

void screen_open(struct screen *screen)
{
    /* A picture goes out in one write, so that it does not flicker. */
    static char buffer[1 << 16];

    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    *screen = (struct screen){.is_terminal = isatty(STDOUT_FILENO)};
    if (!screen->is_terminal)
        return;
    screen->reads_keys = tcgetattr(STDIN_FILENO, &screen->before) == 0;
    struct termios keys = screen->before;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    /* Ctrl-Z would leave the shell with this screen, and stop the sampler. */
    keys.c_cc[VSUSP] = _POSIX_VDISABLE;
    if (screen->reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    fputs(ENTER, stdout);
}

void screen_close(struct screen *screen)
{
    if (screen->is_terminal)
        fputs(LEAVE, stdout);
    fflush(stdout);
    if (screen->reads_keys)
        tcsetattr(STDIN_FILENO, TCSANOW, &screen->before);
    screen->size = size_now();
}

size_t screen_clear(struct screen *screen)
{
    screen->size = size_now();
    fputs(screen->is_terminal ? CLEAR : "\n", stdout);
    /* The last is for the cursor, or the picture would scroll. */
    return screen->size.ws_row ? screen->size.ws_row - 1u : LINES_UNKNOWN;
}

enum screen_event screen_await(struct screen *screen, int stop_fd, uint64_t timeout_ns)
{
    struct pollfd news[] = {{stop_fd, POLLIN, 0},
                            {STDOUT_FILENO, 0, 0},
                            {screen->reads_keys ? STDIN_FILENO : -1, POLLIN, 0}};
    uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    char key = 0;

    for (uint64_t passed_ns; (passed_ns = clock_ns(CLOCK_MONOTONIC) - start_ns) < timeout_ns;) {
        poll(news, COUNT_OF(news),
             (int)MIN((timeout_ns - passed_ns) / CLOCK_MS + 1, RESIZE_CHECK_MS));
        if (news[0].revents || news[1].revents ||
            (news[2].revents && (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')))
            return SCREEN_QUIT;
        if (key == ' ')
            return SCREEN_PAUSE;
        struct winsize size = size_now();
        if (size.ws_row != screen->size.ws_row || size.ws_col != screen->size.ws_col)
            break;
    }
    return SCREEN_REDRAW;
}
