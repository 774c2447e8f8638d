/* aarch64, for cpu.h. */
#define TEST_BREAKPOINT "brk #0"
#define TEST_BREAKPOINT_CODE "\x00\x00\x20\xd4"
#define TEST_BREAKPOINT_SKIP 4 /* to get past it, once it has stopped a thread */
#define TEST_ILLEGAL "udf #0"
#define TEST_CONTEXT_ROOT "__startcontext"
#define TEST_ARGUMENT_REGISTER 1 /* x17 */

/* stp x29, x30, [sp, -16]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 16; ret */
#define TEST_CALLING_CODE                                                                          \
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
/* The same, around 1: subs x0, x0, 1; b.ne 1b */
#define TEST_COUNTING_CODE                                                                         \
    "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x04\x00\xf1\xe1\xff\xff\x54\xfd\x7b\xc1\xa8\xc0\x03\x5f" \
    "\xd6"

#define TEST_READ_FRAME(pc, sp, fp)                                                                \
    __asm__ volatile("adr %0, .; mov %1, sp; mov %2, x29" : "=r"(pc), "=r"(sp), "=r"(fp))

#define TEST_RUN_ASTRAY()                                                                          \
    __asm__ volatile("mov x9, sp; mov x10, x29; mov x11, 16; mov sp, x11; mov x29, -9;"            \
                     "mov x11, 0x12000000; 1: subs x11, x11, 1; b.ne 1b;"                          \
                     "mov sp, x9; mov x29, x10" ::                                                 \
                         : "x9", "x10", "x11", "cc")

#define TEST_PC_OF(user_registers) (user_registers).pc
