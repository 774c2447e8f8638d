/*
 * Points the calls to the process's allocator at the wrappers. The allocator's dynamic symbols are
 * changed, which serves all that is bound later, and then the references that are bound already.
 * Exporting malloc would cost every host, asked or not. Exporting operator new would take the place
 * of one that a library loads later, with nothing to pass the call on to.
 */
#include "client/heap/redirect.h"

#include <dlfcn.h>
#include <string.h>

#include "client/heap/objects.h"
#include "client/heap/wrappers.h"

#define each_wrapper(row)                                                                          \
    for (const struct heap_wrapper *(row) = heap_wrappers; (row)->name; (row)++)

struct redirection {
    struct heap_object allocator;
    bool is_libc;
    bool has_failed;
};

/* What another object defines is built on the allocator, as libstdc++'s new is. */
static ElfW(Sym) * symbol_to_wrap(const struct redirection *redirection, const char *name)
{
    struct heap_object definer;
    ElfW(Sym) *symbol = heap_objects_find(name, &definer);

    if (!symbol || definer.symbols != redirection->allocator.symbols ||
        ELF64_ST_TYPE(symbol->st_info) != STT_FUNC ||
        (redirection->is_libc && strcmp(name, "reallocarray") == 0))
        return NULL;
    return symbol;
}

static void change(struct redirection *redirection, const struct heap_object *object,
                   uintptr_t *word, uintptr_t value)
{
    if (*word != value && !heap_object_write(object, word, value))
        redirection->has_failed = true;
}

/* An allocator's calls to itself must not count twice. The C library's are for its own needs. */
static void bind_inner_calls(struct redirection *redirection)
{
    const struct heap_object *object = &redirection->allocator;

    for (const ElfW(Rela) *call = object->calls.first; call < object->calls.end; call++) {
        const char *name = object->names + object->symbols[ELF64_R_SYM(call->r_info)].st_name;
        each_wrapper(row) if (*row->real && strcmp(name, row->name) == 0)
            change(redirection, object, (uintptr_t *)(object->base + call->r_offset),
                   (uintptr_t)*row->real);
    }
}

static void rebind(struct redirection *redirection, const struct heap_object *object,
                   struct heap_relocations relocations)
{
    for (const ElfW(Rela) *each = relocations.first; each < relocations.end; each++) {
        uintptr_t *word = (uintptr_t *)(object->base + each->r_offset);
        if (!ELF64_R_SYM(each->r_info) || (uintptr_t)word % sizeof *word)
            continue;
        uintptr_t bound = __atomic_load_n(word, __ATOMIC_RELAXED);
        if (!heap_object_has(&redirection->allocator, bound))
            continue;
        const char *name = object->names + object->symbols[ELF64_R_SYM(each->r_info)].st_name;
        each_wrapper(row) if (bound == (uintptr_t)*row->real && strcmp(name, row->name) == 0)
            change(redirection, object, word, (uintptr_t)row->wrapper);
    }
}

static bool rebind_object(const struct heap_object *object, void *context)
{
    struct redirection *redirection = context;

    if (redirection->is_libc || object->symbols != redirection->allocator.symbols) {
        rebind(redirection, object, object->data);
        rebind(redirection, object, object->calls);
    }
    return false;
}

static bool find_own_name(const struct heap_object *object, void *name)
{
    *(const char **)name = object->unloadable_as;
    return heap_object_has(object, (uintptr_t)heap_wrappers);
}

/* A plug-in that links the static library would take the wrappers with it. */
static void stay_loaded(void)
{
    const char *name = NULL;

    heap_objects_each(find_own_name, &name);
    /* Looked up, since the linker warns of a static program that refers to it. */
    __typeof__(dlopen) *load = name ? dlsym(RTLD_DEFAULT, "dlopen") : NULL;
    if (load)
        load(name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

static void change_all(struct redirection *redirection)
{
    const struct heap_object *allocator = &redirection->allocator;
    Dl_info unused;

    each_wrapper(row)
    {
        const ElfW(Sym) *symbol = symbol_to_wrap(redirection, row->name);
        *row->real = symbol ? (heap_function *)(allocator->base + symbol->st_value) : NULL;
    }
    if (!redirection->is_libc)
        bind_inner_calls(redirection);
    each_wrapper(row) if (*row->real)
        change(redirection, allocator, &symbol_to_wrap(redirection, row->name)->st_value,
               (uintptr_t)row->wrapper - allocator->base);
    /* This waits for a dlopen on another thread, whose pages are not yet as it will leave them. */
    dladdr(heap_wrappers, &unused);
    heap_objects_each(rebind_object, redirection);
}

static enum heap_refusal redirect(void)
{
    struct redirection redirection = {0};
    struct heap_object libc, *allocator = &redirection.allocator;
    const ElfW(Sym) *symbol = heap_objects_find("malloc", allocator);

    if (!symbol || !heap_objects_find("gnu_get_libc_version", &libc))
        return HEAP_REFUSED_NO_GLIBC;
    /* Another copy of the client has been here. */
    if (!heap_object_has(allocator, allocator->base + symbol->st_value))
        return HEAP_WATCHED;
    redirection.is_libc = allocator->symbols == libc.symbols;
    /* A program's calls to its own allocator go through no table, so frees would be missed. */
    for (int i = 0; i < HEAP_WRAPPERS_NEEDED; i++)
        if (allocator->is_program || !symbol_to_wrap(&redirection, heap_wrappers[i].name))
            return HEAP_REFUSED_OWN_MALLOC;
    stay_loaded();
    change_all(&redirection);
    return redirection.has_failed ? HEAP_REFUSED_PROTECTED : HEAP_WATCHED;
}

enum heap_refusal heap_redirect(void)
{
    static bool has_tried;
    static enum heap_refusal refusal;

    if (!has_tried)
        refusal = redirect();
    has_tried = true;
    return refusal;
}
