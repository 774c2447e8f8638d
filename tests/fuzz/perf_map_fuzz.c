/* Reads the input as a perf map. */
#include "tests/fuzz/jit_feed.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return jit_feed_check(jit_feed_perf_map, "", 0, data, size);
}
