/* Reads the facts of a sleep from its system call and its stack. */
#include "daemon/ingest/sleeps.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
    CALLERS_MAX = 6,
    CALLER_BYTES_MAX = STORE_TEXT_BYTES_MAX / CALLERS_MAX - 1,
};

static enum store_call call_of(int32_t number)
{
    switch (number) {
    case SYS_futex:
        return STORE_CALL_FUTEX;
    case SYS_flock:
        return STORE_CALL_FLOCK;
    case SYS_fcntl:
        return STORE_CALL_FCNTL;
    case SYS_wait4:
        return STORE_CALL_WAIT;
    default:
        return STORE_CALL_UNKNOWN;
    }
}

static void list_callers(struct bytes *text, const struct unwind_result *unwound)
{
    for (size_t i = 0; i < unwound->count && i < CALLERS_MAX; i++) {
        const struct space_mapping *mapping = unwound->frames[i].mapping;
        if (!mapping || !mapping->binary)
            break;
        const char *name =
            binary_symbol_at(mapping->binary, unwound->frames[i].address - mapping->bias);
        for (size_t at = 0; name && at < CALLER_BYTES_MAX && name[at]; at++)
            vec_push(text, name[at] >= ' ' && name[at] <= '~' ? (uint8_t)name[at] : '?');
        vec_push(text, '\n');
    }
    vec_push(text, 0);
}

void ingest_sleep_learn(struct ingest_sleep *sleep, const struct wire_stack *sleeper,
                        const struct unwind_result *unwound, bool same_pids)
{
    const uint64_t *arguments = sleeper->arguments;

    *sleep = (struct ingest_sleep){.call = call_of(sleeper->syscall), .callers = sleep->callers};
    sleep->callers.count = 0;
    if (sleep->call == STORE_CALL_FUTEX) {
        sleep->object = arguments[0];
        sleep->operation = (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK;
        sleep->expected = (uint32_t)arguments[2];
        list_callers(&sleep->callers, unwound);
    } else if (sleep->call == STORE_CALL_FLOCK || sleep->call == STORE_CALL_FCNTL) {
        sleep->object = (uint32_t)arguments[0];
        sleep->operation = (uint32_t)arguments[1];
    } else if (sleep->call == STORE_CALL_WAIT && same_pids && (int32_t)arguments[0] > 0) {
        sleep->peer = (uint32_t)arguments[0];
    }
}

void ingest_sleep_describe(const struct ingest_sleep *sleep, struct store_record *slice)
{
    slice->values[STORE_SLEEP_CALL] = sleep->call;
    slice->values[STORE_SLEEP_OBJECT] = sleep->object;
    slice->values[STORE_SLEEP_OPERATION] = sleep->operation;
    slice->values[STORE_SLEEP_EXPECTED] = sleep->expected;
    slice->values[STORE_SLEEP_PEER] = sleep->peer;
    if (sleep->callers.count)
        slice->texts[STORE_SLEEP_CALLERS] = (const char *)sleep->callers.items;
}

void ingest_sleep_free(struct ingest_sleep *sleep)
{
    vec_free(&sleep->callers);
}
