/* Answers /symbolicate/v5 with names, and /source/v1 with the text of a file. */
#include <string.h>

#include "daemon/base/vec.h"
#include "daemon/export/symbol_api_call.h"

enum {
    MODULES_MAX = 256, /* of a job, since they are all open at once */
    NAME_BYTES_MAX = 1024,
};

struct module {
    json_t *name;
    struct symbols *symbols; /* NULL if the shelf lacks it */
};

struct job {
    VEC(struct module) modules;
    json_t *found, *stacks;
};

/* The viewer refuses null, so what is unknown is left out. */
static json_t *describe_call(json_t *object, const struct symbolize_call *call)
{
    if (call->function)
        json_object_set_new(object, "function", json_string(call->function));
    if (call->file)
        json_object_set_new(object, "file", json_string(call->file));
    if (call->line)
        json_object_set_new(object, "line", json_integer(call->line));
    return object;
}

static void describe_address(json_t *frame, const struct module *module, uint64_t address)
{
    struct symbolize_result result;

    symbols_lookup(module->symbols, address, &result);
    char *unnamed = symbolize_unnamed_new(json_string_value(module->name), result.function_start);
    result.calls[0].function = result.calls[0].function ?: unnamed;
    describe_call(frame, &result.calls[0]);
    free(unnamed);
    json_object_set_new(frame, "function_offset",
                        symbol_call_hex_new(address - result.function_start));
    if (result.function_size)
        json_object_set_new(frame, "function_size", symbol_call_hex_new(result.function_size));
    if (result.depth == 1)
        return;
    json_t *inlines = json_array();
    for (size_t i = result.depth - 1; i; i--)
        json_array_append_new(inlines, describe_call(json_object(), &result.calls[i]));
    json_object_set_new(frame, "inlines", inlines);
}

static bool open_modules(struct symbolizer *symbolizer, json_t *memory_map, struct job *job)
{
    for (size_t i = 0; i < json_array_size(memory_map); i++) {
        const char *name, *breakpad_id;
        char id[BINARY_ID_SIZE];
        json_t *pair = json_array_get(memory_map, i);
        if (i == MODULES_MAX || json_unpack(pair, "[ss]", &name, &breakpad_id) ||
            strlen(name) > NAME_BYTES_MAX)
            return false;
        symbol_call_binary_id(breakpad_id, id);
        struct module module = {json_array_get(pair, 0), symbols_open(symbolizer, id, NULL)};
        char *key = memory_printf("%s/%s", name, breakpad_id);
        json_object_set_new(job->found, key, json_boolean(module.symbols));
        vec_push(&job->modules, module);
        free(key);
    }
    return json_is_array(memory_map);
}

static bool answer_stack(json_t *stack, struct job *job)
{
    json_t *frames = json_array();

    json_array_append_new(job->stacks, frames);
    for (size_t i = 0; i < json_array_size(stack); i++) {
        json_int_t index, address;
        if (json_unpack(json_array_get(stack, i), "[II]", &index, &address) ||
            (size_t)index >= job->modules.count)
            return false;
        const struct module *module = &job->modules.items[index];
        json_t *frame = json_pack("{sI sO so}", "frame", (json_int_t)i, "module", module->name,
                                  "module_offset", symbol_call_hex_new((uint64_t)address));
        if (module->symbols)
            describe_address(frame, module, (uint64_t)address);
        json_array_append_new(frames, frame);
    }
    return json_is_array(stack);
}

static bool answer_job(struct symbolizer *symbolizer, json_t *request, json_t *results)
{
    struct job job = {.found = json_object(), .stacks = json_array()};
    json_t *stacks = json_object_get(request, "stacks");
    bool valid = json_is_array(stacks) &&
                 open_modules(symbolizer, json_object_get(request, "memoryMap"), &job);

    for (size_t i = 0; valid && i < json_array_size(stacks); i++)
        valid = answer_stack(json_array_get(stacks, i), &job);
    json_array_append_new(results,
                          json_pack("{so so}", "found_modules", job.found, "stacks", job.stacks));
    vec_each (module, &job.modules)
        symbols_close(module->symbols);
    vec_free(&job.modules);
    return valid;
}

static json_t *symbolicate(struct symbol_call *call)
{
    json_t *jobs = json_object_get(call->request, "jobs"), *results = json_array();
    bool valid = json_is_array(jobs);

    for (size_t i = 0; valid && i < json_array_size(jobs); i++)
        valid = answer_job(call->symbolizer, json_array_get(jobs, i), results);
    if (valid)
        return json_pack("{so}", "results", results);
    json_decref(results);
    return symbol_call_malformed(call,
                                 "\"jobs\", each with a \"memoryMap\" of at most 256 [name, id] "
                                 "pairs and \"stacks\" of [module index, address] pairs");
}

static json_t *source(struct symbol_call *call)
{
    const char *breakpad_id, *offset, *file;
    char id[BINARY_ID_SIZE];
    uint64_t address;

    if (json_unpack(call->request, "{ss ss ss}", "debugId", &breakpad_id, "moduleOffset", &offset,
                    "file", &file) ||
        !symbol_call_parse_hex(offset, &address))
        return symbol_call_malformed(
            call, "\"debugId\", \"file\", and a \"moduleOffset\" such as \"0x110f\"");
    symbol_call_binary_id(breakpad_id, id);
    struct symbols *symbols = symbols_open(call->symbolizer, id, NULL);
    if (!symbols)
        return symbol_call_unknown(call, id);
    char *text = symbols_source_new(symbols, address, file, &call->error);
    json_t *answer = text ? json_pack("{ss}", "source", text) : NULL;
    symbols_close(symbols);
    free(text);
    return answer;
}

struct symbol_api_reply symbol_api_symbolicate(struct symbolizer *symbolizer, const char *request,
                                               size_t size)
{
    return symbol_call_run(symbolicate, symbolizer, request, size);
}

struct symbol_api_reply symbol_api_source(struct symbolizer *symbolizer, const char *request,
                                          size_t size)
{
    return symbol_call_run(source, symbolizer, request, size);
}
