/* profd export: a stored recording as a file. */
#include "daemon/export/export.h"

#include <string.h>

#include "daemon/cli/commands.h"
#include "daemon/cli/message.h"
#include "daemon/cli/output_file.h"
#include "daemon/cli/reading.h"

struct settings {
    struct output_file output;
    bool sources;
    uint64_t max_rows, max_markers;
    struct cli_window window;
    struct cli_symbols symbols;
};

static const struct cli_option output_option[] = {
    {"output", 'o', CLI_PATH, offsetof(struct settings, output.path), "FILE",
     .help = "Where to write; a name that ends in .gz is compressed, and - is standard output"},
    {0},
};

static const struct cli_option options[] = {
    {"sources", 0, CLI_FLAG, offsetof(struct settings, sources),
     .help = "Put the source text inside; needs --format processed"},
    {"max-rows", 0, CLI_COUNT, offsetof(struct settings, max_rows), "N",
     .help = "Fold sleeps and thin samples past this many (default 2,000,000)", .least = 100,
     .most = 20000000},
    {"max-markers", 0, CLI_COUNT, offsetof(struct settings, max_markers), "N",
     .help = "Thin markers past this many (default 500,000)", .least = 100, .most = 20000000},
    {0},
};

static int check(const struct settings *settings, struct export_options *asked)
{
    if (!settings->output.path)
        return cli_usage_error("export needs a file to write; add -o profile.json.gz");
    int status = output_file_check(&settings->output, NULL, asked);
    if (status == CLI_OK && settings->sources && asked->format != EXPORT_PROCESSED)
        return cli_usage_error("only one format can hold source text; add --format processed");
    return status;
}

static int save(const struct export_options *asked, const char *id, const char *path)
{
    struct export *export;
    struct error error;
    json_t *warning;
    size_t i;

    if (strcmp(path, "-") != 0)
        cli_reading_catch_interrupts();
    if (export_open(asked, &id, 1, &export, &error) < 0)
        return cli_fail_with(&error);
    if (export_save(export, path, &error) < 0) {
        export_close(export);
        return cli_fail_with(&error);
    }
    json_t *warnings = quality_warnings_new(export_quality(export));
    json_array_foreach (warnings, i, warning)
        cli_say("warning: %s", json_string_value(warning));
    json_decref(warnings);
    output_file_say_notes(export);
    if (strcmp(path, "-") != 0)
        cli_say("saved recording %s as %s", id, path);
    export_close(export);
    return CLI_OK;
}

static int run(const void *parsed, char **operands)
{
    const struct settings *settings = parsed;
    struct export_options asked = {.sources = settings->sources,
                                   .max_rows = settings->max_rows,
                                   .max_markers = settings->max_markers};
    struct cli_reading reading;
    struct cli_recording recording = {0};

    int status = cli_reading_begin(&reading, &settings->window, &settings->symbols);
    if (status == CLI_OK)
        status = check(settings, &asked);
    if (status == CLI_OK)
        status = cli_recording_open(&reading, operands[0], &recording);
    if (status == CLI_OK) {
        asked.data = recording.data;
        asked.symbolizer = reading.symbolizer;
        asked.window = recording.window;
        asked.progress = reading.progress;
        status = save(&asked, recording.id, settings->output.path);
    }
    cli_recording_close(&recording);
    cli_reading_end(&reading);
    return status;
}

const struct cli_command cli_export_command = {
    .name = "export",
    .summary = "Save a recording as a file",
    .usage = "[OPTIONS] [ID] -o FILE",
    .description = "Writes a recording with its names inside, so that the file needs no server. A "
                   "file that is already there "
                   "is replaced only by a whole profile.\n"
                   "The name's ending chooses the format: .profd is the whole recording, for profd "
                   "on any machine; "
                   ".svg a flame graph; .pb.gz and .pprof are for 'go tool pprof'; .folded is for "
                   "flame graph tools; "
                   "any other is for the Firefox Profiler.\n" CLI_ID_HELP,
    .examples = "profd export -o profile.json.gz\n"
                "profd export 3f --last 10s --metric cpu -o flame.svg\n"
                "profd export --format folded -o - | grep ';User;'",
    .groups = {{"Options", output_option, 0},
               OUTPUT_FILE_GROUP(struct settings, output),
               {NULL, options, 0},
               CLI_WINDOW_GROUPS(struct settings, window),
               CLI_SYMBOLS_GROUP(struct settings, symbols)},
    .operands = CLI_RECORDINGS,
    .most_operands = 1,
    .settings_size = sizeof(struct settings),
    .run = run,
};
