/* The daemon's end of one connection's stack mirror, and its advice on how much to copy. */
#include "daemon/ingest/mirror.h"

enum {
    /* The copy grows when more than one in this many recent samples were cut. */
    TOLERATED_CUTS = 200,
    RECENT_SAMPLES = 4096,
};

const char *ingest_mirror_patch(struct ingest_mirror *mirror, const struct wire_stack *stack,
                                struct bytes_reader patches)
{
    if (stack->stack_bytes > WIRE_STACK_MAX ||
        stack->mirror_offset > WIRE_MIRROR_SIZE - stack->stack_bytes)
        return "has a stack that does not fit the mirror";
    if (!mirror->bytes)
        mirror->bytes = memory_new(WIRE_MIRROR_SIZE);
    while (patches.at < patches.end) {
        struct wire_patch patch;
        const uint8_t *bytes = bytes_read(&patches, sizeof patch);
        if (!bytes)
            return "ends inside a patch";
        memcpy(&patch, bytes, sizeof patch);
        bytes = bytes_read(&patches, WIRE_ALIGNED((uint64_t)patch.size));
        if (!bytes || (uint64_t)patch.offset + patch.size > stack->stack_bytes)
            return "has a patch outside its stack";
        memcpy(mirror->bytes + stack->mirror_offset + patch.offset, bytes, patch.size);
    }
    return NULL;
}

static void raise_advice(struct ingest_mirror *mirror, uint32_t *advised, uint32_t wanted,
                         uint32_t most)
{
    wanted = wanted < most ? wanted : most;
    if (wanted <= *advised)
        return;
    *advised = wanted;
    mirror->has_advice = true;
}

void ingest_mirror_review(struct ingest_mirror *mirror, const struct wire_stack *stack,
                          uint32_t asked_bytes, bool cut)
{
    if (stack->state == WIRE_STATE_IDLE) {
        if (cut)
            raise_advice(mirror, &mirror->advice.sleep_stack_bytes, stack->stack_bytes * 8,
                         WIRE_STACK_MAX);
        return;
    }
    if (++mirror->recent_samples > RECENT_SAMPLES)
        mirror->recent_samples = mirror->recent_cuts = 0;
    /* A copy that ended early met the end of its mapping, and a larger one would too. */
    if (!cut || stack->stack_bytes < asked_bytes)
        return;
    if (++mirror->recent_cuts > 1 && mirror->recent_cuts * TOLERATED_CUTS > mirror->recent_samples)
        raise_advice(mirror, &mirror->advice.sample_stack_bytes, stack->stack_bytes * 2,
                     WIRE_SAMPLE_STACK_MAX);
}

bool ingest_mirror_take_advice(struct ingest_mirror *mirror, struct wire_advice *advice)
{
    bool is_new = mirror->has_advice;

    *advice = mirror->advice;
    advice->header = (struct wire_header){.size = sizeof *advice, .type = WIRE_ADVICE};
    mirror->has_advice = false;
    return is_new;
}

void ingest_mirror_free(struct ingest_mirror *mirror)
{
    free(mirror->bytes);
}
