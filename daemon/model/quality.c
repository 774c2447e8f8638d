/* The quality figures as JSON, and as warnings. */
#include "daemon/model/quality.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "daemon/base/clock.h"
#include "daemon/base/text.h"
#include "daemon/base/units.h"
#include "daemon/model/window.h"

/* Past these a figure is poor. */
#define LOST_SHARE 0.01
#define CUT_SHARE 0.02
#define EXPLAINED_SHARE 0.80
#define UNSAMPLED_SHARE 0.10
#define CPU_MISMATCH_SHARE 0.10
#define RATE_SHARE 0.5
#define OWN_CPU_SHARE 0.25

/* Below this, shares of CPU time are mostly noise. */
#define ENOUGH_NS (200 * CLOCK_MS)
#define ENOUGH_WAIT_NS CLOCK_SECOND

#define CURE_FOR_KERNEL                                                                            \
    "use --engine timer or --engine pause, or let profd sample there (sudo sysctl "                \
    "kernel.perf_event_paranoid=1)"
#define ALLOW_PERF "allow perf events (sudo sysctl kernel.perf_event_paranoid=2)"

static bool used(const struct quality *quality, enum wire_engine engine)
{
    for (const enum wire_engine *each = quality->engines; *each; each++)
        if (*each == engine)
            return true;
    return false;
}

void quality_add_engine(struct quality *quality, const char *name)
{
    enum wire_engine *end = quality->engines;

    while (*end)
        end++;
    for (enum wire_engine engine = WIRE_ENGINE_NONE + 1; engine < WIRE_ENGINE_COUNT; engine++)
        if (strcmp(name, store_engine_name(engine)) == 0 && !used(quality, engine))
            *end = engine;
}

void quality_add_warning(struct quality *quality, const char *text)
{
    if (quality->warning_count < QUALITY_WARNINGS_MAX)
        memcpy(quality->warnings[quality->warning_count], text,
               text_length_within(text, QUALITY_WARNING_SIZE - 1));
    quality->warning_count++;
}

static json_t *engines_new(const struct quality *quality)
{
    char text[64] = "none";
    int length = 0;

    for (const enum wire_engine *each = quality->engines; *each; each++)
        length += snprintf(text + length, sizeof text - (size_t)length, "%s%s", length ? "+" : "",
                           store_engine_name(*each));
    return json_string(text);
}

static double ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static uint64_t own_cpu_ns(const struct quality *quality)
{
    return 1000 * (quality->figures[STORE_QUALITY_SAMPLER_CPU_US] +
                   quality->figures[STORE_QUALITY_INGEST_CPU_US]);
}

static double asked_hz(const struct quality *quality)
{
    return round(ratio(CLOCK_SECOND, quality->interval_ns));
}

double quality_rate_hz(const struct quality *quality)
{
    return ratio(quality->running_samples, quality->sampled_ns) * CLOCK_SECOND;
}

static json_t *share_new(const struct explained *explained)
{
    return json_real(floor(1000 * explained_share(explained, EXPLAINED)) / 1000);
}

json_t *quality_json_new(const struct quality *quality)
{
    static const char *const keys[STORE_QUALITY_COUNT] = {
        [STORE_QUALITY_SAMPLES] = "samples",
        [STORE_QUALITY_SAMPLES_LOST] = "samples_lost",
        [STORE_QUALITY_RECORDS_LOST] = "records_lost",
        [STORE_QUALITY_STACKS_CUT] = "stacks_cut",
        [STORE_QUALITY_SWITCHES] = "switches",
        [STORE_QUALITY_ZONES_LOST] = "zones_lost",
        [STORE_QUALITY_UNMATCHED_ENDS] = "unmatched_ends",
    };
    json_t *json =
        json_pack("{so sI sI sf sf sf sf sf}", "engine", engines_new(quality), "rate_asked_hz",
                  (json_int_t)asked_hz(quality), "rate_reached_hz",
                  (json_int_t)round(quality_rate_hz(quality)), "sampled_cpu_ms",
                  model_ms(quality->sampled_ns), "accounted_cpu_ms",
                  model_ms(explained_total_ns(&quality->cpu)), "true_cpu_ms",
                  model_ms(1000 * quality->figures[STORE_QUALITY_TRUE_CPU_US]), "own_cpu_ms",
                  model_ms(own_cpu_ns(quality)), "gap_ms", model_ms(quality->gap_ns));

    json_object_set_new(json, "cpu_explained", share_new(&quality->cpu));
    json_object_set_new(json, "wait_explained", share_new(&quality->wait));
    for (size_t i = 0; i < STORE_QUALITY_COUNT; i++)
        if (keys[i])
            json_object_set_new(json, keys[i], json_integer((json_int_t)quality->figures[i]));
    return json;
}

#define warn(warnings, ...) json_array_append_new(warnings, json_sprintf(__VA_ARGS__))

static void warn_of_losses(const struct quality *quality, json_t *warnings)
{
    const uint64_t *figures = quality->figures;
    uint64_t samples = figures[STORE_QUALITY_SAMPLES], lost = figures[STORE_QUALITY_SAMPLES_LOST];
    const char *in_gaps = quality->gap_ns ? "if that was not in a gap, " : "";

    if (ratio(lost, samples + lost) > LOST_SHARE)
        warn(warnings, "%.0f%% of the samples were lost; %slower --rate or --stack-size",
             100 * ratio(lost, samples + lost), in_gaps);
    if (figures[STORE_QUALITY_RECORDS_LOST])
        warn(warnings,
             "%" PRIu64 " records other than samples were lost, so some thread states may be off; "
             "%slower --rate%s",
             figures[STORE_QUALITY_RECORDS_LOST], in_gaps,
             used(quality, WIRE_ENGINE_PERF) ? " or try --no-switches" : "");
    if (figures[STORE_QUALITY_ZONES_LOST])
        warn(warnings, "%" PRIu64 " zones were lost to a full ring; record fewer of them",
             figures[STORE_QUALITY_ZONES_LOST]);
    if (figures[STORE_QUALITY_UNMATCHED_ENDS])
        warn(warnings, "%" PRIu64 " zones ended with no begin; check the program's hooks",
             figures[STORE_QUALITY_UNMATCHED_ENDS]);
    if (quality->gap_ns)
        warn(warnings,
             "nothing was recorded for %s; the Gap markers say why, and --from and --to choose a "
             "part without them",
             units_duration_text(quality->gap_ns).text);
}

/* For the commonest cause. */
static const char *cure_for_cut_stacks(const struct quality *quality)
{
    enum truncation commonest = TRUNCATION_UNKNOWN;

    for (enum truncation cause = 0; cause < TRUNCATION_COUNT; cause++)
        if (quality->truncations[cause] > quality->truncations[commonest])
            commonest = cause;
    if (commonest == TRUNCATION_UNKNOWN || commonest == TRUNCATION_SHORT_COPY)
        return "raise --stack-size";
    if (commonest == TRUNCATION_NO_CALLER)
        return "build the code just below it with unwind tables or frame pointers, or for a JVM "
               "add --runtime-names";
    return "no larger copy would help, so read them from the leaf, with the call tree inverted";
}

static void warn_of_cut_stacks(const struct quality *quality, json_t *warnings)
{
    uint64_t cut = quality->figures[STORE_QUALITY_STACKS_CUT];
    double share = ratio(cut, quality->figures[STORE_QUALITY_SAMPLES]);

    if (share > CUT_SHARE && cut >= 10)
        warn(warnings, "%.0f%% of the stacks were cut and start at %s; %s", 100 * share,
             STORE_LABEL_TRUNCATED, cure_for_cut_stacks(quality));
}

static const char *cure_for_no_stack(const struct quality *quality)
{
    if (used(quality, WIRE_ENGINE_POLL))
        return "polling takes none of a running thread, so use --engine pause";
    if (used(quality, WIRE_ENGINE_TIMER))
        return "use --engine pause, or for short-lived threads " ALLOW_PERF;
    return "raise --rate, to catch threads that run for less than an interval";
}

/* The sampler knows better why stacks are missing, where it has said so. */
static bool has_told_of_no_stacks(const struct quality *quality)
{
    for (size_t i = 0; i < MIN(quality->warning_count, QUALITY_WARNINGS_MAX); i++)
        if (strstr(quality->warnings[i], STORE_LABEL_NOT_SAMPLED))
            return true;
    return false;
}

/* Losses have their own warning. */
static void warn_of_unexplained_cpu(const struct quality *quality, json_t *warnings)
{
    const struct explained *cpu = &quality->cpu;
    double share = explained_share(cpu, EXPLAINED);
    enum explanation cause = explained_worst_cause(cpu);
    const char *words[EXPLANATION_COUNT][2] = {
        [UNEXPLAINED_KERNEL] = {"is in the kernel, with no caller", CURE_FOR_KERNEL},
        [UNEXPLAINED_NO_STACK] = {"has no stack", cure_for_no_stack(quality)},
        [UNEXPLAINED_CUT] = {"has a cut stack", cure_for_cut_stacks(quality)},
        [UNEXPLAINED_CODE] = {"is in generated code with no name",
                              "add --runtime-names for Node, the JVM, Julia or .NET, or have the "
                              "runtime write a perf map"},
        [UNEXPLAINED_SCRIPT] = {"is in script functions too brief to read from outside",
                                "start the interpreter with `profd record`, or use --engine pause"},
    };

    if (share >= EXPLAINED_SHARE && explained_share(cpu, UNEXPLAINED_NO_STACK) <= UNSAMPLED_SHARE)
        return;
    if (share >= EXPLAINED_SHARE)
        cause = UNEXPLAINED_NO_STACK;
    if (cause == UNEXPLAINED_NO_STACK && has_told_of_no_stacks(quality))
        return;
    if (explained_total_ns(cpu) > ENOUGH_NS && words[cause][0])
        warn(warnings, "%.0f%% of the CPU time %s, so only %.0f%% is explained; %s",
             100 * explained_share(cpu, cause), words[cause][0], explained_percent(cpu),
             words[cause][1]);
}

static void warn_of_unexplained_waits(const struct quality *quality, json_t *warnings)
{
    const struct explained *wait = &quality->wait;
    double share = explained_share(wait, EXPLAINED);
    enum explanation cause = explained_worst_cause(wait);
    const char *words[EXPLANATION_COUNT][2] = {
        [UNEXPLAINED_KERNEL] = {"began in the kernel, with no caller", CURE_FOR_KERNEL},
        [UNEXPLAINED_NO_STACK] = {"is in sleeps whose stacks could not be read",
                                  "`profd doctor` says what would allow that"},
        [UNEXPLAINED_TOO_BRIEF] = {"is too brief to catch, or spent waiting for a CPU",
                                   "record for longer, with a CPU to spare for profd"},
        [UNEXPLAINED_CUT] = {"has a cut stack", cure_for_cut_stacks(quality)},
    };

    if (share < EXPLAINED_SHARE && wait->ns[cause] > ENOUGH_WAIT_NS && words[cause][0])
        warn(warnings, "%.0f%% of the waiting time %s, so only %.0f%% is explained; %s",
             100 * explained_share(wait, cause), words[cause][0], explained_percent(wait),
             words[cause][1]);
}

static void warn_of_coverage(const struct quality *quality, json_t *warnings)
{
    uint64_t true_ns = 1000 * quality->figures[STORE_QUALITY_TRUE_CPU_US];
    uint64_t running_ns = explained_total_ns(&quality->cpu);
    double rate_hz = quality_rate_hz(quality);

    if (true_ns > ENOUGH_NS && fabs(ratio(running_ns, true_ns) - 1) > CPU_MISMATCH_SHARE)
        warn(warnings,
             "the profile holds %s of CPU time, but the threads' own clocks say %s; take totals "
             "from the Thread Running markers",
             units_duration_text(running_ns).text, units_duration_text(true_ns).text);
    if (!quality->default_rate && quality->sampled_ns > ENOUGH_NS &&
        rate_hz < RATE_SHARE * asked_hz(quality))
        warn(warnings, "sampling reached %.0f Hz of the %.0f Hz asked for; %s", rate_hz,
             asked_hz(quality),
             used(quality, WIRE_ENGINE_TIMER)
                 ? "the timer engine is bound to the kernel's tick, so lower --rate or " ALLOW_PERF
                 : "lower --rate");
}

static void warn_of_cost(const struct quality *quality, json_t *warnings)
{
    uint64_t own_ns = own_cpu_ns(quality);

    if (quality->duration_ns < ENOUGH_NS)
        return;
    if (own_ns > ENOUGH_NS &&
        ratio(own_ns, MAX(quality->duration_ns, explained_total_ns(&quality->cpu))) > OWN_CPU_SHARE)
        warn(warnings, "profd itself used %s of CPU in %s; lower --rate",
             units_duration_text(own_ns).text, units_duration_text(quality->duration_ns).text);
}

json_t *quality_warnings_new(const struct quality *quality)
{
    json_t *warnings = json_array();

    for (size_t i = 0; i < MIN(quality->warning_count, QUALITY_WARNINGS_MAX); i++)
        warn(warnings, "%s", quality->warnings[i]);
    if (quality->warning_count > QUALITY_WARNINGS_MAX)
        warn(warnings, "%zu more warnings are left out here; read them in the profile's notes",
             quality->warning_count - QUALITY_WARNINGS_MAX);
    warn_of_losses(quality, warnings);
    warn_of_cut_stacks(quality, warnings);
    warn_of_unexplained_cpu(quality, warnings);
    warn_of_unexplained_waits(quality, warnings);
    warn_of_coverage(quality, warnings);
    warn_of_cost(quality, warnings);
    return warnings;
}
