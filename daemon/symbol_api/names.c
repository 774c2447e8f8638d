/* Answers /symbolicate/v5 with names, and /source/v1 with the text of a file. */
#include <string.h>

#include "daemon/base/vec.h"
#include "daemon/symbol_api/call.h"

enum {
    MODULES_MAX = 256, /* of a job, since they are all open at once */
};

struct module {
    json_t *name;
    struct symbols *symbols; /* NULL if the cache lacks it */
};

struct job {
    VEC(struct module) modules;
    json_t *found;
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

static bool malformed(struct symbol_call *call)
{
    return symbol_call_malformed(call,
                                 "\"jobs\", each with a \"memoryMap\" of at most 256 [name, id] "
                                 "pairs and \"stacks\" of [module index, address] pairs");
}

static bool open_modules(struct symbol_call *call, json_t *memory_map, struct job *job)
{
    for (size_t i = 0; i < json_array_size(memory_map); i++) {
        const char *name, *breakpad_id;
        char id[BINARY_ID_SIZE];
        json_t *pair = json_array_get(memory_map, i);
        if (i == MODULES_MAX || json_unpack(pair, "[ss]", &name, &breakpad_id))
            return malformed(call);
        symbol_call_binary_id(breakpad_id, id);
        struct module module = {json_array_get(pair, 0), symbols_open(call->symbolizer, id, NULL)};
        char *key = memory_printf("%s/%s", name, breakpad_id);
        json_object_set_new(job->found, key, json_boolean(module.symbols));
        vec_push(&job->modules, module);
        free(key);
    }
    return json_is_array(memory_map) || malformed(call);
}

static bool answer_stack(struct symbol_call *call, json_t *stack, const struct job *job)
{
    for (size_t i = 0; i < json_array_size(stack); i++) {
        json_int_t index, address;
        if (json_unpack(json_array_get(stack, i), "[II]", &index, &address) ||
            (size_t)index >= job->modules.count)
            return malformed(call);
        const struct module *module = &job->modules.items[index];
        json_t *frame = json_pack("{sI sO so}", "frame", (json_int_t)i, "module", module->name,
                                  "module_offset", symbol_call_hex_new((uint64_t)address));
        if (module->symbols)
            describe_address(frame, module, (uint64_t)address);
        if (!symbol_call_write(call, i ? "," : "", frame))
            return false;
    }
    return json_is_array(stack) ? symbol_call_write(call, "]", NULL) : malformed(call);
}

static bool answer_job(struct symbol_call *call, json_t *request)
{
    struct job job = {.found = json_object()};
    json_t *stacks = json_object_get(request, "stacks");
    bool valid = (json_is_array(stacks) || malformed(call)) &&
                 open_modules(call, json_object_get(request, "memoryMap"), &job) &&
                 symbol_call_write(call, "\"found_modules\":", json_incref(job.found)) &&
                 symbol_call_write(call, ",\"stacks\":[", NULL);

    for (size_t i = 0; valid && i < json_array_size(stacks); i++)
        valid = symbol_call_write(call, i ? ",[" : "[", NULL) &&
                answer_stack(call, json_array_get(stacks, i), &job);
    vec_each (module, &job.modules)
        symbols_close(module->symbols);
    vec_free(&job.modules);
    json_decref(job.found);
    return valid && symbol_call_write(call, "]}", NULL);
}

static bool symbolicate(struct symbol_call *call)
{
    json_t *jobs = json_object_get(call->request, "jobs");
    bool valid =
        json_is_array(jobs) ? symbol_call_write(call, "{\"results\":[", NULL) : malformed(call);

    for (size_t i = 0; valid && i < json_array_size(jobs); i++)
        valid = symbol_call_write(call, i ? ",{" : "{", NULL) &&
                answer_job(call, json_array_get(jobs, i));
    return valid && symbol_call_write(call, "]}", NULL);
}

static bool source(struct symbol_call *call)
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
    bool answered = text && symbol_call_write(call, "", json_pack("{ss}", "source", text));
    symbols_close(symbols);
    free(text);
    return answered;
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
