/* profd top: the last seconds of a live recording or of a process, again and again. */
#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "daemon/base/clock.h"
#include "daemon/cli/capture.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/operand.h"
#include "daemon/cli/reading.h"
#include "daemon/cli/screen.h"
#include "daemon/report/report.h"
#include "daemon/report/table.h"
#include "daemon/report/top_screen.h"
#include "daemon/store/update.h"

#define FIRST_LOOK_NS (300 * CLOCK_MS)

enum {
    ROWS_MAX = 200,
    HEADING_LINES = 2,
    PID_DIGITS_MAX = 7, /* a longer number is an ID */
};

struct settings {
    const char *pid;
    uint64_t delay_ns, count;
    struct capture_options capture;
    struct cli_window window;
    struct cli_symbols symbols;
};

#define FIELD(name) offsetof(struct settings, name)

static const struct cli_option options[] = {
    {"pid", 'p', CLI_TEXT, FIELD(pid), "PID", .help = "Attach to this process"},
    {"last", 0, CLI_DURATION, FIELD(window.last_ns), "TIME",
     .help = "How much a screen covers (default 5s)", .least = 100 * CLOCK_MS},
    {"delay", 'd', CLI_DURATION, FIELD(delay_ns), "TIME", .help = "Between screens (default 1s)",
     .least = 100 * CLOCK_MS},
    {"count", 'n', CLI_COUNT, FIELD(count), "N", .help = "Exit after this many screens",
     .least = 1},
    {"thread", 0, CLI_LIST, FIELD(window.threads), "GLOB",
     .help = "Only threads of this name or tid (repeatable)"},
    {"focus", 0, CLI_TEXT, FIELD(window.focus), "FUNCTION",
     .help = "Only the stacks through this function"},
    {"rate", 'r', CLI_TEXT, FIELD(capture.rate), "HZ", .help = "With a pid: as for attach",
     .alias = 'F'},
    {"engine", 0, CLI_TEXT, FIELD(capture.engine), "ENGINE", .help = "With a pid: as for attach"},
    {0},
};

struct top {
    const struct settings *settings;
    struct cli_reading reading;
    struct model_window window;
    char id[WIRE_ID_SIZE];
    int stop_fd;
    bool is_attached; /* the recording is top's own */
    json_t *report;   /* the latest */
    bool has_ended;
    struct error error; /* empty if all went well */
};

/* False if the recording has nothing to show yet, or no longer. */
static bool refresh(struct top *top)
{
    struct model_options loading = {
        .window = top->window, .symbolizer = top->reading.symbolizer, .may_be_empty = true};
    struct model *model;
    struct error error;
    int status = model_load(top->reading.data, top->id, &loading, &model, &error);

    if (status < 0 && !(status == -ENOENT && top->is_attached && !top->report))
        top->error = error;
    if (status < 0)
        return false;
    top->has_ended = !model->meta.live;
    bool has_begun = model->last_segment.block_bytes;
    if (has_begun) {
        json_decref(top->report);
        top->report = report_json_new(model, top->reading.symbolizer, ROWS_MAX);
    }
    model_free(model);
    return has_begun;
}

/* What most limits the picture: a deadlock is news, and a warning or a note says why it is thin. */
static const char *remark_of(json_t *report)
{
    json_t *notes = json_object_get(report, "notes");

    if (json_array_size(json_object_get(report, "deadlocks")))
        return "threads are in a deadlock; a report names them";
    return json_string_value(json_array_get(json_object_get(report, "warnings"), 0))
               ?: report_text(json_array_get(notes, 0), "text");
}

static void print_picture(json_t *report, size_t lines, const char *keys)
{
    double duration_ms = report_number(report, "duration_ms");
    size_t threads = report_count(json_object_get(report, "threads"));

    table_line(stdout, "%s (%s): the last %s, %.0f%% CPU, %zu thread%s%s",
               report_text(report, "name"), report_text(report, "id"),
               table_time_text(duration_ms).text,
               100 * report_number(json_object_get(report, "functions"), "cpu_ms") / duration_ms,
               threads, threads == 1 ? "" : "s", keys);
    table_line(stdout, "%s", remark_of(report));
    top_screen_print(report, lines - MIN(lines, HEADING_LINES), stdout);
}

static void draw(const struct top *top, struct screen *screen, bool is_paused)
{
    size_t lines = screen_clear(screen);
    const char *keys = is_paused ? "; paused, space goes on" : "; q quits, space pauses";

    if (top->report)
        print_picture(top->report, lines, screen->reads_keys ? keys : "");
    else
        cli_print("waiting for the first samples");
    fflush(stdout);
}

static void watch(struct top *top)
{
    const struct settings *settings = top->settings;
    uint64_t shown = 0;
    bool is_paused = false;
    struct screen screen;

    screen_open(&screen);
    for (enum screen_event event = SCREEN_REDRAW; event != SCREEN_QUIT;) {
        is_paused ^= event == SCREEN_PAUSE;
        shown += !is_paused && refresh(top);
        if (top->report || screen.is_terminal)
            draw(top, &screen, is_paused);
        if (top->has_ended || *top->error.text || ferror(stdout) ||
            (shown && shown == settings->count))
            break;
        event =
            screen_await(&screen, top->stop_fd, top->report ? settings->delay_ns : FIRST_LOOK_NS);
    }
    screen_close(&screen);
    /* The last picture stays, as the alternate screen does not. */
    if (screen.is_terminal && top->report)
        print_picture(top->report, screen.size.ws_row - MIN(screen.size.ws_row, HEADING_LINES + 1),
                      "");
    fflush(stdout);
}

static void *watch_and_stop(void *top)
{
    watch(top);
    kill(getpid(), SIGINT);
    return NULL;
}

/* The sampler keeps the main thread, so a slow terminal costs no samples. */
static int watch_capture(struct top *top, struct capture *capture, struct error *error)
{
    pthread_t watcher;

    memcpy(top->id, capture->settings.recording, sizeof top->id);
    top->is_attached = true;
    top->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (top->stop_fd < 0 || (errno = pthread_create(&watcher, NULL, watch_and_stop, top)))
        return error_set(error, -errno,
                         "cannot start a thread: %m; check `ulimit -u` and `ulimit -n`");
    int status = capture_follow(capture, error);
    eventfd_write(top->stop_fd, 1);
    pthread_join(watcher, NULL);
    if (capture->has_ended)
        cli_say("process %d has ended", capture->pid);
    return status;
}

static int watch_process(struct top *top, const char *typed)
{
    struct daemon_handle *daemon = NULL;
    struct symbolize_options symbols;
    struct capture capture;
    struct error error;
    pid_t pid;

    if (operand_read_pid(typed, &pid) || capture_prepare(&capture, &top->settings->capture) ||
        cli_symbols_check(&top->settings->symbols, &symbols))
        return CLI_USAGE;
    capture.quiet = true;
    int status = capture_check_pid(pid, &error) ?: daemon_open(DAEMON_STORING, &daemon, &error);
    if (status == 0) {
        cli_reading_open(&top->reading, daemon_data_folder(daemon), &symbols);
        status =
            capture_process(&capture, daemon, pid, &error) ?: watch_capture(top, &capture, &error);
        store_discard(top->reading.data, capture.settings.recording, &(struct error){0});
    }
    capture_close(&capture);
    daemon_close(daemon);
    return status < 0 ? cli_fail_with(&error) : CLI_OK;
}

static int find_live(const char *data, const char *typed, char id[WIRE_ID_SIZE],
                     struct error *error)
{
    struct store_catalog catalog = {0};
    struct store_meta meta = {0};
    int status = typed ? store_recording_find(data, typed, &meta, error)
                       : store_catalog_load(data, &catalog, error);
    const struct store_meta *live = meta.live ? &meta : NULL;

    vec_each (each, &catalog)
        live = live || !each->live ? live : each;
    if (status == -ENOENT)
        operand_explain_file(typed, error);
    if (live)
        memcpy(id, live->id, WIRE_ID_SIZE);
    else if (status == 0 && typed)
        status = error_set(error, -ESRCH, "recording %s has ended; try 'profd report %s --last 5s'",
                           meta.id, meta.id);
    else if (status == 0)
        status =
            error_set(error, -ESRCH, "no recording is live; for a running process, give its pid");
    store_catalog_free(&catalog);
    store_meta_free(&meta);
    return status;
}

static int watch_recording(struct top *top, const char *typed)
{
    const struct settings *settings = top->settings;
    struct error error;
    sigset_t endings;

    if (settings->capture.rate || settings->capture.engine)
        return cli_usage_error(
            "a live recording has its own rate and engine; leave them out, or give a pid");
    int status = cli_reading_begin(&top->reading, &settings->window, &settings->symbols);
    if (status != CLI_OK)
        return status;
    if (find_live(top->reading.data, typed, top->id, &error) < 0)
        return cli_fail_with(&error);
    sigemptyset(&endings);
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGHUP, SIGQUIT, 0}; *number; number++)
        sigaddset(&endings, *number);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    top->stop_fd = signalfd(-1, &endings, SFD_CLOEXEC);
    watch(top);
    if (top->has_ended)
        cli_say("recording %s has ended", top->id);
    return CLI_OK;
}

static int run(const void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    struct top top = {.settings = settings, .stop_fd = -1};
    const char *word = operands[0];
    bool is_number = word && *word && !word[strspn(word, "0123456789 \t\r\n")] &&
                     strspn(word, "0123456789") <= PID_DIGITS_MAX;

    if (settings->pid && word)
        return cli_usage_error("give either a pid or a recording");
    int status = cli_window_read(&settings->window, NULL, &top.window);
    if (status == CLI_OK)
        status = settings->pid || is_number ? watch_process(&top, settings->pid ?: word)
                                            : watch_recording(&top, word);
    if (status == CLI_OK && *top.error.text)
        status = cli_fail_with(&top.error);
    if (top.stop_fd >= 0)
        close(top.stop_fd);
    json_decref(top.report);
    cli_reading_end(&top.reading);
    return status;
}

const struct cli_command cli_top_command = {
    .name = "top",
    .summary = "Watch a process or a live recording",
    .usage = "[OPTIONS] [PID | ID]",
    .description =
        "Shows the states, functions and waits of the last seconds, again and again. Given a pid, "
        "it attaches as 'profd attach' does, and keeps no recording. Otherwise it follows a live "
        "recording: by default, the newest.\n"
        "q or Ctrl-C quits, and the space bar pauses. In a pipe, one screen follows another.",
    .examples = "profd top $(pidof redis-server)\nprofd top --last 30s --thread 'worker*'",
    .groups = {{"Options", options, 0}, CLI_SYMBOLS_GROUP(struct settings, symbols)},
    .operands = CLI_RECORDINGS,
    .most_operands = 1,
    .settings_size = sizeof(struct settings),
    .defaults =
        &(const struct settings){.delay_ns = CLOCK_SECOND, .window.last_ns = 5 * CLOCK_SECOND},
    .run = run,
};
