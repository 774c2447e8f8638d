/* What the commands that read stored recordings share. */
#include "daemon/cli/reading.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "daemon/base/clock.h"
#include "daemon/cli/message.h"
#include "daemon/cli/operand.h"
#include "daemon/report/tree.h"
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

    *reading = (struct cli_reading){.window = window};
    if (cli_window_read(window, NULL, &(struct model_window){0}) != CLI_OK ||
        cli_symbols_check(symbols, &options) != CLI_OK)
        return CLI_USAGE;
    if (store_data_folder_new(&data, &error) < 0)
        return cli_fail_with(&error);
    cli_reading_open(reading, data, &options);
    free(data);
    return CLI_OK;
}

static int find(const struct cli_reading *reading, const char *typed,
                struct cli_recording *recording, struct store_meta *meta, struct error *error)
{
    struct store_unpacked *unpacked = &recording->unpacked;

    if (!operand_is_archive(typed))
        return store_recording_find(recording->data, typed, meta, error);
    int status = store_unpack(reading->data, typed, reading->cache, unpacked, error);
    recording->data = unpacked->data;
    return status ?: store_recording_load(unpacked->data, unpacked->id, meta, error);
}

int cli_recording_open(const struct cli_reading *reading, const char *typed,
                       struct cli_recording *recording)
{
    struct store_meta meta = {0};
    struct error error;

    *recording = (struct cli_recording){.data = reading->data};
    int status = find(reading, typed, recording, &meta, &error);
    if (status == -ENOENT || (status == -ENOEXEC && !operand_has_magic(typed)))
        operand_explain_file(typed, &error);
    if (status < 0)
        return cli_fail_with(&error);
    memcpy(recording->id, meta.id, WIRE_ID_SIZE);
    status = cli_window_read(reading->window, &meta, &recording->window);
    store_meta_free(&meta);
    return status;
}

void cli_recording_close(struct cli_recording *recording)
{
    store_unpacked_discard(&recording->unpacked);
}

int cli_reading_report(struct cli_reading *reading, const char *typed, size_t top, json_t **report)
{
    struct cli_recording recording;
    struct model *model = NULL;
    struct error error;

    int status = cli_recording_open(reading, typed, &recording);
    struct model_options loading = {.window = recording.window,
                                    .progress = reading->progress,
                                    .symbolizer = reading->symbolizer,
                                    .may_be_empty = reading->may_be_empty};
    if (status == CLI_OK && model_load(recording.data, recording.id, &loading, &model, &error) < 0)
        status = cli_fail_with(&error);
    if (model && metric_check(reading->tree, model, &error) < 0)
        status = cli_fail_with(&error);
    if (status == CLI_OK)
        *report = report_json_new(model, reading->symbolizer, top);
    if (status == CLI_OK && reading->tree) {
        struct report_input input = {
            .model = model, .names = names_new(model, reading->symbolizer), .top = top};
        json_object_set_new(*report, "tree", report_tree_new(&input, reading->tree));
        names_free(input.names);
    }
    model_free(model);
    cli_recording_close(&recording);
    cli_progress_end();
    return status;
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
