/* A sampler's connection to the daemon, behind a fixed buffer. */
#include "client/stream/stream.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/os/arithmetic.h"
#include "client/os/clock.h"
#include "client/os/memory.h"
#include "client/os/proc.h"
#include "client/os/socket.h"
#include "client/os/syscall.h"

int stream_open(struct stream *stream, size_t capacity)
{
    *stream = (struct stream){.socket = -1,
                              .capacity = capacity,
                              .buffer = os_pages_new(capacity),
                              .mirror = os_pages_new(WIRE_MIRROR_SIZE)};
    return stream->buffer && stream->mirror ? 0 : -ENOMEM;
}

static const struct wire_header *header_at(const struct stream *stream, size_t at)
{
    return (const void *)(stream->buffer + at);
}

void stream_disconnect(struct stream *stream)
{
    for (size_t at = stream->first; at < stream->used; at += header_at(stream, at)->size)
        stream->stacks_unsent += header_at(stream, at)->type == WIRE_STACK;
    while (stream->fd_count)
        os_close_fd(stream->fds[--stream->fd_count].fd);
    stream->first = stream->sent = stream->used = 0;
    os_close(&stream->socket);
}

void stream_close(struct stream *stream)
{
    stream_disconnect(stream);
    os_pages_free(stream->buffer, stream->capacity);
    os_pages_free(stream->mirror, WIRE_MIRROR_SIZE);
}

void stream_replace_socket(struct stream *stream, int socket)
{
    int size = 1 << 20;

    if (socket < 0)
        return;
    os_close(&stream->socket);
    setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
    stream->socket = socket;
}

void stream_begin(struct stream *stream, int socket, const struct wire_hello *hello)
{
    stream_replace_socket(stream, socket);
    /* The daemon's mirror starts as zeros, so ours must. */
    if (madvise(stream->mirror, WIRE_MIRROR_SIZE, MADV_DONTNEED) < 0)
        memset(stream->mirror, 0, WIRE_MIRROR_SIZE);
    stream_put(stream, STREAM_VITAL, WIRE_HELLO, hello, sizeof *hello, NULL, 0);
}

static void compact(struct stream *stream)
{
    size_t shift = stream->first;
    memmove(stream->buffer, stream->buffer + shift, stream->used - shift);
    stream->first = 0;
    stream->sent -= shift;
    stream->used -= shift;
    for (size_t i = 0; i < stream->fd_count; i++)
        stream->fds[i].at -= shift;
}

void *stream_reserve(struct stream *stream, enum stream_rank rank, size_t size)
{
    size_t limit = rank == STREAM_VITAL ? stream->capacity : stream->capacity / 4 * 3;
    if (stream->socket < 0)
        return NULL;
    /* Moving the backlog pays only when it frees a good part of the buffer. */
    if (stream->used + size > limit && stream->first >= stream->capacity / 16)
        compact(stream);
    return stream->used + WIRE_ALIGNED(size) > limit ? NULL : stream->buffer + stream->used;
}

void stream_commit(struct stream *stream, enum wire_type type, size_t fixed_size, size_t tail_size)
{
    uint8_t *record = stream->buffer + stream->used;
    size_t size = fixed_size + tail_size;
    struct wire_header header = {(uint32_t)WIRE_ALIGNED(size), (uint16_t)type,
                                 tail_size ? (uint16_t)fixed_size : 0};
    memcpy(record, &header, sizeof header);
    memset(record + size, 0, header.size - size);
    stream->used += header.size;
}

bool stream_put(struct stream *stream, enum stream_rank rank, enum wire_type type,
                const void *record, size_t size, const void *tail, size_t tail_size)
{
    uint8_t *room = stream_reserve(stream, rank, size + tail_size);
    if (!room)
        return false;
    memcpy(room, record, size);
    if (tail_size)
        memcpy(room + size, tail, tail_size);
    stream_commit(stream, type, size, tail_size);
    return true;
}

void stream_put_vital(struct stream *stream, enum wire_type type, const void *record, size_t size,
                      const char *text)
{
    if (stream_put(stream, STREAM_VITAL, type, record, size, text, text ? strlen(text) : 0))
        return;
    stream->quality.records_lost++;
    stream->lost_vital = true;
}

void stream_put_note(struct stream *stream, uint64_t since_ns, const char *text)
{
    uint64_t now_ns = os_now_ns();
    struct wire_note note = {.time_ns = since_ns ? since_ns : now_ns,
                             .duration_ns = since_ns ? now_ns - since_ns : 0};
    stream_put_vital(stream, WIRE_NOTE, &note, sizeof note, text);
}

void stream_warn(struct stream *stream, const char *format, ...)
{
    struct wire_note note = {.time_ns = os_now_ns(), .flags = WIRE_NOTE_WARNING};
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    stream_put_vital(stream, WIRE_NOTE, &note, sizeof note, text);
}

bool stream_put_file(struct stream *stream, uint32_t number, int fd)
{
    struct wire_file file = {.file = number};

    if (stream->fd_count == STREAM_FDS_MAX ||
        !stream_put(stream, STREAM_VITAL, WIRE_FILE, &file, sizeof file, NULL, 0)) {
        os_close_fd(fd);
        stream->lost_vital = true;
        return false;
    }
    stream->fds[stream->fd_count++] = (struct stream_fd){stream->used - sizeof file, fd};
    if (stream->fd_count % 8 == 0)
        stream_flush(stream);
    return true;
}

/* A descriptor travels with the first byte of its record, so each one starts a new message. */
static ssize_t send_some(struct stream *stream)
{
    bool with_fd = stream->fd_count && stream->fds[0].at == stream->sent;
    size_t end = stream->fd_count > with_fd ? stream->fds[with_fd].at : stream->used;
    ssize_t sent = os_socket_send(stream->socket, stream->buffer + stream->sent, end - stream->sent,
                                  with_fd ? stream->fds[0].fd : -1);
    if (sent <= 0)
        return sent;
    stream->sent += (size_t)sent;
    if (with_fd) {
        os_close_fd(stream->fds[0].fd);
        memmove(stream->fds, stream->fds + 1, --stream->fd_count * sizeof *stream->fds);
    }
    return sent;
}

/* The daemon writes each of its small records whole. Those of other types are passed over. */
static bool receive_advice(struct stream *stream)
{
    uint8_t bytes[4096];
    struct wire_header header;
    ssize_t got = recv(stream->socket, bytes, sizeof bytes, MSG_DONTWAIT);

    for (ssize_t at = 0; got - at >= (ssize_t)sizeof header; at += header.size) {
        memcpy(&header, bytes + at, sizeof header);
        if (header.size < sizeof header || header.size > got - at)
            break;
        if (header.type == WIRE_ADVICE && header.size >= WIRE_ADVICE_LEAST)
            memcpy(&stream->advice, bytes + at, least(header.size, sizeof stream->advice));
    }
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

void stream_flush(struct stream *stream)
{
    ssize_t sent = 1;

    if (stream->socket < 0)
        return;
    while (stream->sent < stream->used && sent > 0)
        sent = send_some(stream);
    if (stream->sent == stream->used)
        stream->first = stream->sent = stream->used = 0;
    while (stream->first < stream->used &&
           stream->first + header_at(stream, stream->first)->size <= stream->sent)
        stream->first += header_at(stream, stream->first)->size;

    bool busy = sent == -EAGAIN || sent == -EINTR || sent == -ETOOMANYREFS || sent == -ENOBUFS;
    if ((sent < 0 && !busy) || !receive_advice(stream))
        stream_disconnect(stream);
}

void stream_drain(struct stream *stream, uint64_t patience_ns)
{
    uint64_t deadline_ns = os_now_ns() + patience_ns;

    for (stream_flush(stream); stream_backlog(stream) && os_now_ns() < deadline_ns;) {
        poll(&(struct pollfd){.fd = stream->socket, .events = POLLOUT}, 1, 5);
        stream_flush(stream);
    }
}
