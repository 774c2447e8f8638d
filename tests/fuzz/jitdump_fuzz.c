/* Reads the input as a jitdump file, from just after its magic number. */
#include "tests/fuzz/jit_feed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return jit_feed_check(jit_feed_dump, "DTiJ", 4, data, size);
}
