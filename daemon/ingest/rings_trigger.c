/* Lets the triggers that come from zone rings through, but not a flood of them. */
#include "daemon/ingest/rings_trigger.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/base/clock.h"
#include "daemon/base/memory.h"
#include "daemon/base/text.h"

/* A burst may be this long, and after it one passes in each period. */
#define BURST 10
#define PERIOD_NS (5 * CLOCK_SECOND)

/* A stored reason is cut at its end, which is where the length stands. */
#define NAME_SHOWN_BYTES 160

static bool admit(struct rings_triggers *triggers, const struct store_record *record)
{
    uint64_t end_ns = record->time_ns + record->duration_ns;

    if (triggers->paid_until_ns < end_ns)
        triggers->paid_until_ns = end_ns;
    if (triggers->paid_until_ns - end_ns > (BURST - 1) * PERIOD_NS) {
        triggers->held_back++;
        return false;
    }
    triggers->paid_until_ns += PERIOD_NS;
    return true;
}

static void report(struct rings_triggers *triggers, struct ingest_target *target,
                   const struct store_record *record, const char *reason)
{
    char *text = triggers->held_back ? memory_printf("%s (after %" PRIu64 " more, held back)",
                                                     reason, triggers->held_back)
                                     : NULL;
    ingest_trigger(target, record->pid, record->tid, record->time_ns, record->duration_ns,
                   text ? text : reason);
    triggers->held_back = 0;
    free(text);
}

void rings_trigger(struct rings_triggers *triggers, struct ingest_target *target,
                   const struct store_record *record, const char *reason)
{
    if (admit(triggers, record))
        report(triggers, target, record, reason);
}

bool rings_trigger_if_long(struct rings_triggers *triggers, struct ingest_target *target,
                           const struct store_record *record)
{
    const struct ingest_options *options = &target->options;
    bool is_zone = record->type == STORE_ZONE;
    uint64_t threshold_ns = is_zone ? options->zone_trigger_ns : options->lock_trigger_ns;

    if (!threshold_ns || record->duration_ns < threshold_ns)
        return false;
    if (admit(triggers, record)) {
        const char *name = record->texts[is_zone ? STORE_ZONE_NAME : STORE_LOCK_NAME] ?: "";
        size_t shown = text_length_within(name, NAME_SHOWN_BYTES);
        char *reason = memory_printf(
            "%s \"%.*s%s\" reached %.1f ms", is_zone ? "zone" : "wait for lock", (int)shown, name,
            name[shown] ? "..." : "", (double)record->duration_ns / CLOCK_MS);
        report(triggers, target, record, reason);
        free(reason);
    }
    return true;
}
