/* Copies the calling thread's stack, as far as it is sure to be there. */
#ifndef PROFD_HEAP_STACK_H
#define PROFD_HEAP_STACK_H

#include <stddef.h>
#include <stdint.h>

void heap_stack_prepare(void);

/* How much of it, from sp up, is worth copying. */
size_t heap_stack_bytes(uintptr_t sp);

/* Returns how much was copied. tid is the caller's, or 0 if no system call may be made. */
size_t heap_stack_copy(uint32_t tid, void *to, uintptr_t sp, size_t size);

#endif
