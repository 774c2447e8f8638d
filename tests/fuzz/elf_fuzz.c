/* Damages a real program with the input, a list of (offset, byte), and then reads all of it. */
#include "tests/unit/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct bytes program;
    if (!program.count)
        program = specimen_read("frames_plain");

    uint8_t *copy = memory_copy(program.items, program.count);
    for (; size >= 3; data += 3, size -= 3)
        copy[(size_t)(data[0] << 8 | data[1]) % program.count] = data[2];
    exercise_elf(copy, program.count);
    free(copy);
    return 0;
}
