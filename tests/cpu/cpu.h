/*
 * What the tests need of the processor. Each has a header here that gives:
 *
 * TEST_BREAKPOINT, TEST_ILLEGAL  An instruction, as assembly
 * TEST_BREAKPOINT_CODE           The first of those as bytes
 * TEST_CONTEXT_ROOT              To which glibc has a coroutine return
 * TEST_ARGUMENT_REGISTER         In which popped_return keeps its return address
 * TEST_PC_OF(registers)          Of a struct user_regs_struct
 * TEST_CALLING_CODE              Machine code that keeps a frame record, and calls its argument
 * TEST_COUNTING_CODE             The same, but it counts its argument down
 * TEST_READ_FRAME(pc, sp, fp)    Sets those from the running function's registers
 * TEST_RUN_ASTRAY()              Runs a while with a stack pointer and frame pointer that lead
 * nowhere
 */
#ifndef PROFD_TESTS_CPU_CPU_H
#define PROFD_TESTS_CPU_CPU_H

#if defined(__x86_64__)
#include "x86_64.h"
#else
#include "aarch64.h"
#endif

#endif
