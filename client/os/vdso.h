/* The coarse clock, read with no system call and through nothing that a sanitizer intercepts. */
#ifndef PROFD_OS_VDSO_H
#define PROFD_OS_VDSO_H

#include <stdbool.h>
#include <stdint.h>

/* False if the kernel maps no vDSO. */
bool os_vdso_find_clock(void);

/* CLOCK_MONOTONIC as of the last tick, once the clock has been found. Async-signal-safe. */
uint64_t os_vdso_coarse_ns(void);

#endif
