/* x86-64, for cpu.h. */
#define TEST_BREAKPOINT "int3"
#define TEST_BREAKPOINT_CODE "\xcc"
#define TEST_BREAKPOINT_SKIP 0 /* to get past it, once it has stopped a thread */
#define TEST_ILLEGAL "ud2"
#define TEST_CONTEXT_ROOT "__start_context"
#define TEST_ARGUMENT_REGISTER 5

/* push rbp; mov rbp, rsp; call rdi; pop rbp; ret */
#define TEST_CALLING_CODE "\x55\x48\x89\xe5\xff\xd7\x5d\xc3"
/* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
#define TEST_COUNTING_CODE "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3"

#define TEST_READ_FRAME(pc, sp, fp)                                                                \
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"                              \
                     : "=a"(pc), "=d"(sp), "=c"(fp))

#define TEST_RUN_ASTRAY()                                                                          \
    __asm__ volatile("mov %%rsp, %%r8; mov %%rbp, %%r9; mov $1, %%esp; mov $-9, %%rbp;"            \
                     "mov $300000000, %%ecx; 1: dec %%ecx; jnz 1b;"                                \
                     "mov %%r8, %%rsp; mov %%r9, %%rbp" ::                                         \
                         : "rcx", "r8", "r9", "cc")

#define TEST_PC_OF(user_registers) (user_registers).rip
