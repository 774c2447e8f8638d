/* Pins the moment at which a process passes --trigger-memory. */
#include "daemon/ingest/memory_trigger.h"

#include "daemon/base/units.h"

void memory_trigger_check(struct rings_triggers *triggers, struct ingest_target *target,
                          struct memory_reading reading)
{
    uint64_t limit = target->options.memory_trigger_bytes;
    struct ingest_process *process =
        limit ? ingest_processes_find(&target->processes, reading.pid) : NULL;

    if (!process || !process->name)
        return;
    bool was_over = process->measures_over;
    if (reading.bytes >= limit)
        process->measures_over |= 1u << reading.measure;
    else if (reading.bytes < limit - limit / 10)
        process->measures_over &= ~(1u << reading.measure);
    if (was_over || !process->measures_over)
        return;
    char *reason = memory_printf("%s passed %s of %s", process->name, units_size_text(limit).text,
                                 reading.measure == MEMORY_HEAP ? "live heap" : "resident memory");
    rings_trigger(
        triggers, target,
        &(struct store_record){.pid = reading.pid, .tid = reading.pid, .time_ns = reading.time_ns},
        reason);
    free(reason);
}
