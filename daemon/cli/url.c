/* profd url and profd open: the link to a recording in the viewer. */
#include "daemon/cli/browser.h"
#include "daemon/cli/commands.h"
#include "daemon/cli/daemon_handle.h"
#include "daemon/cli/import.h"
#include "daemon/cli/message.h"
#include "daemon/cli/options.h"
#include "daemon/cli/window.h"
#include "daemon/serve/urls.h"
#include "daemon/store/catalog.h"

struct settings {
    const char *format;
    bool page;
    struct cli_window window;
};

static const struct cli_option options[] = {
    {"format", 0, CLI_TEXT, offsetof(struct settings, format), "FORMAT", .choices = cli_formats,
     .help = "gecko or processed, in the viewer; any other, as a plain link"},
    {"page", 0, CLI_FLAG, offsetof(struct settings, page),
     .help = "The daemon's own page, which lists every recording"},
    {0},
};

static int check_window(const struct store_meta *meta, const struct model_window *window)
{
    uint64_t length_ns = meta->end_ns - meta->start_ns;
    if (meta->live || !window->from_ns || window->from_ns < length_ns)
        return CLI_OK;
    return cli_fail("the window is empty: recording %s is only %.3f s long; give an earlier --from",
                    meta->id, (double)length_ns / 1e9);
}

static int make_url(const struct settings *settings, enum export_format format,
                    const struct daemon_handle *daemon, const char *prefix, char **url)
{
    struct model_window window;
    const char *page = daemon_page_url(daemon);
    struct store_meta meta;
    struct error error;

    if (!page)
        return cli_fail("the daemon on %s serves no HTTP; start 'profd serve' on another socket",
                        daemon_socket_path(daemon));
    if (settings->page) {
        *url = memory_printf("%s", page);
        return CLI_OK;
    }
    if (import_or_find(daemon_data_folder(daemon), prefix, &meta, &error) < 0)
        return cli_fail_with(&error);
    int status = cli_window_read(&settings->window, &meta, &window) ?: check_window(&meta, &window);
    char *profile = urls_profile_new(page, meta.id, &window,
                                     settings->format ? export_format_info(format)->name : "");
    bool viewable = format == EXPORT_GECKO || format == EXPORT_PROCESSED;
    *url = viewable ? urls_in_viewer_new(daemon_viewer(daemon), page, profile)
                    : memory_printf("%s", profile);
    free(profile);
    store_meta_free(&meta);
    return status;
}

static int show(const struct settings *settings, const char *prefix, bool in_browser)
{
    enum export_format format = EXPORT_GECKO;
    struct error error;
    struct daemon_handle *daemon;
    char *url = NULL;

    if (cli_window_read(&settings->window, NULL, &(struct model_window){0}) != CLI_OK)
        return CLI_USAGE;
    if (settings->format && export_format_parse(settings->format, &format, &error) < 0)
        return cli_usage_error("--format: %s", error.text);
    if (daemon_open(in_browser ? DAEMON_SERVING : DAEMON_EXISTING, &daemon, &error) < 0)
        return cli_fail_with(&error);
    int status = make_url(settings, format, daemon, prefix, &url);
    if (status == CLI_OK)
        cli_print("%s", url);
    if (status == CLI_OK && in_browser) {
        if (!browser_open(url))
            cli_say("no browser was opened, which takes a terminal, a display and xdg-open; open "
                    "the link yourself");
        daemon_serve_until_interrupted(daemon, "");
    }
    free(url);
    daemon_close(daemon);
    return status;
}

static int run_url(const void *settings, char **operands)
{
    return show(settings, operands[0], false);
}

static int run_open(const void *settings, char **operands)
{
    return show(settings, operands[0], true);
}

#define TAKES_A_RECORDING                                                                          \
    .usage = "[OPTIONS] [ID]",                                                                     \
    .groups = {{"Options", options, 0}, CLI_WINDOW_GROUPS(struct settings, window)},               \
    .operands = CLI_RECORDINGS, .most_operands = 1, .settings_size = sizeof(struct settings)

const struct cli_command cli_url_command = {
    .name = "url",
    .summary = "Print a recording's link to the viewer",
    .description =
        "Prints the link that opens a recording in the Firefox Profiler. A daemon must be running. "
        "While the recording is live, a reload shows the present.\n" CLI_ID_HELP
        " A file is imported.",
    .examples = "profd url --last 10s\nprofd url 3f --from 1m --to 90s --format processed",
    TAKES_A_RECORDING,
    .run = run_url,
};

const struct cli_command cli_open_command = {
    .name = "open",
    .summary = "Open a recording in the viewer",
    .description = "Prints a recording's link and opens it in the browser. With no daemon running, "
                   "it serves until "
                   "Ctrl-C.\n" CLI_ID_HELP " A file is imported.",
    .examples = "profd open\nprofd open --page",
    TAKES_A_RECORDING,
    .run = run_open,
};
