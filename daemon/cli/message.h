/* What a command tells the person at the terminal. Control characters never get through. */
#ifndef PROFD_CLI_MESSAGE_H
#define PROFD_CLI_MESSAGE_H

#include "daemon/base/error.h"
#include "daemon/cli/command.h"

#define CLI_PRINTF __attribute__((format(printf, 1, 2)))

/* One line on stderr, after "profd: ". */
CLI_PRINTF void cli_say(const char *format, ...);
void cli_say_line(const char *line);

/* The same, as an exit status. */
#define cli_fail(...) (cli_say(__VA_ARGS__), CLI_FAILED)
#define cli_usage_error(...) (cli_say(__VA_ARGS__), CLI_USAGE)
#define cli_fail_with(error) cli_fail("%s", (error)->text)

/* One line on stdout, which may hold names from a target. Adds the newline. */
CLI_PRINTF void cli_print(const char *format, ...);

/* On a terminal, a line on stderr that the next message or progress line replaces. */
CLI_PRINTF void cli_progress(const char *format, ...);
void cli_progress_end(void);

/* Another program uses the screen, so from now on progress is shown in the terminal's title. */
void cli_progress_use_title(void);

#endif
