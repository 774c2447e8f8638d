/* Writes pprof's profile.proto, with a sample type for each metric. */
#include "daemon/base/bytes.h"
#include "daemon/export/job.h"
#include "daemon/model/names.h"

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
    WIRE_TYPE_BYTES = 2
};

struct pprof {
    struct output *output;
    struct intern strings;
    struct bytes top, message, inner; /* a field of the profile, of that, and of that */
    const struct model *model;
    struct names *names;
    size_t metric_count;
    /* The ids that earlier recordings have used. */
    uint32_t mappings, locations, functions;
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

static void put_text(struct pprof *pprof, struct bytes *bytes, unsigned field, const char *text)
{
    put_number(bytes, field, intern_add(&pprof->strings, text));
}

static void end_inner(struct pprof *pprof, unsigned field)
{
    put_bytes(&pprof->message, field, pprof->inner.items, pprof->inner.count);
    pprof->inner.count = 0;
}

static void end_message(struct pprof *pprof, unsigned field)
{
    put_bytes(&pprof->top, field, pprof->message.items, pprof->message.count);
    output_bytes(pprof->output, pprof->top.items, pprof->top.count);
    pprof->top.count = pprof->message.count = 0;
}

static void write_type(struct pprof *pprof, unsigned field, const struct metric *metric)
{
    put_text(pprof, &pprof->message, TYPE_NAME, metric->name);
    put_text(pprof, &pprof->message, TYPE_UNIT, metric->unit->name);
    end_message(pprof, field);
}

static void put_label(struct pprof *pprof, const char *key, const char *text)
{
    if (!*text)
        return;
    put_text(pprof, &pprof->inner, LABEL_KEY, key);
    put_text(pprof, &pprof->inner, LABEL_TEXT, text);
    end_inner(pprof, SAMPLE_LABEL);
}

static void put_id_label(struct pprof *pprof, const char *key, uint32_t id)
{
    put_text(pprof, &pprof->inner, LABEL_KEY, key);
    put_number(&pprof->inner, LABEL_NUMBER, id);
    end_inner(pprof, SAMPLE_LABEL);
}

static void write_sample(struct pprof *pprof, const struct model_process *process,
                         const struct model_thread *thread, const struct tally_entry *entry,
                         const uint64_t *values)
{
    const struct model *model = pprof->model;
    const struct store_stack_row *stacks = model->tables.stacks.items;

    for (uint32_t stack = tally_stack(entry); stack; stack = stacks[stack].parent)
        bytes_append_varint(&pprof->inner, pprof->locations + stacks[stack].frame);
    end_inner(pprof, SAMPLE_LOCATIONS);
    for (size_t i = 0; i < pprof->metric_count; i++)
        bytes_append_varint(&pprof->inner, values[i]);
    end_inner(pprof, SAMPLE_VALUES);
    put_label(pprof, "recording", model->meta.id);
    put_label(pprof, "process", model_text(model, process->name));
    put_label(pprof, "thread", model_text(model, thread->name));
    put_label(pprof, "state", model_state_name(tally_state(entry)));
    put_label(pprof, "zone", model_text(model, tally_tag(entry)));
    put_id_label(pprof, "pid", process->pid);
    put_id_label(pprof, "tid", thread->tid);
    end_message(pprof, SAMPLE);
}

/* Walks a thread's zones forwards in time. */
struct zones {
    const struct model_thread *thread;
    size_t next;
    VEC(const struct model_marker *) entered;
};

/* The name of the innermost one, or 0. */
static uint32_t zone_at(struct zones *zones, uint64_t time_ns)
{
    for (; zones->next < zones->thread->markers.count; zones->next++) {
        const struct model_marker *marker = &zones->thread->markers.items[zones->next];
        if (marker->start_ns > time_ns)
            break;
        if (marker->type == STORE_ZONE && marker->start_ns + marker->duration_ns > time_ns)
            vec_push(&zones->entered, marker);
    }
    for (; zones->entered.count; zones->entered.count--) {
        const struct model_marker *zone = *vec_last(&zones->entered);
        if (zone->start_ns + zone->duration_ns > time_ns)
            return zone->texts[STORE_ZONE_NAME];
    }
    return 0;
}

static void write_thread(struct pprof *pprof, const struct model_process *process,
                         const struct model_thread *thread)
{
    size_t width = pprof->metric_count;
    struct tally rows = {0};
    VEC(uint64_t) values = {0}; /* for each row, one of each metric */

    for (size_t column = 0; column < width; column++) {
        struct zones zones = {.thread = thread};
        metric_each (sample, &metrics[column], thread) {
            size_t row = tally_number(
                &rows, tally_key(sample.stack, sample.state, zone_at(&zones, sample.time_ns)));
            while (values.count < (row + 1) * width)
                vec_push(&values, 0);
            values.items[row * width + column] += sample.value;
        }
        vec_free(&zones.entered);
    }
    for (size_t row = 0; row < rows.count; row++)
        write_sample(pprof, process, thread, &rows.items[row], &values.items[row * width]);
    tally_free(&rows);
    vec_free(&values);
}

static void write_mapping(struct pprof *pprof, uint32_t origin)
{
    const struct store_origin_row *binary = &pprof->model->tables.origins.items[origin];
    uint32_t id = pprof->mappings + origin;

    put_number(&pprof->message, MAPPING_ID, id);
    put_number(&pprof->message, MAPPING_START, export_base_address(id));
    put_number(&pprof->message, MAPPING_LIMIT, export_base_address(id + 1));
    put_text(pprof, &pprof->message, MAPPING_FILE, model_text(pprof->model, binary->name));
    put_text(pprof, &pprof->message, MAPPING_BUILD_ID, model_text(pprof->model, binary->id));
    /* These keep pprof from looking the addresses up again. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number(&pprof->message, field, true);
    end_message(pprof, MAPPING);
}

static void write_location(struct pprof *pprof, uint32_t frame)
{
    struct store_frame_row row = pprof->model->tables.frames.items[frame];
    const struct names_frame *named = &pprof->names->frames[frame];
    uint32_t mapping = pprof->mappings + row.origin;

    put_number(&pprof->message, LOCATION_ID, pprof->locations + frame);
    if (names_binary(pprof->model, frame)) {
        put_number(&pprof->message, LOCATION_MAPPING, mapping);
        put_number(&pprof->message, LOCATION_ADDRESS, export_base_address(mapping) + row.address);
    }
    for (uint32_t i = named->depth; i--;) {
        const struct names_call *call = &pprof->names->calls.items[named->first_call + i];
        put_number(&pprof->inner, LINE_FUNCTION, pprof->functions + call->function + 1);
        put_number(&pprof->inner, LINE_NUMBER, call->line);
        end_inner(pprof, LOCATION_LINE);
    }
    end_message(pprof, LOCATION);
}

/* pprof takes the first mapping for the program, so libraries must come after it. */
static void write_mappings(struct pprof *pprof)
{
    const struct store_tables *tables = &pprof->model->tables;
    struct tally origins = {0};

    for (size_t i = 1; i < tables->stacks.count; i++) {
        struct store_stack_row row = tables->stacks.items[i];
        uint32_t origin = tables->frames.items[row.frame].origin;
        if (pprof->names->frames[row.frame].depth && names_binary(pprof->model, row.frame))
            tally_add(
                &origins, origin,
                !row.parent &&
                    !strstr(model_text(pprof->model, tables->origins.items[origin].name), ".so"));
    }
    tally_rank(&origins, SIZE_MAX);
    vec_each (entry, &origins)
        write_mapping(pprof, (uint32_t)entry->key);
    tally_free(&origins);
}

static void write_tables(struct pprof *pprof)
{
    const struct store_tables *tables = &pprof->model->tables;
    const struct names *names = pprof->names;

    write_mappings(pprof);
    for (uint32_t frame = 1; frame < tables->frames.count; frame++)
        if (names->frames[frame].depth)
            write_location(pprof, frame);
    vec_each (function, &names->functions) {
        put_number(&pprof->message, FUNCTION_ID, ++pprof->functions);
        put_text(pprof, &pprof->message, FUNCTION_NAME, names_text(names, function->name));
        put_text(pprof, &pprof->message, FUNCTION_FILE, names_text(names, function->file));
        put_number(&pprof->message, FUNCTION_FIRST_LINE, function->first_line);
        end_message(pprof, FUNCTION);
    }
    pprof->mappings += (uint32_t)tables->origins.count;
    pprof->locations += (uint32_t)tables->frames.count;
}

static void put_comment_take(struct pprof *pprof, const char *kind, json_t *json)
{
    char *text = json_dumps(json, JSON_ENCODE_ANY | JSON_REAL_PRECISION(OUTPUT_DIGITS));
    char *comment = memory_printf("%s %s: %s", pprof->model->meta.id, kind, text ? text : "");

    put_text(pprof, &pprof->top, COMMENT, comment);
    free(comment);
    free(text);
    json_decref(json);
}

static void write_recording(struct pprof *pprof, const struct export *export)
{
    const struct model *model = pprof->model;

    pprof->names = names_new(model, export->options.symbolizer);
    put_comment_take(pprof, "quality", quality_json_new(&model->quality));
    put_comment_take(pprof, "warnings", quality_warnings_new(&model->quality));
    vec_each (process, &model->processes)
        vec_each (thread, &process->threads)
            write_thread(pprof, process, thread);
    write_tables(pprof);
    names_free(pprof->names);
}

static void write_header(struct pprof *pprof, const struct export *export)
{
    uint64_t from_ns = UINT64_MAX, to_ns = 0, period_ns = 0;

    vec_each (model, &export->models) {
        from_ns = MIN(from_ns, (*model)->meta.start_wall_ns + (*model)->from_ns);
        to_ns = MAX(to_ns, (*model)->meta.start_wall_ns + (*model)->to_ns);
        period_ns = MAX(period_ns, (*model)->quality.interval_ns);
    }
    if (export->models.count) {
        put_number(&pprof->top, TIME_NANOS, from_ns);
        put_number(&pprof->top, DURATION_NANOS, to_ns - from_ns);
    }
    put_number(&pprof->top, PERIOD, period_ns);
    put_text(pprof, &pprof->top, DEFAULT_SAMPLE_TYPE, metrics[METRIC_CPU].name);
    if (export->thinned)
        put_text(pprof, &pprof->top, COMMENT, export->thinned);
    write_type(pprof, PERIOD_TYPE, &metrics[METRIC_CPU]);
    for (; metrics[pprof->metric_count].name; pprof->metric_count++)
        write_type(pprof, SAMPLE_TYPE, &metrics[pprof->metric_count]);
}

void pprof_write(const struct export *export, struct output *output)
{
    struct pprof pprof = {.output = output};

    intern_add(&pprof.strings, "");
    write_header(&pprof, export);
    for (size_t i = 0; i < export->models.count; i++) {
        pprof.model = export->models.items[i];
        if (output_advance(output, i, export->models.count))
            write_recording(&pprof, export);
    }
    vec_each (text, &pprof.strings.texts) {
        bytes_append(&pprof.message, *text, strlen(*text));
        end_message(&pprof, STRING_TABLE);
    }
    intern_free(&pprof.strings);
    vec_free(&pprof.top);
    vec_free(&pprof.message);
    vec_free(&pprof.inner);
}
