/* Writes the tables that all threads share in the processed format. */
#include "daemon/export/processed.h"

enum {
    RESOURCE_LIBRARY = 1
};

/* Each numbers the things that the frames and functions refer to. */
struct tables {
    struct view *view;
    struct tally libs;      /* by origin */
    struct tally symbols;   /* by origin and start; the sum is a frame inside */
    struct tally resources; /* by the library's name */
    struct tally sources;   /* by the file's name; the sum is a frame that names it */
};

/* These give a number: the index plus one, or 0 for none. */

static uint64_t lib_of(struct tables *tables, uint32_t frame)
{
    const struct model *model = tables->view->model;
    if (!names_binary(model, frame))
        return 0;
    return tally_number(&tables->libs, model->tables.frames.items[frame].origin) + 1ull;
}

static uint64_t number_with_frame(struct tally *tally, uint64_t key, uint32_t frame)
{
    uint32_t index = tally_number(tally, key);
    tally->items[index].sum = frame;
    return index + 1ull;
}

static uint64_t symbol_of(struct tables *tables, uint32_t frame)
{
    uint64_t lib = lib_of(tables, frame);
    uint32_t start = (uint32_t)tables->view->names->frames[frame].function_start;
    return lib ? number_with_frame(&tables->symbols, lib << 32 | start, frame) : 0;
}

static uint64_t address_of(const struct model *model, uint32_t frame)
{
    return names_binary(model, frame) ? model->tables.frames.items[frame].address + 1 : 0;
}

static void write_known(struct output *output, uint64_t value)
{
    output_index(output, value ? value + 1 : 0, "null");
}

static void write_constants(struct output *output, const char *const *keys, size_t count,
                            const char *value)
{
    for (; *keys; keys++) {
        output_text(output, "\"");
        output_text(output, *keys);
        output_text(output, "\":[");
        for (size_t i = 0; i < count; i++) {
            output_comma(output, i);
            output_text(output, value);
        }
        output_text(output, "],");
    }
}
#define constants(output, count, value, ...)                                                       \
    write_constants(output, (const char *const[]){__VA_ARGS__, NULL}, count, value)

static void write_stacks(struct view *view)
{
    struct output *output = view->output;
    const struct tree_stack *stacks = view->tree.stacks.items;
    size_t count = view->tree.stacks.count;

    output_text(output, "\"stackTable\":{");
    processed_column(output, "frame", count, output_number(output, stacks[i].frame));
    processed_column(output, "prefixOffset", count,
                     output_number(output, stacks[i].prefix ? i + 1 - stacks[i].prefix : 0));
    processed_end_table(output, count);
}

static void write_frames(struct tables *tables)
{
    const struct tree *tree = &tables->view->tree;
    struct output *output = tables->view->output;
    const struct tree_frame *frames = tree->frames.items;
    size_t count = tree->frames.count;

    output_text(output, ",\"frameTable\":{");
    processed_column(output, "address", count,
                     output_index(output, address_of(tree->model, frames[i].frame), "-1"));
    processed_column(output, "lib", count,
                     output_index(output, lib_of(tables, frames[i].frame), "-1"));
    processed_column(output, "nativeSymbol", count,
                     output_index(output, symbol_of(tables, frames[i].frame), "null"));
    processed_column(output, "inlineDepth", count, output_number(output, frames[i].depth));
    processed_column(output, "category", count, output_number(output, frames[i].category));
    processed_column(output, "func", count,
                     output_number(output, tree_call(tree, &frames[i])->function));
    processed_column(output, "line", count, write_known(output, tree_call(tree, &frames[i])->line));
    processed_column(output, "subcategory", count, output_number(output, frames[i].wait));
    constants(output, count, "null", "innerWindowID", "column", "originalLocation");
    processed_end_table(output, count);
}

static void write_functions(struct tables *tables)
{
    struct output *output = tables->view->output;
    const struct names_function *functions = tables->view->names->functions.items;
    size_t count = tables->view->names->functions.count;

    output_text(output, ",\"funcTable\":{");
    processed_column(output, "name", count, output_number(output, functions[i].name));
    processed_column(output, "resource", count,
                     output_index(output,
                                  functions[i].library
                                      ? tally_number(&tables->resources, functions[i].library) + 1
                                      : 0,
                                  "-1"));
    processed_column(output, "source", count,
                     output_index(output,
                                  functions[i].file
                                      ? number_with_frame(&tables->sources, functions[i].file,
                                                          functions[i].frame)
                                      : 0,
                                  "null"));
    processed_column(output, "lineNumber", count, write_known(output, functions[i].first_line));
    processed_column(
        output, "isJS", count,
        output_text(output, names_is_script(tables->view->names, (uint32_t)i) ? "true" : "false"));
    constants(output, count, "false", "relevantForJS");
    constants(output, count, "null", "columnNumber", "originalLocation");
    processed_end_table(output, count);

    count = tables->resources.count;
    output_text(output, ",\"resourceTable\":{");
    processed_column(output, "name", count, output_number(output, tables->resources.items[i].key));
    processed_column(output, "type", count, output_number(output, RESOURCE_LIBRARY));
    constants(output, count, "null", "host");
    processed_end_table(output, count);
}

static uint32_t symbol_name(const struct names *names, uint64_t frame)
{
    return names->functions.items[names->calls.items[names->frames[frame].first_call].function]
        .name;
}

static void write_symbols(struct tables *tables)
{
    const struct names *names = tables->view->names;
    struct output *output = tables->view->output;
    const struct tally_entry *symbols = tables->symbols.items;
    size_t count = tables->symbols.count;

    output_text(output, ",\"nativeSymbols\":{");
    processed_column(output, "libIndex", count, output_number(output, (symbols[i].key >> 32) - 1));
    processed_column(output, "address", count, output_number(output, (uint32_t)symbols[i].key));
    processed_column(output, "name", count,
                     output_number(output, symbol_name(names, symbols[i].sum)));
    processed_column(output, "functionSize", count,
                     write_known(output, names->frames[symbols[i].sum].function_size));
    processed_end_table(output, count);
}

/*
 * The viewer asks no server for a script's text, so a profile that is served holds it. A recording
 * can name any file, so unless sources were asked for, only one that looks like a script is read.
 */
static char *script_source_new(const struct view *view, const char *file)
{
    const struct export_options *options = &view->export->options;
    const char *suffix = strrchr(file, '.') ?: "";

    if (!options->sources && !options->script_sources)
        return NULL;
    char *text = symbolize_script_source_new(file, view->model->meta.start_wall_ns);
    if (!text || options->sources || !strcmp(suffix, ".py") || !strcmp(suffix, ".rb") ||
        !strncmp(text, "#!", 2))
        return text;
    free(text);
    return NULL;
}

/* Null if it was not asked for, or is refused. */
static json_t *content_new(const struct view *view, const struct tally_entry *source)
{
    const struct model *model = view->model;
    const struct store_origin_row *binary = names_binary(model, (uint32_t)source->sum);
    struct symbols *symbols = NULL;
    char *text = NULL;
    struct error error;

    if (binary && view->export->options.sources && !view->output->stopped)
        symbols = symbols_open(view->export->options.symbolizer, model_text(model, binary->id),
                               model_text(model, binary->name));
    if (symbols)
        text = symbols_source_new(symbols, model->tables.frames.items[source->sum].address,
                                  names_text(view->names, (uint32_t)source->key), &error);
    else if (!binary && !view->output->stopped)
        text = script_source_new(view, names_text(view->names, (uint32_t)source->key));
    json_t *content = text ? json_string(text) : json_null();
    symbols_close(symbols);
    free(text);
    return content;
}

static void write_sources(struct tables *tables)
{
    struct output *output = tables->view->output;
    const struct tally_entry *sources = tables->sources.items;
    size_t count = tables->sources.count;

    output_text(output, ",\"sources\":{");
    processed_column(output, "filename", count, output_number(output, sources[i].key));
    processed_column(output, "content", count,
                     output_json_take(output, content_new(tables->view, &sources[i])));
    constants(output, count, "1", "startLine", "startColumn");
    constants(output, count, "null", "id", "sourceMapURL");
    processed_end_table(output, count);
    output_text(output,
                ",\"sourceLocationTable\":{\"source\":[],\"line\":[],\"column\":[],\"length\":0}");
}

void processed_write_tables(struct view *view)
{
    struct output *output = view->output;
    struct tables tables = {.view = view};
    json_t *libs = json_array();

    output_text(output, "\"shared\":{");
    write_stacks(view);
    write_frames(&tables);
    write_functions(&tables);
    write_symbols(&tables);
    write_sources(&tables);
    output_text(output, ",\"stringArray\":");
    output_strings(output, &view->names->strings);
    output_text(output, "},\"libs\":");
    vec_each (entry, &tables.libs)
        json_array_append_new(libs, view_lib_new(view, (uint32_t)entry->key));
    output_json_take(output, libs);
    tally_free(&tables.libs);
    tally_free(&tables.symbols);
    tally_free(&tables.resources);
    tally_free(&tables.sources);
}
