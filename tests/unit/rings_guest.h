/* Stands in for the rest of ingest and for the log, so that the ring reader runs alone. */
#ifndef PROFD_TESTS_RINGS_GUEST_H
#define PROFD_TESTS_RINGS_GUEST_H

#include <stdlib.h>
#include <string.h>

#include "daemon/base/memory.h"
#include "daemon/ingest/rings.h"
#include "daemon/ingest/target.h"
#include "daemon/symbolize/jit.h"

/* Given each record that would go into the log. */
static void on_append(const struct store_record *record);

static struct {
    struct ingest_target target; /* only its options and figures are used */
    size_t holds, triggers;
    volatile size_t bytes_read; /* reading everything lets a sanitizer check it */
} guest;

static void read_record(const struct store_record *record)
{
    for (size_t i = 0; i < STORE_TEXTS_MAX; i++)
        guest.bytes_read += record->texts[i] ? strlen(record->texts[i]) : 0;
    for (size_t i = 0; i < record->frame_count; i++)
        guest.bytes_read += record->frames[i].address;
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"

void store_append(struct store_writer *writer, const struct store_record *record)
{
    read_record(record);
    on_append(record);
}

void store_hold(struct store_writer *writer, struct store_hold **hold,
                const struct store_record *record)
{
    read_record(record);
    if (*hold)
        return;
    *hold = memory_new(1);
    guest.holds++;
}

void store_release(struct store_writer *writer, struct store_hold **hold)
{
    guest.holds -= *hold != NULL;
    free(*hold);
    *hold = NULL;
}

struct store_origin *store_origin_get(struct store_writer *writer, enum store_frame_kind kind,
                                      const char *name, const char *id)
{
    return NULL;
}

struct store_origin *store_origin_retain(struct store_origin *origin)
{
    return origin;
}

void store_origin_release(struct store_origin *origin)
{
}

void jit_add(struct jit *jit, uint64_t time_ns, uint64_t start, uint64_t size, const char *name)
{
    guest.bytes_read += strlen(name);
}

void ingest_trigger(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns,
                    uint64_t duration_ns, const char *reason)
{
    guest.bytes_read += strlen(reason);
    guest.triggers++;
}

uint32_t ingest_outer_tid(struct ingest_target *target, uint32_t pid, uint32_t inner_tid)
{
    return inner_tid;
}

void ingest_skip_thread(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns)
{
}

void ingest_name_thread(struct ingest_target *target, uint32_t pid, uint32_t tid, uint64_t time_ns,
                        const char *name)
{
    guest.bytes_read += strlen(name);
}

struct jit *ingest_jit(struct ingest_target *target, uint32_t pid)
{
    return pid % 3 ? (struct jit *)&guest : NULL;
}

void ingest_hide_code(struct ingest_target *target, uint32_t pid, uint64_t start, uint64_t size)
{
}

uint64_t ingest_sampled_until(struct ingest_target *target, uint32_t pid)
{
    return pid % 2 ? 0 : UINT64_MAX;
}

void ingest_unwind(struct ingest_target *target, const struct unwind_input *input,
                   struct store_record *record)
{
    static struct store_frame frame;

    frame.address = input->stack[0] + input->stack[input->stack_bytes - 1];
    record->frames = &frame;
    record->frame_count = 1;
}

#pragma GCC diagnostic pop

#endif
