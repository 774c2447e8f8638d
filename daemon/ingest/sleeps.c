/* Reads the facts of a sleep from its system call and its stack. */
#include "daemon/ingest/sleeps.h"

#include <inttypes.h>
#include <linux/futex.h>

#include "daemon/symbolize/demangle.h"

enum {
    CALLERS_MAX = 8,
    CALLER_BYTES_MAX = STORE_TEXT_BYTES_MAX / CALLERS_MAX - 1,
    LOCK_BYTES_MAX = 64, /* a larger variable holds more than the lock */
};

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
    if (sleep->call == CALL_FUTEX) {
        sleep->object = arguments[0];
        sleep->operation = (uint32_t)arguments[1] & (uint32_t)FUTEX_CMD_MASK;
        sleep->expected = (uint32_t)arguments[2];
    } else if (sleep->call == CALL_FLOCK || sleep->call == CALL_FCNTL) {
        sleep->object = (uint32_t)arguments[0];
        sleep->operation = (uint32_t)arguments[1];
    } else if (sleeper->syscall == SYS_wait4 && same_pids && (int32_t)arguments[0] > 0) {
        sleep->peer = (uint32_t)arguments[0];
    }
    /* Programs build locks of their own on these. */
    if (sleep->call == CALL_FUTEX || sleep->call == CALL_SEMAPHORE || sleep->call == CALL_POLL ||
        sleep->call == CALL_EPOLL)
        list_callers(&sleep->callers, unwound);
}

void ingest_sleep_describe(const struct ingest_sleep *sleep, struct store_record *record)
{
    record->values[STORE_SLEEP_CALL] = sleep->call;
    record->values[STORE_SLEEP_OBJECT] = sleep->object;
    record->values[STORE_SLEEP_OPERATION] = sleep->operation;
    record->values[STORE_SLEEP_EXPECTED] = sleep->expected;
    record->values[STORE_SLEEP_PEER] = sleep->peer;
    if (sleep->callers.count)
        record->texts[STORE_SLEEP_CALLERS] = (const char *)sleep->callers.items;
}

void ingest_sleep_free(struct ingest_sleep *sleep)
{
    vec_free(&sleep->callers);
}

void ingest_wait_describe(const struct ingest_wait *wait, struct store_record *record)
{
    if (wait->facts.address)
        record->values[STORE_SLEEP_OBJECT] = wait->facts.address;
    if (wait->facts.peer_pid)
        record->values[STORE_SLEEP_PEER] = wait->facts.peer_pid;
    record->values[STORE_SLEEP_PEER_TID] = wait->facts.peer_tid;
    record->values[STORE_SLEEP_OBJECT_TYPE] = wait->facts.object;
    record->values[STORE_SLEEP_TASK_STATE] = wait->facts.task_state;
    record->texts[STORE_SLEEP_WHAT] = wait->text;
    record->texts[STORE_SLEEP_PEER_NAME] = wait->peer_name;
}

void ingest_wait_free(struct ingest_wait *wait)
{
    free(wait->text);
    free(wait->peer_name);
    *wait = (struct ingest_wait){0};
}

char *ingest_variable_name_new(struct variables *variables, struct space *space, uint64_t address)
{
    /* Only code is known to be mapped, and a binary's data follows its code. */
    const struct space_mapping *code = space_find_below(space, address);
    if (!code || !code->binary || address - code->end > UINT32_MAX)
        return NULL;
    const struct symtab *table = variables_of(variables, code->binary);
    const struct symtab_symbol *symbol = symtab_find(table, address - code->bias);
    if (!symbol)
        return NULL;

    char *name = demangle_new(symtab_name(table, symbol));
    uint64_t offset = address - code->bias - symbol->start;
    if (!offset || symbol->size <= LOCK_BYTES_MAX)
        return name;
    char *member = memory_printf("%s+0x%" PRIx64, name, offset);
    free(name);
    return member;
}
