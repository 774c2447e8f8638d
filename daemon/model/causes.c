/* Numbers the different things that sleeps waited for, within a bound on memory. */
#include "daemon/model/causes.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    CAUSES_MAX = 1 << 17
};

void causes_begin(struct causes *causes, struct model *model, struct texts *texts)
{
    *causes = (struct causes){.model = model, .texts = texts};
    for (enum wait_kind kind = 0; kind < WAIT_KIND_COUNT; kind++)
        vec_push(&model->causes, (struct model_cause){.kind = kind});
}

static uint32_t address_text(struct model *model, uint64_t address)
{
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    return intern_add(&model->tables.strings, text);
}

uint32_t causes_number(struct causes *causes, struct model_cause cause)
{
    struct model *model = causes->model;
    uint64_t parts[] = {cause.address, cause.what, cause.peer_pid, cause.peer_tid, cause.kind};
    uint64_t key = 0;

    if (!cause.address && !cause.what && !cause.peer_pid)
        return cause.kind;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        key = ((key ^ key >> 32) + parts[i]) * 0x9e3779b97f4a7c15;
    /* Causes with equal keys take the keys that follow. */
    for (uint64_t number; (number = map_get(&causes->numbers, key)); key++) {
        const struct model_cause *known = &model->causes.items[number];
        if (known->address == cause.address && known->peer_pid == cause.peer_pid &&
            known->peer_tid == cause.peer_tid && known->kind == cause.kind &&
            (known->what == cause.what || !cause.what))
            return (uint32_t)number;
    }
    if (model->causes.count >= CAUSES_MAX) {
        causes->overflowed = true;
        return cause.kind;
    }
    if (!cause.what && cause.address)
        cause.what = address_text(model, cause.address);
    texts_pin(causes->texts, cause.what);
    texts_pin(causes->texts, cause.peer_name);
    map_put(&causes->numbers, key, model->causes.count);
    vec_push(&model->causes, cause);
    return (uint32_t)model->causes.count - 1;
}

static enum wait_kind kind_by_callers(struct causes *causes, uint32_t callers)
{
    if (!map_get(&causes->by_callers, callers))
        map_put(&causes->by_callers, callers,
                wait_kind_by_callers(model_text(causes->model, callers)) + 1);
    return (enum wait_kind)(map_get(&causes->by_callers, callers) - 1);
}

static struct model_cause cause_of(struct causes *causes, const struct store_event *sleep)
{
    uint32_t what = sleep->texts[STORE_SLEEP_WHAT];
    bool is_futex = sleep->values[STORE_SLEEP_CALL] == CALL_FUTEX;
    enum wait_kind kind =
        wait_kind_of(sleep, kind_by_callers(causes, sleep->texts[STORE_SLEEP_CALLERS]),
                     model_text(causes->model, what));

    /* What a stopped thread was in, or what a lock is built on, is not what it waits for. */
    if (kind == WAIT_STOPPED || (kind == WAIT_LOCK && !is_futex) ||
        (kind != WAIT_OTHER &&
         sleep->values[STORE_SLEEP_OBJECT_TYPE] == WIRE_OBJECT_KERNEL_FUNCTION))
        return (struct model_cause){.kind = kind};
    uint64_t address = is_futex && kind != WAIT_JOIN ? sleep->values[STORE_SLEEP_OBJECT] : 0;
    return (struct model_cause){
        /* A condition has two futexes side by side, which take turns. */
        .address = kind == WAIT_CONDITION ? address / 8 * 8 : address,
        .what = what,
        .peer_pid = (uint32_t)sleep->values[STORE_SLEEP_PEER],
        .peer_tid = (uint32_t)sleep->values[STORE_SLEEP_PEER_TID],
        .peer_name = sleep->texts[STORE_SLEEP_PEER_NAME],
        .kind = kind,
    };
}

void causes_classify(struct causes *causes, struct store_event *event)
{
    uint64_t *state = &event->values[STORE_SLICE_STATE];
    /* Release 0.1 stored a lock wait as Lock, with no facts. */
    struct model_cause cause = {.kind = *state == WIRE_STATE_LOCK ? WAIT_LOCK : WAIT_UNKNOWN};

    if (*state == WIRE_STATE_IDLE)
        cause = cause_of(causes, event);
    if (wait_kind_is_lock(cause.kind))
        *state = WIRE_STATE_LOCK;
    event->values[STORE_SLEEP_CAUSE] = causes_number(causes, cause);
}

void causes_free(struct causes *causes)
{
    map_free(&causes->numbers);
    map_free(&causes->by_callers);
}
