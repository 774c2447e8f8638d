/* A hash table of names that only grows. */
#include "client/trace/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "schema/trace.h"

/* The name follows the thing. */
struct trace_name {
    struct trace_name *next;
    _Alignas(8) char thing[];
};

static struct trace_name *find(const struct trace_names *names, struct trace_name *entry,
                               const char *name, size_t length)
{
    for (; entry; entry = entry->next) {
        const char *known = entry->thing + names->thing_size;
        if (strncmp(known, name, length) == 0 && !known[length])
            break;
    }
    return entry;
}

static struct trace_name *entry_new(const struct trace_names *names, const char *name,
                                    size_t length)
{
    int error = errno;
    struct trace_name *entry = calloc(1, sizeof *entry + names->thing_size + length + 1);

    errno = error;
    if (!entry)
        return NULL;
    memcpy(entry->thing + names->thing_size, name, length);
    if (names->prepare)
        names->prepare(entry->thing, entry->thing + names->thing_size);
    return entry;
}

void *trace_names_get(struct trace_names *names, const char *name)
{
    size_t length = name ? strnlen(name, TRACE_TEXT_MAX) : 0, hash = 0;
    struct trace_name *made = NULL, *found;

    name = name ? name : "";
    for (size_t i = 0; i < length; i++)
        hash = hash * 31 + (unsigned char)name[i];
    _Atomic(struct trace_name *) *bucket =
        &names->buckets[hash % (sizeof names->buckets / sizeof *names->buckets)];
    struct trace_name *first = *bucket;
    while (!(found = find(names, first, name, length))) {
        if (!made && !(made = entry_new(names, name, length)))
            return NULL;
        made->next = first;
        if (atomic_compare_exchange_strong(bucket, &first, made))
            return made->thing;
    }
    free(made);
    return found->thing;
}

const char *trace_lasting_text(const char *text)
{
    static struct trace_names texts;
    const char *copy = trace_names_get(&texts, text);
    return copy ? copy : "";
}
