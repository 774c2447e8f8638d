/* What the commands that read stored recordings share. */
#include "daemon/cli/reading.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "daemon/base/clock.h"
#include "daemon/cli/message.h"
#include "daemon/report/report.h"
#include "daemon/store/catalog.h"

#define PROGRESS_EVERY_NS (200 * CLOCK_MS)

static volatile sig_atomic_t caught;

static int on_progress(void *context, double done)
{
    struct cli_reading *reading = context;
    uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

    if (now_ns >= reading->next_progress_ns) {
        reading->next_progress_ns = now_ns + PROGRESS_EVERY_NS;
        cli_progress("working: %.0f%%", 100 * done);
    }
    return caught ? -ECANCELED : 0;
}

void cli_reading_open(struct cli_reading *reading, const char *data,
                      const struct symbolize_options *options)
{
    char *folder = store_binaries_folder_new(data);

    reading->data = memory_printf("%s", data);
    reading->cache = binary_cache_new(folder);
    reading->symbolizer = symbolizer_new(reading->cache, options);
    reading->progress = (struct model_progress){on_progress, reading};
    reading->next_progress_ns = clock_ns(CLOCK_MONOTONIC) + PROGRESS_EVERY_NS;
    free(folder);
}

int cli_reading_begin(struct cli_reading *reading, const struct cli_window *window,
                      const struct cli_symbols *symbols)
{
    struct symbolize_options options;
    struct error error;
    char *data;

    *reading = (struct cli_reading){.window = {window->from_ns, window->to_ns, window->last_ns}};
    if (cli_window_check(window) != CLI_OK || cli_symbols_check(symbols, &options) != CLI_OK)
        return CLI_USAGE;
    if (store_data_folder_new(&data, &error) < 0)
        return cli_fail_with(&error);
    cli_reading_open(reading, data, &options);
    free(data);
    return CLI_OK;
}

int cli_reading_find(const struct cli_reading *reading, const char *typed, char id[WIRE_ID_SIZE])
{
    struct store_meta meta;
    struct error error;

    if (store_recording_find(reading->data, typed, &meta, &error) < 0)
        return cli_fail_with(&error);
    memcpy(id, meta.id, WIRE_ID_SIZE);
    store_meta_free(&meta);
    return CLI_OK;
}

int cli_reading_report(struct cli_reading *reading, const char *typed, size_t top, json_t **report)
{
    struct model_options options = {.window = reading->window, .progress = reading->progress};
    char id[WIRE_ID_SIZE];
    struct model *model;
    struct error error;

    if (cli_reading_find(reading, typed, id) != CLI_OK)
        return CLI_FAILED;
    if (model_load(reading->data, id, &options, &model, &error) < 0)
        return cli_fail_with(&error);
    *report = report_json_new(model, reading->symbolizer, top);
    model_free(model);
    cli_progress_end();
    return CLI_OK;
}

static void on_signal(int number)
{
    caught = number;
}

void cli_reading_catch_interrupts(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND}, before;

    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    /* A limit on file size then fails the write, which cleans up too. */
    signal(SIGXFSZ, SIG_IGN);
}

void cli_reading_end(struct cli_reading *reading)
{
    cli_progress_end();
    if (reading->cache) {
        symbolizer_free(reading->symbolizer);
        binary_cache_free(reading->cache);
    }
    free(reading->data);
    if (caught)
        raise(caught);
}

void cli_print_json(json_t *json)
{
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    putchar('\n');
}
