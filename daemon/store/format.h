/* What the log's encoder and decoder must agree on. schema/store.md describes the format. */
#ifndef PROFD_STORE_FORMAT_H
#define PROFD_STORE_FORMAT_H

#include "daemon/base/bytes.h"
#include "daemon/store/reader.h"

enum {
    STORE_FRAME_BYTES_MAX = 4 << 20, /* before compression */
    STORE_STACK_DEPTH_MAX = 1 << 16,
    STORE_CONTEXT_SLOTS = 256,
    STORE_VARIANTS = 4,
};

/* The log's own entries. From STORE_FIRST_RECORD up, an entry is a record of that type. */
enum store_entry_type {
    STORE_ENTRY_HEAD = 1,
    STORE_ENTRY_STRING = 2,
    STORE_ENTRY_ORIGIN = 3,
    STORE_ENTRY_STACKS = 4,
    STORE_ENTRY_HOLD = 5,
    STORE_ENTRY_RELEASE = 6,
    STORE_ENTRY_RELEASE_AGAIN = 7,
    STORE_FIRST_RECORD = 16,
};

/* The bits of a record's mask, which says what differs from its slot in the context. */
enum store_field {
    STORE_FIELD_TID,
    STORE_FIELD_STACK,
    STORE_FIELD_DURATION,
    STORE_FIELD_WHOLE_US, /* no field: the time is coded in microseconds */
    STORE_FIELD_VARIANT,  /* no field: two bits that choose among the thread's slots */
    STORE_FIELD_PID = STORE_FIELD_VARIANT + 2,
    STORE_FIELD_VALUES,
    STORE_FIELD_TEXTS = STORE_FIELD_VALUES + 16,
    STORE_FIELD_COUNT = STORE_FIELD_TEXTS + 6,
};
_Static_assert(STORE_VALUES_MAX == 16 && STORE_TEXTS_MAX == 6, "new fields need new mask bits");

/* The earlier records of one frame, against which the next is coded. */
struct store_context {
    struct store_event slots[STORE_CONTEXT_SLOTS];
    uint8_t variants[STORE_CONTEXT_SLOTS];
    uint32_t pid, tid; /* of the last record */
    uint64_t time_ns;
};

static inline void store_context_reset(struct store_context *context)
{
    for (size_t i = 0; i < STORE_CONTEXT_SLOTS; i++)
        context->slots[i].type = 0;
    context->pid = context->tid = 0;
    context->time_ns = 0;
}

/* The thread's last record of this type and variant, or an empty one near the last of all. */
static inline struct store_event *store_context_slot(struct store_context *context, uint32_t type,
                                                     uint32_t tid, uint8_t variant)
{
    size_t at = (tid + type * 59 + variant * 83) % STORE_CONTEXT_SLOTS;
    struct store_event *slot = &context->slots[at];
    if (slot->type != type || slot->tid != tid || context->variants[at] != variant)
        *slot = (struct store_event){
            .type = type, .pid = context->pid, .tid = tid, .time_ns = context->time_ns};
    context->variants[at] = variant;
    return slot;
}

static inline void store_context_follow(struct store_context *context,
                                        const struct store_event *event)
{
    context->pid = event->pid;
    context->tid = event->tid;
    context->time_ns = event->time_ns;
}

/* Differences wrap around, and zigzag so that a small one of either sign is short. */
static inline uint64_t store_delta(uint64_t value, uint64_t base)
{
    uint64_t difference = value - base;
    return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t store_undelta(uint64_t delta, uint64_t base)
{
    return base + (delta >> 1 ^ -(delta & 1));
}

static inline uint64_t store_end_ns(uint64_t time_ns, uint64_t duration_ns)
{
    return duration_ns > UINT64_MAX - time_ns ? UINT64_MAX : time_ns + duration_ns;
}

/* Moves the body, which it leaves empty, into an entry at the end of `entries`. */
static inline void store_entry_put(struct bytes *entries, uint32_t type, struct bytes *body)
{
    bytes_append_varint(entries, type);
    bytes_append_varint(entries, body->count);
    bytes_append(entries, body->items, body->count);
    body->count = 0;
}

/* False at the end of the entries, or of those that are whole. */
static inline bool store_entry_next(struct bytes_reader *entries, uint64_t *type,
                                    struct bytes_reader *body)
{
    *type = bytes_read_varint(entries);
    uint64_t size = bytes_read_varint(entries);
    const uint8_t *start = bytes_read(entries, size);
    if (entries->failed)
        return false;
    *body = (struct bytes_reader){.at = start, .end = start + size};
    return true;
}

void store_text_put(struct bytes *body, const char *text);
/* Valid UTF-8, whatever the file holds. */
char *store_text_read_new(struct bytes_reader *body);

/* The length of the text once it is cut to STORE_TEXT_BYTES_MAX, between characters. */
size_t store_text_length(const char *text);

#endif
