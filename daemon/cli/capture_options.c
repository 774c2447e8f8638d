/* The options that `record`, `attach` and `stat` share, and the sampler's settings from them. */
#include <string.h>

#include "client/api/settings.h"
#include "client/heap/heap.h"
#include "client/os/words.h"
#include "daemon/cli/capture.h"
#include "daemon/cli/message.h"

#define FIELD(name) offsetof(struct capture_options, name)

/* In the order of enum profd_engine, and then enum settings_engine. */
static const char *const engines[] = {"auto", "perf", "timer", "pause", NULL};

const struct cli_option capture_option_table[] = {
    {"rate", 'r', CLI_TEXT, FIELD(rate), "HZ",
     .help = "Samples a second for each thread, up to 10000 (default 1000); also -F", .alias = 'F'},
    {"duration", 'd', CLI_DURATION, FIELD(duration_ns), "TIME",
     .help = "Stop recording after this long, as 5s or 500ms", .least = 1},
    {"name", 0, CLI_TEXT, FIELD(name), "TEXT", .help = "Name the recording (default: the program)"},
    {"cpu-time", 0, CLI_FLAG, FIELD(cpu_time),
     .help = "Add threadCPUDelta, so that the viewer's activity graph shows CPU use"},
    {"skip-thread", 0, CLI_LIST, FIELD(skip_threads), "GLOB",
     .help = "Leave out the threads of this name; may be repeated"},
    {"engine", 0, CLI_TEXT, FIELD(engine), "ENGINE", .choices = engines,
     .help = "auto (perf, or the timer where that is refused), perf, timer or pause"},
    {"stack-size", 0, CLI_SIZE, FIELD(stack_bytes), "SIZE",
     .help = "Stack to copy with each sample at first, up to 64K (default 16K); it grows by itself",
     .least = SAMPLER_STACK_MIN, .most = SAMPLER_STACK_MAX},
    {"no-switches", 0, CLI_FLAG, FIELD(no_switches),
     .help = "Find thread states by polling: coarser, but cheaper for a switch-bound program"},
    {"switches", 0, CLI_FLAG, FIELD(switches),
     .help = "Follow every context switch, however much that slows a switch-bound program"},
    {"no-scripts", 0, CLI_FLAG, FIELD(no_scripts),
     .help = "Show an interpreter's native stacks alone, and load nothing into it for its scripts"},
    {"no-waits", 0, CLI_FLAG, FIELD(no_waits),
     .help = "Do not look up what sleeps are on: no paths, addresses, peers or deadlocks"},
    {"runtime-names", 0, CLI_FLAG, FIELD(runtime_names),
     .help = "Have Node, the JVM, Julia and .NET name their generated code"},
    {"locks", 0, CLI_FLAG, FIELD(locks), .help = "Record waits for pthread mutexes and rwlocks"},
    {"heap", 0, CLI_TEXT, FIELD(heap), "SIZE", .implied = "on",
     .help = "Sample allocations, one in SIZE bytes on average (default 512K); 1 takes them all"},
    {"itt", 0, CLI_FLAG, FIELD(itt),
     .help = "Collect the tasks and locks that a program tells ITT of"},
    {0},
};

int capture_prepare(struct capture *capture, const struct capture_options *options)
{
    struct sampler_settings *settings = &capture->settings;
    const char *wanted;
    size_t length = 0;

    *capture = (struct capture){.options = options, .pidfd = -1, .signals = -1, .client = -1};
    settings->rate_hz = SAMPLER_RATE_DEFAULT;
    settings->rate_is_default = !options->rate;
    settings->stack_bytes =
        options->stack_bytes ? (uint32_t)options->stack_bytes : SAMPLER_STACK_DEFAULT;
    settings->cpu_time = options->cpu_time;
    settings->no_switches = options->no_switches;
    settings->keeps_switches = options->switches;
    settings->no_scripts = options->no_scripts;
    settings->no_waits = options->no_waits;
    sampler_make_id(settings->recording);
    if (options->switches && options->no_switches)
        return cli_usage_error("--switches and --no-switches are opposites; give one of them");
    if (options->rate && (wanted = settings_parse_rate(options->rate, &settings->rate_hz)))
        return cli_usage_error("--rate must be %s, not '%s'", wanted, options->rate);
    if (options->heap && (wanted = heap_parse_interval(options->heap, &settings->heap_bytes)))
        return cli_usage_error("--heap must be %s, not '%s'", wanted, options->heap);
    int engine = options->engine ? os_word_among(options->engine, engines) : PROFD_ENGINE_AUTO;
    if (engine < 0)
        return cli_usage_error("--engine must be auto, perf, timer or pause, not '%s'",
                               options->engine);
    settings->engine = (uint32_t)engine;
    vec_each (glob, &options->skip_threads) {
        length += (size_t)snprintf(settings->skip_globs + length, SAMPLER_GLOBS_SIZE - length,
                                   "%s,", *glob);
        if (length >= SAMPLER_GLOBS_SIZE)
            return cli_usage_error("the --skip-thread names are over %d bytes in all; shorten them "
                                   "with wildcards",
                                   SAMPLER_GLOBS_SIZE - 1);
    }
    return CLI_OK;
}
