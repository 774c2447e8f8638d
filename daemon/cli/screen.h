/* The whole terminal, for a command that redraws it. In a pipe, one picture follows another. */
#ifndef PROFD_CLI_SCREEN_H
#define PROFD_CLI_SCREEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <termios.h>

struct screen {
    bool is_terminal, reads_keys;
    struct termios before;
    struct winsize size; /* when it was last cleared or closed */
};

/* Before anything is written to stdout. The caller must catch the signals that would end it. */
void screen_open(struct screen *screen);
void screen_close(struct screen *screen);

/* Begins a picture on stdout, and returns how many lines it may have. fflush shows it. */
size_t screen_clear(struct screen *screen);

enum screen_event {
    SCREEN_REDRAW, /* the time is up, or the size has changed */
    SCREEN_PAUSE,  /* the space bar */
    SCREEN_QUIT,   /* q, the end of the terminal, or news on `stop_fd` */
};
enum screen_event screen_await(struct screen *screen, int stop_fd, uint64_t timeout_ns);

#endif
