/* ITT's counters become counter tracks. */
#include <math.h>
#include <stdio.h>

#include "client/itt/itt.h"
#include "client/trace/names.h"

struct counter {
    const char *name;
    _Atomic enum itt_type type;
    _Atomic double level;
};

double itt_number(enum itt_type type, const void *numbers, size_t index)
{
    switch (type) {
    case ITT_TYPE_U64:
        return (double)((const uint64_t *)numbers)[index];
    case ITT_TYPE_S64:
        return (double)((const int64_t *)numbers)[index];
    case ITT_TYPE_U32:
        return ((const uint32_t *)numbers)[index];
    case ITT_TYPE_S32:
        return ((const int32_t *)numbers)[index];
    case ITT_TYPE_U16:
        return ((const uint16_t *)numbers)[index];
    case ITT_TYPE_S16:
        return ((const int16_t *)numbers)[index];
    case ITT_TYPE_FLOAT:
        return ((const float *)numbers)[index];
    case ITT_TYPE_DOUBLE:
        return ((const double *)numbers)[index];
    }
    return NAN;
}

static void prepare_counter(void *counter, const char *name)
{
    ((struct counter *)counter)->name = name;
}

static struct counter *create_typed(const char *name, const char *domain, enum itt_type type)
{
    static struct trace_names counters = {.thing_size = sizeof(struct counter),
                                          .prepare = prepare_counter};
    char text[TRACE_TEXT_MAX];

    snprintf(text, sizeof text, "%s%s%s", domain ? domain : "", domain ? ": " : "",
             name ? name : "");
    struct counter *counter = trace_names_get(&counters, text);
    if (counter)
        counter->type = type;
    return counter;
}

static struct counter *create(const char *name, const char *domain)
{
    return create_typed(name, domain, ITT_TYPE_U64);
}

static struct counter *create_in(const struct itt_domain *domain, const char *name,
                                 enum itt_type type)
{
    return create_typed(name, itt_domain_name(domain), type);
}

static void set_value(struct counter *counter, const void *value)
{
    if (!counter || !value)
        return;
    double level = itt_number(counter->type, value, 0);
    counter->level = level;
    trace_counter(counter->name, level);
}

static void add(struct counter *counter, double change)
{
    if (!counter)
        return;
    double level = counter->level;
    while (!atomic_compare_exchange_weak(&counter->level, &level, level + change))
        continue;
    trace_counter(counter->name, level + change);
}

static void increase(struct counter *counter, uint64_t change)
{
    add(counter, (double)change);
}

static void decrease(struct counter *counter, uint64_t change)
{
    add(counter, -(double)change);
}

static void increment(struct counter *counter)
{
    add(counter, 1);
}

static void decrement(struct counter *counter)
{
    add(counter, -1);
}

/* These name their counter each time, and need no handle. */
static struct counter *named(const struct itt_domain *domain, const struct itt_string *name)
{
    return name ? create_in(domain, name->text, ITT_TYPE_U64) : NULL;
}

static void increase_named(const struct itt_domain *domain, const struct itt_string *name,
                           uint64_t change)
{
    increase(named(domain, name), change);
}

static void decrease_named(const struct itt_domain *domain, const struct itt_string *name,
                           uint64_t change)
{
    decrease(named(domain, name), change);
}

static void increment_named(const struct itt_domain *domain, const struct itt_string *name)
{
    increment(named(domain, name));
}

static void decrement_named(const struct itt_domain *domain, const struct itt_string *name)
{
    decrement(named(domain, name));
}

const struct itt_call itt_counter_calls[] = {
    ITT_CALL("counter_inc_v3", increment_named),
    ITT_CALL("counter_dec_v3", decrement_named),
    ITT_CALL("counter_inc_delta_v3", increase_named),
    ITT_CALL("counter_dec_delta_v3", decrease_named),
    ITT_CALL("counter_create", create),
    ITT_CALL("counter_create_typed", create_typed),
    ITT_CALL("counter_create_v3", create_in),
    ITT_CALL("counter_set_value", set_value),
    ITT_CALL("counter_set_value_v3", set_value),
    ITT_CALL("counter_inc", increment),
    ITT_CALL("counter_dec", decrement),
    ITT_CALL("counter_inc_delta", increase),
    ITT_CALL("counter_dec_delta", decrease),
    {0},
};
