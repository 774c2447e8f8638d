/* Properties of what the sampler sends: time that adds up, and stacks that come out whole. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "client/api/settings.h"
#include "client/sampler/state.h"

#define START_NS OS_SECOND

/* What the daemon would learn. */
struct heard {
    uint64_t state_ns[WIRE_STATE_COUNT], marker_ns, marker_cpu_ns, lost_ns, stacks;
    const uint8_t *stack;
};

static struct sampler sampler;
static struct heard heard;
static uint8_t mirror[WIRE_MIRROR_SIZE];
static unsigned short seed[3];

static uint64_t below(uint64_t limit)
{
    return (uint64_t)nrand48(seed) % limit;
}

static void begin(unsigned short run, size_t capacity)
{
    int ends[2];

    memset(&sampler, 0, sizeof sampler);
    memset(mirror, 0, sizeof mirror);
    heard = (struct heard){0};
    seed[0] = seed[1] = seed[2] = run;
    sampler.rules = (struct ledger_rules){OS_MS, OS_MS + OS_MS / 4, OS_MS / 2, true};
    assert_int_equal(stream_open(&sampler.stream, capacity), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    sampler.stream.socket = ends[0];
    close(ends[1]);
}

static void hear_stack(const struct wire_stack *sample)
{
    const uint8_t *at = (const uint8_t *)(sample + 1);
    const uint8_t *end = (const uint8_t *)sample + sample->header.size;

    assert_true(sample->mirror_offset + sample->stack_bytes <= sizeof mirror);
    while (at < end) {
        const struct wire_patch *patch = (const void *)at;
        assert_true(patch->offset + patch->size <= sample->stack_bytes);
        memcpy(mirror + sample->mirror_offset + patch->offset, patch + 1, patch->size);
        at += sizeof *patch + WIRE_ALIGNED((size_t)patch->size);
    }
    heard.stack = mirror + sample->mirror_offset;
    heard.state_ns[sample->state] += sample->weight_ns;
    heard.stacks++;
}

/* Empties the buffer, and returns how full it was. */
static size_t listen_to_all(void)
{
    struct stream *stream = &sampler.stream;
    size_t size = stream->used;

    for (size_t at = 0; at < size;) {
        const struct wire_header *header = (const void *)(stream->buffer + at);
        const struct wire_slice *slice = (const void *)header;
        const struct wire_run *run = (const void *)header;
        if (header->type == WIRE_STACK) {
            hear_stack((const void *)header);
        } else if (header->type == WIRE_SLICE) {
            heard.state_ns[slice->state] += slice->duration_ns;
            heard.marker_ns += slice->suspended ? slice->duration_ns : 0;
            heard.lost_ns += slice->stack == WIRE_SLICE_LOST ? slice->duration_ns : 0;
        } else if (header->type == WIRE_RUN) {
            assert_true(run->cpu_ns + run->slept_ns <= run->duration_ns);
            heard.marker_ns += run->duration_ns;
            heard.marker_cpu_ns += run->cpu_ns;
        }
        at += header->size;
    }
    stream->used = 0;
    return size;
}

/* Lives a random life, sampled each millisecond of CPU time unless it is in the kernel. */
static uint64_t live(uint64_t spent_ns[LEDGER_ASLEEP + 1], int listens_every)
{
    struct process process = {0};
    struct thread thread = {.tid = 7, .process = &process, .start_ns = START_NS};
    enum ledger_activity activity = LEDGER_RUNNING;
    uint64_t now_ns = START_NS, phase_ns = 0;

    ledger_begin(&thread.ledger, now_ns, activity);
    for (int step = 1; step <= 2000; step++) {
        uint64_t length_ns = 1 + below(below(2) ? OS_MS / 4 : 5 * OS_MS);
        for (uint64_t at_ns = OS_MS - phase_ns; activity == LEDGER_RUNNING && at_ns <= length_ns;
             at_ns += OS_MS)
            if (below(4))
                ledger_sample(&sampler, &thread,
                              &(struct wire_stack){.time_ns = now_ns + at_ns, .weight_ns = OS_MS},
                              mirror, NULL);
        phase_ns = (phase_ns + (activity == LEDGER_RUNNING ? length_ns : 0)) % OS_MS;
        spent_ns[activity] += length_ns;
        now_ns += length_ns;
        if (!below(3)) {
            ledger_advance(&sampler, &thread, now_ns);
            ledger_settle(&sampler, &thread, now_ns, below(2));
        }
        activity = activity != LEDGER_RUNNING ? LEDGER_RUNNING
                   : below(2)                 ? LEDGER_ASLEEP
                                              : LEDGER_PREEMPTED;
        ledger_switch(&sampler, &thread, now_ns, activity);
        if (step % listens_every == 0)
            listen_to_all();
    }
    ledger_end(&sampler, &thread, now_ns);
    sampler.busy = NULL;
    listen_to_all();
    return now_ns - START_NS;
}

static void assert_states(const uint64_t *spent_ns)
{
    assert_int_equal(heard.state_ns[WIRE_STATE_USER] + heard.state_ns[WIRE_STATE_KERNEL],
                     spent_ns[LEDGER_RUNNING]);
    assert_int_equal(heard.state_ns[WIRE_STATE_PREEMPTED], spent_ns[LEDGER_PREEMPTED]);
    assert_int_equal(heard.state_ns[WIRE_STATE_IDLE], spent_ns[LEDGER_ASLEEP]);
    assert_int_equal(heard.stacks + sampler.quality.samples_lost, sampler.quality.samples_taken);
}

static void states_and_markers_add_up_to_the_nanosecond(void **state)
{
    (void)state;
    for (unsigned short run = 1; run <= 30; run++) {
        uint64_t spent_ns[LEDGER_ASLEEP + 1] = {0};
        begin(run, 1 << 20);
        uint64_t wall_ns = live(spent_ns, 1);
        assert_states(spent_ns);
        assert_int_equal(heard.marker_ns, wall_ns);
        assert_int_equal(heard.marker_cpu_ns, spent_ns[LEDGER_RUNNING]);
        assert_in_range(100 * heard.state_ns[WIRE_STATE_KERNEL] / spent_ns[LEDGER_RUNNING], 20, 30);
        assert_int_equal(heard.lost_ns, 0);
        stream_close(&sampler.stream);
    }
}

static void time_that_finds_no_room_comes_later_as_lost(void **state)
{
    (void)state;
    for (unsigned short run = 1; run <= 30; run++) {
        uint64_t spent_ns[LEDGER_ASLEEP + 1] = {0};
        begin(run, 16 << 10);
        uint64_t wall_ns = live(spent_ns, 200);
        assert_states(spent_ns);
        assert_in_range(heard.lost_ns, wall_ns / 10, wall_ns);
        stream_close(&sampler.stream);
    }
}

static void a_thread_clock_moves_time_from_a_sleep_into_the_run(void **state)
{
    struct process process = {0};
    struct thread thread = {.tid = 7, .process = &process};

    (void)state;
    begin(1, 1 << 20);
    ledger_begin(&thread.ledger, START_NS, LEDGER_ASLEEP);
    ledger_correct(&thread.ledger, 500 * OS_MS, 70 * OS_MS, 0);
    ledger_switch(&sampler, &thread, START_NS + 10 * OS_MS, LEDGER_RUNNING);
    ledger_advance(&sampler, &thread, START_NS + 12 * OS_MS);
    ledger_correct(&thread.ledger, 502 * OS_MS + 15000, 73 * OS_MS, 0);
    ledger_end(&sampler, &thread, START_NS + 12 * OS_MS);
    listen_to_all();
    assert_states((uint64_t[]){0, 2 * OS_MS + 15000, 3 * OS_MS, 7 * OS_MS - 15000});
    sampler.busy = NULL;
    stream_close(&sampler.stream);
}

static void any_stack_is_rebuilt_and_an_unchanged_one_costs_nothing(void **state)
{
    static uint8_t memory[128 << 10];

    (void)state;
    begin(1, 1 << 20);
    for (int round = 0; round < 1500; round++) {
        uint64_t sp = below(sizeof memory / 2);
        struct wire_stack sample = {.tid = (uint32_t)below(40),
                                    .stack_bytes =
                                        (uint32_t)below(below(2) ? 300 : sizeof memory / 2)};
        for (uint64_t changes = below(50); changes; changes--)
            memory[sp + below(sample.stack_bytes + 1)] = (uint8_t)below(256);
        for (int again = 0; again < 2; again++) {
            assert_true(stream_put_stack(&sampler.stream, &sample, sp, memory + sp, NULL));
            size_t size = listen_to_all();
            assert_true(memcmp(heard.stack, memory + sp, sample.stack_bytes) == 0);
            assert_true(size <= sizeof sample + (again ? 0 : sample.stack_bytes + 64));
        }
    }
    stream_close(&sampler.stream);
}

static void rates_are_read_as_people_type_them(void **state)
{
    static const char *const bad[] = {"",
                                      "0",
                                      "-5",
                                      "10001",
                                      "1.5",
                                      "1.000",
                                      "1,000",
                                      "1 0",
                                      "fast",
                                      "5ms",
                                      "99999999999999999999"};
    static const char *const forms[] = {"%u", " %u ", "%uHz", "%u hz\r\n", "%u.0", "0%u"};
    uint32_t rate_hz;
    char text[32];

    (void)state;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_non_null(settings_parse_rate(bad[i], &rate_hz));
    for (uint32_t hz = 1; hz <= SAMPLER_RATE_MAX; hz += 33) {
        snprintf(text, sizeof text, forms[hz % 6], hz);
        assert_null(settings_parse_rate(text, &rate_hz));
        assert_int_equal(rate_hz, hz);
        snprintf(text, sizeof text, "%u.%03ukHz", hz / 1000, hz % 1000);
        assert_null(settings_parse_rate(text, &rate_hz));
        assert_int_equal(rate_hz, hz);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_and_markers_add_up_to_the_nanosecond),
        cmocka_unit_test(time_that_finds_no_room_comes_later_as_lost),
        cmocka_unit_test(a_thread_clock_moves_time_from_a_sleep_into_the_run),
        cmocka_unit_test(any_stack_is_rebuilt_and_an_unchanged_one_costs_nothing),
        cmocka_unit_test(rates_are_read_as_people_type_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
