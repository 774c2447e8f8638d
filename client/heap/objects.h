/* The dynamic symbols and relocations of the program and of the libraries that are loaded. */
#ifndef PROFD_HEAP_OBJECTS_H
#define PROFD_HEAP_OBJECTS_H

#include <link.h>
#include <stdbool.h>

struct heap_relocations {
    const ElfW(Rela) * first, *end;
};

struct heap_object {
    uintptr_t base;
    const ElfW(Phdr) * segments, *segments_end;
    ElfW(Sym) * symbols;
    const char *names;
    const uint32_t *gnu_hash, *hash;
    struct heap_relocations data, calls; /* the second are those that may be bound lazily */
    bool is_program;
    const char *unloadable_as; /* the loader's name for it; NULL if no dlclose can unload it */
};

/* In the order in which symbols are looked up, until `visit` returns true. */
void heap_objects_each(bool (*visit)(const struct heap_object *object, void *context),
                       void *context);

/* The first object that defines the name, and its symbol there; or NULL. */
ElfW(Sym) * heap_objects_find(const char *name, struct heap_object *definer);

bool heap_object_has(const struct heap_object *object, uintptr_t address);

/* Changes one of its words, even a read-only one. False if that is refused. */
bool heap_object_write(const struct heap_object *object, uintptr_t *word, uintptr_t value);

#endif
