/* What a command tells the person at the terminal. */
#include "daemon/cli/message.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

#include "daemon/base/text.h"

/* There is one terminal, whoever writes to it. */
static atomic_bool progress_shown;

__attribute__((format(printf, 4, 0))) static void
print(FILE *stream, const char *before, const char *after, const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return;
    char *printable = text_printable_new(text);
    fprintf(stream, "%s%s%s", before, printable, after);
    free(printable);
    free(text);
}

void cli_progress_end(void)
{
    if (atomic_exchange(&progress_shown, false))
        fputs("\r\033[K", stderr);
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    cli_progress_end();
    va_start(arguments, format);
    print(stderr, "profd: ", "\n", format, arguments);
    va_end(arguments);
}

void cli_print(const char *format, ...)
{
    va_list arguments;
    cli_progress_end();
    va_start(arguments, format);
    print(stdout, "", "\n", format, arguments);
    va_end(arguments);
}

void cli_progress(const char *format, ...)
{
    va_list arguments;
    if (!isatty(STDERR_FILENO))
        return;
    progress_shown = true;
    va_start(arguments, format);
    /* Wrapping is off meanwhile, so that a narrow terminal does not scroll. */
    print(stderr, "\r\033[?7lprofd: ", "\033[K\033[?7h", format, arguments);
    va_end(arguments);
}
