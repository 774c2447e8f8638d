/* Checks that a JIT file gives the same names whether it arrives whole or a byte at a time. */
#ifndef PROFD_TESTS_JIT_FEED_H
#define PROFD_TESTS_JIT_FEED_H

#include <stdlib.h>
#include <string.h>

#include "daemon/symbolize/jit.h"

static int jit_feed_check(void (*feed)(struct jit *, uint64_t, const void *, size_t),
                          const char *opening, size_t opening_size, const uint8_t *data,
                          size_t size)
{
    struct jit *whole = jit_new(), *pieces = jit_new();

    feed(whole, 100, opening, opening_size);
    feed(pieces, 100, opening, opening_size);
    feed(whole, 100, data, size);
    for (size_t i = 0; i < size; i++)
        feed(pieces, 100, data + i, 1);
    for (uint64_t address = 1; address; address <<= 1)
        if (strcmp(jit_name_at(whole, address, 50) ?: "", jit_name_at(pieces, address, 50) ?: "") !=
            0)
            abort();
    jit_free(whole);
    jit_free(pieces);
    return 0;
}

#endif
