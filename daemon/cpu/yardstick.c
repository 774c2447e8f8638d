/*
 * Loads, stores and sums that do not wait for each other, so they fill a core, and a neighbour
 * slows them about as much as it does ordinary code. Recordings of different releases are compared
 * by their speed, so these instructions must never change.
 */
#include "daemon/cpu/yardstick.h"

void yardstick_run(uint64_t rounds)
{
    _Alignas(64) uint64_t words[24] = {0};

#ifdef __x86_64__
    __asm__ volatile(".p2align 6\n"
                     "1:\n"
                     ".irp at, 0, 8, 16, 24, 32, 40\n"
                     "mov \\at(%1), %%rax\n"
                     "mov 64+\\at(%1), %%rdx\n"
                     "lea (%%rax, %%rdx), %%rsi\n"
                     "mov %0, %%r10\n"
                     "xor %%rax, %%r10\n"
                     "lea 1(%%rdx), %%r11\n"
                     "mov %%rsi, 128+\\at(%1)\n"
                     "mov %0, %%r8\n"
                     ".endr\n"
                     "dec %0\n"
                     "jnz 1b"
                     : "+c"(rounds)
                     : "D"(words)
                     : "rax", "rdx", "rsi", "r8", "r10", "r11", "cc", "memory");
#else
    __asm__ volatile(".p2align 6\n"
                     "1:\n"
                     ".irp at, 0, 8, 16, 24, 32, 40\n"
                     "ldr x9, [%1, #\\at]\n"
                     "ldr x10, [%1, #64+\\at]\n"
                     "add x11, x9, x10\n"
                     "eor x12, x9, %0\n"
                     "add x13, x10, #1\n"
                     "str x11, [%1, #128+\\at]\n"
                     "mov x14, %0\n"
                     ".endr\n"
                     "subs %0, %0, #1\n"
                     "b.ne 1b"
                     : "+&r"(rounds)
                     : "r"(words)
                     : "x9", "x10", "x11", "x12", "x13", "x14", "cc", "memory");
#endif
}
