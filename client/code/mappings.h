/* Tells the daemon of executable mappings, and passes it the file behind each. */
#ifndef PROFD_CODE_MAPPINGS_H
#define PROFD_CODE_MAPPINGS_H

#include "client/code/jit_files.h"
#include "client/os/proc.h"

enum {
    MAPPED_FILE_SLOTS = 1024,
    MAPPING_SLOTS = 1024,
    MAPPED_TEXTS_MAX = 64,
};

enum mappings_interpreter {
    MAPPINGS_PYTHON = 1 << 0,
    MAPPINGS_RUBY = 1 << 1,
};

/* The files that one connection has passed, for all of its processes. */
struct mapped_files {
    struct stream *stream;
    uint8_t *scratch;                   /* borrowed; IMAGE_SCRATCH_BYTES or more */
    uint64_t hashes[MAPPED_FILE_SLOTS]; /* of the file that has each number */
};

/* The code of one process. */
struct mappings {
    struct mapped_files *files;
    struct jit_files jit;
    bool needs_scan;
    unsigned interpreters; /* enum mappings_interpreter, to judge by the names of its files */
    uint32_t sent[MAPPING_SLOTS];
    /* Where the first files have their code, which memory with no file may come to replace. */
    struct {
        uint64_t start, end;
    } texts[MAPPED_TEXTS_MAX];
    size_t text_count;
};

/* In each, tid is a thread through which the process's memory can be reached. */
void mappings_add(struct mappings *mappings, pid_t tid, const struct os_mapping *mapping);

/* Sends the executable mappings that have not been sent. False if that thread shows none. */
bool mappings_scan(struct mappings *mappings, pid_t tid);

/* The same for the files in a copy of /proc/PID/maps, which the process may have overwritten. */
void mappings_add_listed(struct mappings *mappings, pid_t tid, const char *text, size_t size);

/* The next scan is due, and will send them all. */
void mappings_forget(struct mappings *mappings);

#endif
