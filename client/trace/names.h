/* Keeps one lasting copy of each name, for tools that know things by a pointer. It allocates. */
#ifndef PROFD_TRACE_NAMES_H
#define PROFD_TRACE_NAMES_H

#include <stddef.h>

/* Things of one kind, each with a name. Keep it in static storage. */
struct trace_names {
    size_t thing_size;
    void (*prepare)(void *thing, const char *name); /* of a new one, which is zeroed; may be NULL */
    _Atomic(struct trace_name *) buckets[1024];
};

/* The same thing for the same name, for ever. NULL if there is no memory. It takes no lock. */
void *trace_names_get(struct trace_names *names, const char *name);

/* A lasting copy of the text, or "". NULL stands for "" too. */
const char *trace_lasting_text(const char *text);

#endif
