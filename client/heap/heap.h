/* Starts and stops the sampling of a host's allocations. It has no thread. */
#ifndef PROFD_HEAP_HEAP_H
#define PROFD_HEAP_HEAP_H

#include <stdbool.h>
#include <stdint.h>

#define HEAP_VARIABLE "PROFD_HEAP"
/* Set by `record`: how many seccomp filters are known to spare the system calls made here. */
#define HEAP_FILTERS_VARIABLE "PROFD_HEAP_FILTERS"

/* Reads a size or a word for on or off, which is 0. Returns NULL, or what the text must be. */
const char *heap_parse_interval(const char *text, uint32_t *interval);

/* False if a filter on the caller would kill it for one of those calls. */
bool heap_calls_are_safe(void);

/* Samples malloc and the hooks, for whichever recording the zones go to. Keeps errno. */
void heap_start(uint32_t interval);
/* The same in a program that has run for a while. False if it cannot. */
bool heap_start_late(uint32_t interval);
/* The same for the hooks alone. */
void heap_listen(uint32_t interval);
void heap_stop(void);

#endif
