/* Encodes pprof's profile.proto, with a sample type for each metric. */
#include "daemon/export/pprof_encoder.h"

#include "daemon/base/text.h"

/* Field numbers, by message. */
/* clang-format off */
enum { SAMPLE_TYPE = 1, SAMPLE, MAPPING, LOCATION, FUNCTION, STRING_TABLE, TIME_NANOS = 9,
       DURATION_NANOS, PERIOD_TYPE, PERIOD, COMMENT, DEFAULT_SAMPLE_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_FIRST_LINE };
/* clang-format on */

enum {
    WIRE_TYPE_BYTES = 2,
    LABEL_BYTES_MAX = 2048, /* Pyroscope refuses a longer one */
};

static void put_number(struct bytes *bytes, unsigned field, uint64_t value)
{
    if (!value)
        return;
    bytes_append_varint(bytes, field << 3);
    bytes_append_varint(bytes, value);
}

static void put_bytes(struct bytes *bytes, unsigned field, const void *data, size_t size)
{
    bytes_append_varint(bytes, field << 3 | WIRE_TYPE_BYTES);
    bytes_append_varint(bytes, size);
    bytes_append(bytes, data, size);
}

static void put_text(struct pprof_encoder *encoder, struct bytes *bytes, unsigned field,
                     const char *text)
{
    put_number(bytes, field, intern_add(&encoder->strings, text));
}

static void end_inner(struct pprof_encoder *encoder, unsigned field)
{
    put_bytes(&encoder->message, field, encoder->inner.items, encoder->inner.count);
    encoder->inner.count = 0;
}

static void end_message(struct pprof_encoder *encoder, unsigned field)
{
    put_bytes(&encoder->top, field, encoder->message.items, encoder->message.count);
    if (encoder->output)
        output_bytes(encoder->output, encoder->top.items, encoder->top.count);
    encoder->size += encoder->top.count;
    encoder->top.count = encoder->message.count = 0;
}

/* Pyroscope refuses a hyphen, so a metric with one in its name has a pprof_type. */
static const char *type_name(const struct metric *metric)
{
    return metric->pprof_type ?: metric->name;
}

static void write_type(struct pprof_encoder *encoder, unsigned field, const struct metric *metric)
{
    put_text(encoder, &encoder->message, TYPE_NAME, type_name(metric));
    put_text(encoder, &encoder->message, TYPE_UNIT, metric->unit->name);
    end_message(encoder, field);
}

static void put_label(struct pprof_encoder *encoder, const char *key, const char *text)
{
    if (!*text)
        return;
    char *kept = memory_copy(text, text_length_within(text, LABEL_BYTES_MAX));
    put_text(encoder, &encoder->inner, LABEL_KEY, key);
    put_text(encoder, &encoder->inner, LABEL_TEXT, kept);
    end_inner(encoder, SAMPLE_LABEL);
    free(kept);
}

static void put_id_label(struct pprof_encoder *encoder, const char *key, uint32_t id)
{
    if (!id)
        return;
    put_text(encoder, &encoder->inner, LABEL_KEY, key);
    put_number(&encoder->inner, LABEL_NUMBER, id);
    end_inner(encoder, SAMPLE_LABEL);
}

/* False if it has an id already. Else the caller is to write it. */
static bool give_id(struct map *ids, const struct pprof_row *row, uint32_t number, uint32_t *id)
{
    uint64_t key = (uint64_t)row->recording << 32 | number;

    *id = (uint32_t)map_get(ids, key);
    if (*id)
        return false;
    map_put(ids, key, *id = (uint32_t)ids->count + 1);
    return true;
}

/* 0 for a frame that is in no binary. */
static uint32_t mapping_of(struct pprof_encoder *encoder, const struct pprof_row *row,
                           uint32_t frame)
{
    const struct model *model = row->names->model;
    const struct store_origin_row *binary = names_binary(model, frame);
    uint32_t id = 0;

    if (!binary || !give_id(&encoder->mappings, row, model->tables.frames.items[frame].origin, &id))
        return id;
    put_number(&encoder->message, MAPPING_ID, id);
    put_number(&encoder->message, MAPPING_START, export_base_address(id));
    put_number(&encoder->message, MAPPING_LIMIT, export_base_address(id + 1));
    put_text(encoder, &encoder->message, MAPPING_FILE, model_text(model, binary->name));
    put_text(encoder, &encoder->message, MAPPING_BUILD_ID, model_text(model, binary->id));
    /* These keep pprof from looking the addresses up again. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number(&encoder->message, field, true);
    end_message(encoder, MAPPING);
    return id;
}

static uint32_t function_of(struct pprof_encoder *encoder, const struct pprof_row *row,
                            uint32_t number)
{
    const struct names_function *function = &row->names->functions.items[number];
    uint32_t id;

    if (!give_id(&encoder->functions, row, number, &id))
        return id;
    put_number(&encoder->message, FUNCTION_ID, id);
    put_text(encoder, &encoder->message, FUNCTION_NAME, names_text(row->names, function->name));
    put_text(encoder, &encoder->message, FUNCTION_FILE, names_text(row->names, function->file));
    put_number(&encoder->message, FUNCTION_FIRST_LINE, function->first_line);
    end_message(encoder, FUNCTION);
    return id;
}

/* The calls are in that frame, outermost first. */
static void write_location(struct pprof_encoder *encoder, const struct pprof_row *row, uint32_t id,
                           uint32_t frame, uint64_t address, const struct names_call *calls,
                           uint32_t depth)
{
    uint32_t mapping = mapping_of(encoder, row, frame), functions[SYMBOLIZE_DEPTH_MAX];

    for (uint32_t i = 0; i < depth; i++)
        functions[i] = function_of(encoder, row, calls[i].function);
    put_number(&encoder->message, LOCATION_ID, id);
    put_number(&encoder->message, LOCATION_MAPPING, mapping);
    put_number(&encoder->message, LOCATION_ADDRESS,
               mapping ? export_base_address(mapping) + address : 0);
    for (uint32_t i = depth; i--;) {
        put_number(&encoder->inner, LINE_FUNCTION, functions[i]);
        put_number(&encoder->inner, LINE_NUMBER, calls[i].line);
        end_inner(encoder, LOCATION_LINE);
    }
    end_message(encoder, LOCATION);
}

static void list_frames(struct pprof_encoder *encoder, const struct pprof_row *row,
                        struct bytes *ids)
{
    const struct names *names = row->names;
    const struct store_tables *tables = &names->model->tables;

    for (uint32_t stack = row->stack, id; stack; stack = tables->stacks.items[stack].parent) {
        uint32_t frame = tables->stacks.items[stack].frame;
        if (give_id(&encoder->locations, row, frame, &id))
            write_location(encoder, row, id, frame, tables->frames.items[frame].address,
                           &names->calls.items[names->frames[frame].first_call],
                           names->frames[frame].depth);
        bytes_append_varint(ids, id);
    }
}

/* Of a merged row, which has one location for each function, at its first line. */
static void list_functions(struct pprof_encoder *encoder, const struct pprof_row *row,
                           struct bytes *ids)
{
    const struct names *names = row->names;

    for (uint32_t path = row->stack, id; path; path = names_path(names, path).parent) {
        uint32_t number = names_path(names, path).function;
        const struct names_function *function = &names->functions.items[number];
        if (give_id(&encoder->locations, row, number, &id))
            write_location(encoder, row, id, function->frame,
                           names->frames[function->frame].function_start,
                           &(struct names_call){number, function->first_line}, 1);
        bytes_append_varint(ids, id);
    }
}

void pprof_encoder_rows(struct pprof_encoder *encoder, const struct pprof_rows *rows)
{
    struct bytes ids = {0};

    vec_each (row, rows) {
        const struct model *model = row->names->model;
        ids.count = 0;
        (rows->merged ? list_functions : list_frames)(encoder, row, &ids);
        put_bytes(&encoder->message, SAMPLE_LOCATIONS, ids.items, ids.count);
        for (size_t i = 0; i < rows->width; i++)
            bytes_append_varint(&encoder->inner, pprof_rows_values(rows, row)[i]);
        end_inner(encoder, SAMPLE_VALUES);
        put_label(encoder, "recording", model->meta.id);
        put_label(encoder, "process", model_text(model, row->process));
        put_label(encoder, "thread", model_text(model, row->thread));
        put_label(encoder, "state", model_state_name(row->state));
        put_label(encoder, "wait", row->wait ? wait_kind_name(row->wait) : "");
        put_label(encoder, "zone", model_text(model, row->zone));
        put_id_label(encoder, "pid", row->pid);
        put_id_label(encoder, "tid", row->tid);
        end_message(encoder, SAMPLE);
    }
    vec_free(&ids);
}

void pprof_encoder_comment(struct pprof_encoder *encoder, const char *text)
{
    if (text)
        put_text(encoder, &encoder->top, COMMENT, text);
}

static void put_comment_take(struct pprof_encoder *encoder, const char *id, const char *kind,
                             json_t *json)
{
    char *text = json_dumps(json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(OUTPUT_DIGITS));
    char *comment = memory_printf("%s %s: %s", id, kind, text ? text : "");

    pprof_encoder_comment(encoder, comment);
    free(comment);
    free(text);
    json_decref(json);
}

void pprof_encoder_recording(struct pprof_encoder *encoder, struct names *names, uint32_t recording)
{
    const struct model *model = names->model;
    struct pprof_row row = {.names = names, .recording = recording};

    put_comment_take(encoder, model->meta.id, "quality", quality_json_new(&model->quality));
    put_comment_take(encoder, model->meta.id, "warnings", quality_warnings_new(&model->quality));
    /* pprof takes the first mapping for the program, so libraries must come after it. */
    for (size_t i = 1; i < model->tables.stacks.count && !encoder->mappings.count; i++) {
        struct store_stack_row stack = model->tables.stacks.items[i];
        const struct store_origin_row *binary = names_binary(model, stack.frame);
        if (!stack.parent && binary && !strstr(model_text(model, binary->name), ".so"))
            mapping_of(encoder, &row, stack.frame);
    }
}

void pprof_encoder_begin(struct pprof_encoder *encoder, const struct export *export,
                         struct output *output)
{
    uint64_t from_ns = UINT64_MAX, to_ns = 0, period = 0;
    bool is_heap = export->options.heap_only;
    const struct metric *first =
        export->options.metric ?: &metrics[is_heap ? METRIC_HEAP : METRIC_CPU];
    struct pprof_rows columns = pprof_rows_of(export);

    *encoder = (struct pprof_encoder){.output = output};
    intern_add(&encoder->strings, "");
    vec_each (model, &export->models) {
        from_ns = MIN(from_ns, (*model)->meta.start_wall_ns + (*model)->from_ns);
        to_ns = MAX(to_ns, (*model)->meta.start_wall_ns + (*model)->to_ns);
        vec_each (process, &(*model)->processes)
            period = MAX(period, is_heap ? process->heap.interval : (*model)->quality.interval_ns);
    }
    if (export->models.count) {
        put_number(&encoder->top, TIME_NANOS, from_ns);
        put_number(&encoder->top, DURATION_NANOS, to_ns - from_ns);
    }
    put_number(&encoder->top, PERIOD, period);
    put_text(encoder, &encoder->top, DEFAULT_SAMPLE_TYPE, type_name(first));
    pprof_encoder_comment(encoder, export->thinned);
    write_type(encoder, PERIOD_TYPE,
               is_heap ? &(struct metric){.name = "space", .unit = &metric_bytes}
                       : &metrics[METRIC_CPU]);
    for (size_t i = 0; i < columns.width; i++)
        write_type(encoder, SAMPLE_TYPE, columns.metrics[i]);
}

size_t pprof_encoder_end(struct pprof_encoder *encoder)
{
    vec_each (text, &encoder->strings.texts) {
        bytes_append(&encoder->message, *text, strlen(*text));
        end_message(encoder, STRING_TABLE);
    }
    intern_free(&encoder->strings);
    vec_free(&encoder->top);
    vec_free(&encoder->message);
    vec_free(&encoder->inner);
    map_free(&encoder->mappings);
    map_free(&encoder->locations);
    map_free(&encoder->functions);
    return encoder->size;
}
