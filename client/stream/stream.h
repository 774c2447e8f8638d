/* A sampler's connection to the daemon, behind a fixed buffer. Nothing here waits unless asked. */
#ifndef PROFD_STREAM_STREAM_H
#define PROFD_STREAM_STREAM_H

#include <stdbool.h>
#include <stddef.h>

#include "schema/wire.h"

enum {
    STREAM_FDS_MAX = 128
};

/* The last quarter of the buffer is kept for records that the others make no sense without. */
enum stream_rank {
    STREAM_DROPPABLE,
    STREAM_VITAL,
};

struct stream {
    int socket; /* -1 while there is no daemon */
    uint8_t *buffer, *mirror;
    size_t capacity;
    size_t first, sent, used; /* the oldest record not wholly sent; then two counts of bytes */
    struct stream_fd {
        size_t at;
        int fd;
    } fds[STREAM_FDS_MAX];
    size_t fd_count;
    uint64_t stacks_unsent; /* they were in the buffer when a connection ended */
    struct wire_advice advice;
    struct wire_quality quality; /* the totals so far, to which its users add */
    bool lost_vital;             /* until someone announces everything again, and clears it */
};

int stream_open(struct stream *stream, size_t capacity);
void stream_close(struct stream *stream);

/* Takes the socket. The hello waits for a flush, so a sampler that fails leaves no recording. */
void stream_begin(struct stream *stream, int socket, const struct wire_hello *hello);
void stream_replace_socket(struct stream *stream,
                           int socket); /* before that flush; takes an errno */
void stream_disconnect(struct stream *stream);

/* Room for a record of up to size bytes, or NULL. It counts once stream_commit is called. */
void *stream_reserve(struct stream *stream, enum stream_rank rank, size_t size);
void stream_commit(struct stream *stream, enum wire_type type, size_t fixed_size, size_t tail_size);

/* Appends a record, whose header it fills in. False if it was dropped. */
bool stream_put(struct stream *stream, enum stream_rank rank, enum wire_type type,
                const void *record, size_t size, const void *tail, size_t tail_size);

/* The same for one that the others depend on, with text or NULL as its tail. A drop is counted. */
void stream_put_vital(struct stream *stream, enum wire_type type, const void *record, size_t size,
                      const char *text);

/* Puts a sentence into the profile. With since_ns, it marks a gap from then until now. */
void stream_put_note(struct stream *stream, uint64_t since_ns, const char *text);

/* Adds to the profile's warnings. It must name something that the user can do. */
__attribute__((format(printf, 2, 3))) void stream_warn(struct stream *stream, const char *format,
                                                       ...);

/* Appends a WIRE_FILE, and takes the descriptor even if it fails. */
bool stream_put_file(struct stream *stream, uint32_t number, int fd);

/* What a stack may have beside its bytes. */
struct stream_stack_extras {
    const uint64_t *kernel_frames;
    const struct wire_section *script; /* followed by its bytes; or NULL */
};

/* Appends a WIRE_STACK with just the bytes that the daemon's mirror lacks. */
bool stream_put_stack(struct stream *stream, const struct wire_stack *sample, const uint8_t *stack,
                      const struct stream_stack_extras *extras);

static inline size_t stream_backlog(const struct stream *stream)
{
    return stream->used - stream->sent;
}

/* Sends what the socket takes now, and reads advice. */
void stream_flush(struct stream *stream);

/* Sends it all, or as much as the daemon takes within patience_ns. */
void stream_drain(struct stream *stream, uint64_t patience_ns);

#endif
