/* Names for one process's generated code, which change over time. One thread at a time. */
#ifndef PROFD_SYMBOLIZE_JIT_H
#define PROFD_SYMBOLIZE_JIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jit;

struct jit *jit_new(void);
/* For a forked child, which also has its parent's names as they were at that time. */
struct jit *jit_fork_new(struct jit *parent, uint64_t time_ns);
void jit_free(struct jit *jit); /* takes NULL */

/* The next bytes of a file, cut anywhere. A perf map has no times, so its lines take time_ns. */
void jit_feed_perf_map(struct jit *jit, uint64_t time_ns, const void *bytes, size_t size);
void jit_restart_perf_map(struct jit *jit); /* the names so far stay */
void jit_feed_dump(struct jit *jit, uint64_t time_ns, const void *bytes, size_t size);

void jit_add(struct jit *jit, uint64_t time_ns, uint64_t start, uint64_t size, const char *name);

/*
 * What was at the address at that time, else the first thing put there later, else NULL.
 * Valid UTF-8, which lasts until the next call that adds names.
 */
const char *jit_name_at(struct jit *jit, uint64_t address, uint64_t time_ns);

/* Whether it is the few instructions by which CPython's -X perf puts a function on the stack. */
bool jit_is_trampoline(struct jit *jit, uint64_t address);

/* A sentence for the profile, once, after names were lost; else NULL. */
const char *jit_note_once(struct jit *jit);

#endif
