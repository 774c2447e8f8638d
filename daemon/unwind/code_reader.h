/* Decodes a binary's instructions, reading its file a piece at a time. */
#ifndef PROFD_UNWIND_CODE_READER_H
#define PROFD_UNWIND_CODE_READER_H

#include "daemon/binary/binary.h"
#include "daemon/cpu/cpu.h"

enum {
    CODE_READER_BYTES = 2048,
    CODE_INSTRUCTIONS_MAX = 8192, /* that one search through the code may visit */
};

/* Starts zeroed, but for its binary. */
struct code_reader {
    struct binary *binary;
    uint64_t start;
    size_t size;
    uint8_t bytes[CODE_READER_BYTES];
};

static inline struct cpu_instruction code_reader_at(struct code_reader *reader, uint64_t address)
{
    uint64_t offset = address - reader->start;
    if (offset >= reader->size || offset + CPU_INSTRUCTION_MAX > CODE_READER_BYTES) {
        reader->start = address;
        reader->size = binary_read(reader->binary, address, reader->bytes, CODE_READER_BYTES);
        offset = 0;
    }
    return cpu_decode(reader->bytes + offset, reader->size - offset);
}

#endif
