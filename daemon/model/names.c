/* Names every frame of a model, one binary at a time. */
#include "daemon/model/names.h"

#include "daemon/model/saved_names.h"

static const struct {
    const char *library; /* NULL for the file that it is mapped from */
    enum wire_state category;
} frame_kinds[] = {
    [STORE_FRAME_NATIVE] = {NULL, WIRE_STATE_USER},
    [STORE_FRAME_LABEL] = {"", WIRE_STATE_USER},
    [STORE_FRAME_JIT] = {"[jit]", WIRE_STATE_USER},
    [STORE_FRAME_KERNEL] = {STORE_LABEL_KERNEL, WIRE_STATE_KERNEL},
    [STORE_FRAME_UNKNOWN] = {NULL, WIRE_STATE_USER},
    [STORE_FRAME_SCRIPT] = {"[script]", WIRE_STATE_USER},
};

enum wire_state names_category(const struct model *model, uint32_t frame)
{
    uint32_t origin = model->tables.frames.items[frame].origin;
    return frame_kinds[model->tables.origins.items[origin].kind].category;
}

/* The end of a script's path. A Python package is named by its folder. */
static const char *module_of(const char *file)
{
    const char *module = basename(file);

    if (module > file && strcmp(module, "__init__.py") == 0)
        for (module--; module > file && module[-1] != '/';)
            module--;
    return module;
}

struct symbolize_call names_plain(const struct model *model, uint32_t frame, const char **library)
{
    struct store_frame_row row = model->tables.frames.items[frame];
    const struct store_origin_row *origin = &model->tables.origins.items[row.origin];
    const char *name = model_text(model, origin->name);

    *library = frame_kinds[origin->kind].library;
    if (!*library) {
        *library = *name ? symbolize_library_name(name) : "";
        return (struct symbolize_call){.function = "[unknown]"};
    }
    if (!origin->id)
        return (struct symbolize_call){.function = name};
    if (origin->kind == STORE_FRAME_SCRIPT)
        *library = module_of(model_text(model, origin->id));
    return (struct symbolize_call){.function = name,
                                   .file = model_text(model, origin->id),
                                   .line = (uint32_t)row.address,
                                   .first_line = (uint32_t)(row.address >> 32)};
}

static void add_call(struct names *names, uint32_t frame, const char *library,
                     struct symbolize_call call)
{
    struct names_function function = {
        .name = intern_add(&names->strings, call.function),
        .library = intern_add(&names->strings, library),
        .file = intern_add(&names->strings, call.file ? call.file : ""),
        .first_line = call.first_line,
        .frame = frame,
    };
    uint64_t next = names->functions.count + 1;

    uint64_t key = (uint64_t)function.name << 32 | function.library;
    uint64_t place = map_get(&names->namesake_of, key);
    if (!place)
        map_put(&names->namesake_of, key, place = next);
    function.namesake = (uint32_t)place - 1;

    /* A script may have many lambdas, or methods of one name, in one file. */
    uint32_t home = function.file;
    if (!names_binary(names->model, frame) && call.file) {
        char *text = memory_printf("%s:%u", call.file, call.first_line);
        home = intern_add(&names->strings, text);
        free(text);
    }
    key = (uint64_t)function.namesake << 32 | home;
    place = map_get(&names->function_of, key);
    if (!place) {
        map_put(&names->function_of, key, place = next);
        vec_push(&names->functions, function);
    }
    if (!names->frames[frame].depth++)
        names->frames[frame].first_call = (uint32_t)names->calls.count;
    vec_push(&names->calls, (struct names_call){(uint32_t)place - 1, call.line});
}

static void name_native(struct names *names, uint32_t frame, struct saved_names *symbols,
                        const char *path)
{
    uint64_t address = names->model->tables.frames.items[frame].address;
    struct symbolize_result result;

    saved_names_lookup(symbols, address, &result);
    if (names->model->filter.no_inline)
        result.depth = 1;
    names->frames[frame].function_start = result.function_start;
    names->frames[frame].missing = result.missing;
    names->frames[frame].function_size = result.function_size;
    for (size_t i = 0; i < result.depth; i++) {
        char *unnamed = NULL;
        if (!result.calls[i].function)
            result.calls[i].function = unnamed = symbolize_unnamed_new(path, result.function_start);
        add_call(names, frame, symbolize_library_name(path), result.calls[i]);
        free(unnamed);
    }
}

static int by_place(const void *left, const void *right, void *frames)
{
    const struct store_frame_row *a = (struct store_frame_row *)frames + *(const uint32_t *)left;
    const struct store_frame_row *b = (struct store_frame_row *)frames + *(const uint32_t *)right;
    return a->origin != b->origin ? MODEL_ORDER(a->origin, b->origin)
                                  : MODEL_ORDER(a->address, b->address);
}

/* The frames that some slice, marker or allocation uses, by binary and address. */
static uint32_t *used_frames_new(const struct model *model, size_t *count)
{
    const struct store_tables *tables = &model->tables;
    bool *stack_used = memory_new(tables->stacks.count), *used = memory_new(tables->frames.count);
    uint32_t *frames = memory_resize(NULL, tables->frames.count, sizeof *frames);

    vec_each (process, model_all_processes(model)) {
        vec_each (thread, &process->threads) {
            vec_each (slice, &thread->slices)
                stack_used[slice->stack] = true;
            vec_each (marker, &thread->markers)
                stack_used[marker->stack] = true;
            vec_each (site, &thread->heap)
                stack_used[site->stack] = true;
        }
    }
    *count = 0;
    for (size_t stack = tables->stacks.count; stack-- > 1;) {
        struct store_stack_row row = tables->stacks.items[stack];
        if (!stack_used[stack])
            continue;
        stack_used[row.parent] = true;
        if (!used[row.frame])
            frames[(*count)++] = row.frame;
        used[row.frame] = true;
    }
    qsort_r(frames, *count, sizeof *frames, by_place, tables->frames.items);
    free(stack_used);
    free(used);
    return frames;
}

struct names *names_new(const struct model *model, struct symbolizer *symbolizer)
{
    struct names *names = memory_new(sizeof *names);
    const struct store_origin_row *opened = NULL;
    struct saved_names *symbols = NULL;
    size_t count;
    uint32_t *frames = used_frames_new(model, &count);

    names->model = model;
    names->frames = memory_new(model->tables.frames.count * sizeof *names->frames);
    intern_add(&names->strings, "");
    for (size_t i = 0; i < count; i++) {
        const struct store_origin_row *binary = names_binary(model, frames[i]);
        if (!binary) {
            names_add_plain(names, frames[i]);
            continue;
        }
        const char *path = model_text(model, binary->name);
        if (binary != opened) {
            saved_names_close(symbols);
            symbols =
                saved_names_open(model->folder, symbolizer, model_text(model, binary->id), path);
            opened = binary;
        }
        name_native(names, frames[i], symbols, path);
    }
    saved_names_close(symbols);
    free(frames);
    return names;
}

void names_add_plain(struct names *names, uint32_t frame)
{
    const char *library;
    struct symbolize_call call = names_plain(names->model, frame, &library);

    if (!names->frames[frame].depth)
        add_call(names, frame, library, call);
}

static void make_paths(struct names *names)
{
    const struct store_tables *tables = &names->model->tables;

    names->path_of = memory_new(tables->stacks.count * sizeof *names->path_of);
    tally_number(&names->paths, UINT64_MAX);
    for (size_t stack = 1; stack < tables->stacks.count; stack++) {
        const struct names_frame *frame = &names->frames[tables->stacks.items[stack].frame];
        uint32_t path = names->path_of[tables->stacks.items[stack].parent];
        for (uint32_t i = 0; i < frame->depth; i++) {
            uint32_t function = names->calls.items[frame->first_call + i].function;
            path = tally_number(&names->paths,
                                (uint64_t)path << 32 | names->functions.items[function].namesake);
        }
        names->path_of[stack] = path;
    }
}

uint32_t names_path_of(struct names *names, uint32_t stack)
{
    if (!names->path_of)
        make_paths(names);
    return names->path_of[stack];
}

void names_free(struct names *names)
{
    if (!names)
        return;
    intern_free(&names->strings);
    vec_free(&names->functions);
    vec_free(&names->calls);
    map_free(&names->namesake_of);
    map_free(&names->function_of);
    tally_free(&names->paths);
    free(names->frames);
    free(names->path_of);
    free(names);
}
