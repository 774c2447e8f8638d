/*
 * The functions that stand in for an allocator's. Each ends in a jump, so that it costs no frame
 * and its slow path sees the program as its caller.
 */
#include "client/heap/wrappers.h"

#include "client/heap/sampling.h"

#define SLOW __attribute__((noinline)) static uintptr_t

SLOW allocate(uintptr_t a, uintptr_t b, uintptr_t c, heap_function *real, uint64_t bytes)
{
    struct heap_pick pick = HEAP_PICK(bytes);
    uintptr_t block = real(a, b, c);

    heap_allocated(&pick, block);
    return block;
}

SLOW allocate_into(uintptr_t a, uintptr_t b, uintptr_t c, heap_function *real, uint64_t bytes)
{
    struct heap_pick pick = HEAP_PICK(bytes);
    uintptr_t error = real(a, b, c);

    heap_allocated(&pick, (int)error ? 0 : *(uintptr_t *)a);
    return error;
}

SLOW release(uintptr_t a, uintptr_t b, uintptr_t c, heap_function *real)
{
    heap_freed(a);
    return real(a, b, c);
}

/* A free and a new block, whether or not it moves. With no bytes, NULL is no failure. */
SLOW resize(uintptr_t a, uintptr_t b, uintptr_t c, heap_function *real, uint64_t bytes, bool is_due)
{
    struct heap_pick pick = is_due ? HEAP_PICK(bytes) : (struct heap_pick){0};
    struct heap_freeing freeing = heap_begin_free(a);
    uintptr_t block = real(a, b, c);

    heap_end_free(&freeing, block || !bytes);
    heap_allocated(&pick, block);
    return block;
}

static inline uint64_t product(uint64_t a, uint64_t b)
{
    uint64_t bytes;
    return __builtin_mul_overflow(a, b, &bytes) ? UINT64_MAX : bytes;
}

#define ALLOCATES(real, bytes)                                                                     \
    return heap_is_due(bytes) ? allocate(a, b, c, real, bytes) : real(a, b, c)
#define ALLOCATES_INTO(real, bytes)                                                                \
    return heap_is_due(bytes) ? allocate_into(a, b, c, real, bytes) : real(a, b, c)
#define FREES(real, unused) return heap_blocks_may_have(a) ? release(a, b, c, real) : real(a, b, c)
#define RESIZES(real, bytes)                                                                       \
    bool is_due = heap_is_due(bytes);                                                              \
    return is_due || heap_blocks_may_have(a) ? resize(a, b, c, real, bytes, is_due) : real(a, b, c)

/* C's, jemalloc's own, and then every form of C++'s new and delete. */
#define FUNCTIONS(X)                                                                               \
    X(malloc, ALLOCATES, a)                                                                        \
    X(free, FREES, 0)                                                                              \
    X(realloc, RESIZES, b)                                                                         \
    X(calloc, ALLOCATES, product(a, b))                                                            \
    X(reallocarray, RESIZES, product(b, c))                                                        \
    X(posix_memalign, ALLOCATES_INTO, c)                                                           \
    X(aligned_alloc, ALLOCATES, b)                                                                 \
    X(memalign, ALLOCATES, b)                                                                      \
    X(valloc, ALLOCATES, a)                                                                        \
    X(pvalloc, ALLOCATES, a)                                                                       \
    X(cfree, FREES, 0)                                                                             \
    X(free_sized, FREES, 0)                                                                        \
    X(free_aligned_sized, FREES, 0)                                                                \
    X(mallocx, ALLOCATES, a)                                                                       \
    X(rallocx, RESIZES, b)                                                                         \
    X(dallocx, FREES, 0)                                                                           \
    X(sdallocx, FREES, 0)                                                                          \
    OPERATORS(X, _Znw, _Zdl)                                                                       \
    OPERATORS(X, _Zna, _Zda)

#define OPERATORS(X, new, delete)                                                                  \
    X(new##m, ALLOCATES, a)                                                                        \
    X(new##mRKSt9nothrow_t, ALLOCATES, a)                                                          \
    X(new##mSt11align_val_t, ALLOCATES, a)                                                         \
    X(new##mSt11align_val_tRKSt9nothrow_t, ALLOCATES, a)                                           \
    X(delete##Pv, FREES, 0)                                                                        \
    X(delete##Pvm, FREES, 0)                                                                       \
    X(delete##PvRKSt9nothrow_t, FREES, 0)                                                          \
    X(delete##PvSt11align_val_t, FREES, 0)                                                         \
    X(delete##PvmSt11align_val_t, FREES, 0)                                                        \
    X(delete##PvSt11align_val_tRKSt9nothrow_t, FREES, 0)

#define DEFINE(name, body, bytes)                                                                  \
    static heap_function *real_##name;                                                             \
    __attribute__((aligned(32))) static uintptr_t wrap_##name(uintptr_t a, uintptr_t b,            \
                                                              uintptr_t c)                         \
    {                                                                                              \
        body(real_##name, bytes);                                                                  \
    }
FUNCTIONS(DEFINE)

#define ROW(name, body, bytes) {#name, wrap_##name, &real_##name},
const struct heap_wrapper heap_wrappers[] = {FUNCTIONS(ROW){0}};
