/* Follows the perf map and jitdump files in which a runtime names its generated code. */
#ifndef PROFD_CODE_JIT_FILES_H
#define PROFD_CODE_JIT_FILES_H

#include <sys/types.h>

#include "client/stream/stream.h"

enum {
    JIT_FILE_ENDING_BYTES = 128
};

struct jit_file {
    int fd;
    uint64_t offset;
    char ending[JIT_FILE_ENDING_BYTES]; /* what lay just before the offset */
};

/* Those of one process. */
struct jit_files {
    pid_t pid, inner_pid;
    uint64_t start_ns, perf_map_due_ns;
    bool has_generated_code; /* until then, no perf map is looked for */
    struct jit_file perf_map, dump;
};

void jit_files_begin(struct jit_files *files, pid_t pid, pid_t inner_pid, uint64_t start_ns);
void jit_files_take_dump(struct jit_files *files, int fd);

/* Sends what is new in them, dated time_ns. tid is a live thread of the process, or 0. */
void jit_files_follow(struct jit_files *files, struct stream *stream, pid_t tid, uint64_t time_ns,
                      bool last);

/* Deletes its perf map, if it wrote one to our /tmp. */
void jit_files_remove(const struct jit_files *files);

/* For a new daemon, which has none of it. */
void jit_files_rewind(struct jit_files *files);
void jit_files_close(struct jit_files *files);

#endif
