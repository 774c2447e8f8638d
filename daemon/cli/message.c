/* What a command tells the person at the terminal. */
#include "daemon/cli/message.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

#include "daemon/base/text.h"
#include "daemon/cli/terminal.h"

struct progress_style {
    const char *begin, *before, *after, *end;
};

/* Wrapping is off meanwhile, so that a narrow terminal does not scroll. */
static const struct progress_style on_a_line = {"", "\r\033[?7lprofd: ", "\033[K\033[?7h",
                                                "\r\033[K"};
/* The old title is saved and put back. A terminal that cannot do that is left with none. */
static const struct progress_style in_the_title = {"\033[22;2t", "\033]2;profd: ", "\a",
                                                   "\033]2;\a\033[23;2t"};

/* There is one terminal, whoever writes to it. */
static atomic_bool progress_shown;
static const struct progress_style *_Atomic style = &on_a_line;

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
        fputs(style->end, stderr);
}

void cli_progress_use_title(void)
{
    cli_progress_end();
    style = &in_the_title;
}

void cli_say(const char *format, ...)
{
    va_list arguments;
    cli_progress_end();
    va_start(arguments, format);
    print(stderr, "profd: ", "\n", format, arguments);
    va_end(arguments);
}

void cli_say_line(const char *line)
{
    cli_say("%s", line);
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
    const char *kind = getenv("TERM");
    va_list arguments;

    if (!terminal_is_in_foreground() || (kind && strcmp(kind, "dumb") == 0))
        return;
    if (!atomic_exchange(&progress_shown, true))
        fputs(style->begin, stderr);
    va_start(arguments, format);
    print(stderr, style->before, style->after, format, arguments);
    va_end(arguments);
}
