/* Reads the capture settings from a program's options and the PROFD_* variables. */
#include "client/api/settings.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "client/heap/heap.h"
#include "client/os/words.h"
#include "client/trace/trace.h"
#include "schema/heap.h"
#include "schema/quantity.h"

/* In thousandths. strtod would follow the host's locale. Returns the text after the number. */
static const char *parse_decimal(const char *text, uint64_t *thousandths)
{
    text += strspn(text, OS_SPACES);
    size_t whole = strspn(text, QUANTITY_DIGITS);
    *thousandths = whole > 9 ? UINT32_MAX * 1000ull : whole ? strtoull(text, NULL, 10) * 1000 : 0;
    text += whole;
    if (*text == '.')
        for (uint64_t unit = 100; *++text >= '0' && *text <= '9'; unit /= 10)
            *thousandths += (uint64_t)(*text - '0') * unit;
    return text;
}

const char *settings_parse_rate(const char *text, uint32_t *rate_hz)
{
    uint64_t value;
    const char *rest = parse_decimal(text, &value);
    int unit = os_word_among(rest, (const char *const[]){"", "hz", "k", "khz", NULL});

    /* Some write a thousand as 1.000. */
    if (unit < 2)
        value = strchr(text, '.') && rest - strchr(text, '.') > 3 ? 0
                : value % 1000                                    ? 0
                                                                  : value / 1000;
    if (unit < 0 || value < 1 || value > SAMPLER_RATE_MAX)
        return "a whole number of samples a second from 1 to 10000, such as 1000 or 2kHz";
    *rate_hz = (uint32_t)value;
    return NULL;
}

static const char *parse_engine(const char *text, uint32_t *engine)
{
    int place = os_word_among(text, (const char *const[]){"auto", "perf", "timer", NULL});
    if (place < 0)
        return "auto, perf or timer";
    *engine = (uint32_t)place;
    return NULL;
}

static const char *parse_stack_size(const char *text, uint32_t *stack_bytes)
{
    uint64_t value;

    if (!quantity_parse_size(text, &value) || value < SAMPLER_STACK_MIN ||
        value > SAMPLER_STACK_MAX)
        return "a size from 512 to 64K";
    *stack_bytes = (uint32_t)value;
    return NULL;
}

static const char *parse_switch(const char *text, uint32_t *on)
{
    int place = os_word_among(
        text, (const char *const[]){"0", "1", "no", "yes", "off", "on", "false", "true", NULL});
    if (place < 0)
        return "1 or 0";
    *on = (uint32_t)place % 2;
    return NULL;
}

/* NULL if it is unset or blank. */
static const char *variable(const char *name)
{
    const char *text = secure_getenv(name);
    return text && text[strspn(text, OS_SPACES)] ? text : NULL;
}

static int read_texts(const struct profd_options *options, struct sampler_settings *settings,
                      char message[SAMPLER_MESSAGE_SIZE])
{
    const char *name = options->name ? options->name : variable("PROFD_NAME");
    const char *globs =
        options->skip_threads ? options->skip_threads : variable("PROFD_SKIP_THREADS");
    const char *recording = variable(TRACE_RECORDING_VARIABLE);

    snprintf(settings->name, sizeof settings->name, "%s",
             name ? name : program_invocation_short_name);
    if (recording)
        snprintf(settings->recording, sizeof settings->recording, "%s", recording);
    else
        sampler_make_id(settings->recording);
    if (snprintf(settings->skip_globs, SAMPLER_GLOBS_SIZE, "%s", globs ? globs : "") >=
        SAMPLER_GLOBS_SIZE)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "the list of threads to skip is over %d bytes; shorten it with wildcards",
                 SAMPLER_GLOBS_SIZE - 1);
    else if (os_socket_path(options->socket_path, settings->socket_path) < 0)
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "the socket path is over %d bytes; set PROFD_SOCKET to a shorter one",
                 OS_SOCKET_PATH_SIZE - 1);
    else
        return 0;
    return -EINVAL;
}

int settings_read(const struct profd_options *given, struct sampler_settings *settings,
                  bool *dormant, char message[SAMPLER_MESSAGE_SIZE])
{
    struct profd_options options = {0};

    if (given)
        memcpy(&options, given, given->size < sizeof options ? given->size : sizeof options);
    if ((given && given->size < offsetof(struct profd_options, no_switches)) ||
        options.rate_hz > SAMPLER_RATE_MAX || options.engine > PROFD_ENGINE_TIMER ||
        options.stack_bytes > SAMPLER_STACK_MAX || options.heap_bytes > HEAP_INTERVAL_MAX ||
        (options.stack_bytes && options.stack_bytes < SAMPLER_STACK_MIN)) {
        snprintf(message, SAMPLER_MESSAGE_SIZE,
                 "bad profd_options: open them with PROFD_OPTIONS_INIT, keep rate_hz up to 10000, "
                 "stack_bytes from 512 to 65536 and heap_bytes up to 1 GiB, and take engine from "
                 "enum profd_engine");
        return -EINVAL;
    }
    uint32_t cpu_time = options.cpu_time, no_switches = options.no_switches,
             asleep = options.dormant, heap_bytes = (uint32_t)options.heap_bytes, no_scripts = 0,
             keeps_switches = 0;
    const struct {
        const char *name;
        const char *(*parse)(const char *text, uint32_t *value);
        uint32_t *value;
    } variables[] = {
        {"PROFD_RATE", settings_parse_rate, &options.rate_hz},
        {"PROFD_ENGINE", parse_engine, &options.engine},
        {"PROFD_STACK_SIZE", parse_stack_size, &options.stack_bytes},
        {"PROFD_CPU_TIME", parse_switch, &cpu_time},
        {"PROFD_NO_SWITCHES", parse_switch, &no_switches},
        {"PROFD_SWITCHES", parse_switch, &keeps_switches},
        {"PROFD_NO_SCRIPTS", parse_switch, &no_scripts},
        {"PROFD_DORMANT", parse_switch, &asleep},
        {HEAP_VARIABLE, heap_parse_interval, &heap_bytes},
    };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *text = *variables[i].value ? NULL : variable(variables[i].name);
        const char *wanted = text ? variables[i].parse(text, variables[i].value) : NULL;
        if (wanted) {
            snprintf(message, SAMPLER_MESSAGE_SIZE, "%s must be %s", variables[i].name, wanted);
            return -EINVAL;
        }
    }
    *settings = (struct sampler_settings){
        .rate_hz = options.rate_hz ? options.rate_hz : SAMPLER_RATE_DEFAULT,
        .stack_bytes = options.stack_bytes ? options.stack_bytes : SAMPLER_STACK_DEFAULT,
        .heap_bytes = heap_bytes,
        .engine = options.engine,
        .rate_is_default = !options.rate_hz,
        .cpu_time = cpu_time,
        .no_switches = no_switches,
        .keeps_switches = keeps_switches,
        .no_scripts = no_scripts,
    };
    *dormant = asleep;
    return read_texts(&options, settings, message);
}
