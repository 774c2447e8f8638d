/* What the sampler knows about the processor. One source file implements it for each. */
#ifndef PROFD_SAMPLER_CPU_H
#define PROFD_SAMPLER_CPU_H

#include <stdbool.h>
#include <ucontext.h>

#include "schema/wire.h"

/* DWARF register numbers. */
enum {
    CPU_SP = 7,
    CPU_PC = 16,
};

/* For sample_regs_user: WIRE_REGISTERS bits. */
extern const uint64_t cpu_perf_registers;

void cpu_registers_from_perf(const uint64_t *perf_registers, struct wire_stack *sample);

/* Async-signal-safe. Returns true if the signal came on the way out of a system call. */
bool cpu_registers_from_signal(const ucontext_t *context, struct wire_stack *sample);

#endif
