/*
 * What the client and the daemon both know of the processor that they run on. Each has a header in
 * cpu/ that gives these names.
 *
 * CPU_ELF_MACHINE     ELF's e_machine
 * CPU_FIRST_REGISTER  The DWARF number of the first of a sample's registers. The rest follow it
 * CPU_FP, _SP, _PC    Places among those registers
 * CPU_INSTRUCTION_MIN The least size of an instruction, in bytes
 * CPU_CLOCK_SOURCE    The kernel's name for cpu_ticks, where it finds them steady on every CPU
 * CPU_GLIBC_LOADER    A part of the name of glibc's dynamic loader
 * CPU_VDSO_CLOCK      The name of clock_gettime in the vDSO
 * CPU_GLIBC_THREAD_TID Where a pthread_t points to its tid, from its start
 * CPU_KNOWS_RUBY_LOCK Whether the offsets to Ruby 3.1's global lock hold here
 * CPU_BREAKPOINT_BYTES The length that perf events want for a breakpoint on an instruction
 *
 * CALL_SITE_INSTRUCTION, of CALL_SITE_INSTRUCTION_BYTES, makes a system call. call_site_number
 * takes the CALL_SITE_CODE_BYTES that end with it, and gives the number that they load, or -1.
 */
#ifndef PROFD_SCHEMA_CPU_H
#define PROFD_SCHEMA_CPU_H

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* That of the first clients, whose hello names none. */
#define CPU_FIRST_MACHINE EM_X86_64

#if defined(__x86_64__)
#include "schema/cpu/x86_64.h"
#elif defined(__aarch64__)
#include "schema/cpu/aarch64.h"
#else
#error "profd runs on x86-64 and aarch64"
#endif

#endif
