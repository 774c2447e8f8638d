/* The entry points by which ITT finds a collector, and its calls about names, threads and code. */
#include <pthread.h>
#include <string.h>

#include "client/itt/itt.h"
#include "client/trace/names.h"

struct itt_slot {
    const char *name;
    void (**function)(void);
    void *first_call;
    void (*absent)(void); /* what the slot holds when no collector answers the call */
    int group;
};

/* The start of the block that each copy of ITT in a process keeps. */
struct itt_global {
    unsigned char magic[8];
    long version[3], state[3];
    pthread_mutex_t mutex;
    void *library, *error_handler, *library_path;
    struct itt_slot *slots;
};

/* The start of every version of the record of a compiled method. */
struct itt_method {
    unsigned id;
    const char *name;
    void *address;
    unsigned size;
};

enum itt_jit_event {
    ITT_JIT_LOAD = 13,
    ITT_JIT_LOAD_V2 = 21,
    ITT_JIT_LOAD_V3 = 22,
};

static void prepare_domain(void *domain, const char *name)
{
    *(struct itt_domain *)domain = (struct itt_domain){.enabled = 1, .name = name};
}

static struct itt_domain *domain_create(const char *name)
{
    static struct trace_names domains = {.thing_size = sizeof(struct itt_domain),
                                         .prepare = prepare_domain};
    return trace_names_get(&domains, name);
}

static void prepare_string(void *string, const char *text)
{
    ((struct itt_string *)string)->text = text;
}

static struct itt_string *string_handle_create(const char *text)
{
    static struct trace_names strings = {.thing_size = sizeof(struct itt_string),
                                         .prepare = prepare_string};
    return trace_names_get(&strings, text);
}

static void thread_set_name(const char *name)
{
    trace_text(TRACE_THREAD_NAME, name);
}

PROFD_API const char *__itt_api_version(void)
{
    return "profd " PROFD_VERSION;
}

static const struct itt_call own_calls[] = {
    ITT_CALL("api_version", __itt_api_version), /* OpenCV sends nothing without it */
    ITT_CALL("domain_create", domain_create),
    ITT_CALL("string_handle_create", string_handle_create),
    ITT_CALL("thread_set_name", thread_set_name),
    ITT_CALL("thread_ignore", trace_thread_skip),
    {0},
};

static void fill_slot(const struct itt_slot *slot)
{
    static const struct itt_call *const lists[] = {own_calls, itt_task_calls, itt_span_calls,
                                                   itt_sync_calls, itt_counter_calls};
    static const char prefix[] = "__itt_";
    void (*function)(void) = slot->absent;

    if (strncmp(slot->name, prefix, sizeof prefix - 1) == 0)
        for (size_t i = 0; i < sizeof lists / sizeof(const struct itt_call *); i++)
            for (const struct itt_call *call = lists[i]; call->name; call++)
                if (strcmp(slot->name + sizeof prefix - 1, call->name) == 0)
                    function = call->function;
    *slot->function = function;
}

PROFD_API void __itt_api_init(struct itt_global *global, int groups)
{
    static const unsigned char magic[] = {0xed, 0xab, 0xab, 0xec, 0x0d, 0xee, 0xda, 0x30};

    (void)groups;
    if (!global || memcmp(global->magic, magic, sizeof magic) != 0)
        return;
    for (const struct itt_slot *slot = global->slots; slot->name; slot++)
        fill_slot(slot);
}

/* 1 tells a JIT compiler that a sampling profiler is there. */
PROFD_API unsigned Initialize(void)
{
    return 1;
}

PROFD_API unsigned NotifyEvent(unsigned event, const struct itt_method *method)
{
    if (method && (event == ITT_JIT_LOAD || event == ITT_JIT_LOAD_V2 || event == ITT_JIT_LOAD_V3))
        trace_code((uintptr_t)method->address, method->size, method->name);
    return 1;
}
