/* How ingest takes the records of older and newer clients, and what it learns of a process's end.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/base/bytes.h"
#include "daemon/ingest/ingest.h"
#include "daemon/model/names.h"
#include "tests/unit/recording_maker.h"

static const struct wire_hello plain_hello = {.header = {sizeof plain_hello, WIRE_HELLO, 0},
                                              .magic = WIRE_MAGIC,
                                              .version = WIRE_VERSION,
                                              .role = WIRE_ROLE_SAMPLER,
                                              .recording = MAKER_ID,
                                              .time_ns = MAKER_START_NS,
                                              .pid = MAKER_PID,
                                              .interval_ns = MS,
                                              .architecture = CPU_ELF_MACHINE};

struct sender {
    struct bytes bytes;
    int growth; /* -1: the least sizes; 0: today's; 1: with fields that no version has yet */
};

static void put_record(struct sender *sender, enum wire_type type, size_t least, const void *record,
                       size_t size, const char *tail)
{
    static const uint64_t unknown[40] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    size_t known = sender->growth < 0 ? least : size;
    size_t more = sender->growth > 0 ? sizeof unknown : 0, tail_size = tail ? strlen(tail) : 0;
    struct wire_header header = {(uint32_t)WIRE_ALIGNED(known + more + tail_size), (uint16_t)type,
                                 (uint16_t)(tail ? known + more : 0)};

    bytes_append(&sender->bytes, &header, sizeof header);
    bytes_append(&sender->bytes, (const char *)record + sizeof header, known - sizeof header);
    bytes_append(&sender->bytes, unknown, more);
    bytes_append(&sender->bytes, tail, tail_size);
    bytes_append(&sender->bytes, &(uint64_t){0}, WIRE_ALIGNED(tail_size) - tail_size);
}

#define send(sender, TYPE, name, tail, ...)                                                        \
    put_record(sender, TYPE, TYPE##_LEAST, &(struct name){__VA_ARGS__}, sizeof(struct name), tail)

static void announce(struct sender *sender)
{
    send(sender, WIRE_PROCESS, wire_process, "app -v", .time_ns = MAKER_START_NS, .pid = MAKER_PID,
         .name = "app");
    send(sender, WIRE_THREAD, wire_thread, NULL, .time_ns = MAKER_START_NS, .pid = MAKER_PID,
         .tid = MAKER_PID, .name = "app");
}

/* Feeds it all as one connection, and returns how that went. */
static int feed(struct maker *maker, const struct wire_hello *hello, int peer_pid,
                struct sender *sender, struct error *error)
{
    struct ingest *ingest = ingest_new(maker->writer, NULL, NULL);
    struct ingest_stream *stream = ingest_stream_new(ingest, hello, peer_pid);
    int status = ingest_stream_feed(stream, sender->bytes.items, sender->bytes.count, error);

    ingest_stream_end(stream);
    ingest_free(ingest);
    vec_free(&sender->bytes);
    return status;
}

static struct model *load(struct maker *maker, const struct wire_hello *hello, int peer_pid,
                          struct sender *sender)
{
    struct error error;

    assert_int_equal(feed(maker, hello, peer_pid, sender, &error), 0);
    return maker_load(maker, 10 * MS, NULL);
}

static void check_every_record(struct maker *maker, int growth)
{
    static const char perf_map[] = "10000 100 hot\n";
    struct sender sender = {.growth = growth};
    uint64_t end_ns = MAKER_START_NS + 10 * MS;

    announce(&sender);
    send(&sender, WIRE_MAP, wire_map, "", .pid = MAKER_PID, .start = 0x10000, .size = 0x1000);
    send(&sender, WIRE_JIT, wire_jit, perf_map, .time_ns = MAKER_START_NS, .pid = MAKER_PID,
         .format = WIRE_JIT_PERF_MAP, .size = sizeof perf_map - 1);
    send(&sender, WIRE_STACK, wire_stack, NULL, .time_ns = MAKER_START_NS + 4 * MS,
         .weight_ns = 4 * MS, .tid = MAKER_PID, .known_registers = 0x1ffff,
         .registers[16] = 0x10010);
    send(&sender, WIRE_SLICE, wire_slice, NULL, .time_ns = MAKER_START_NS + 4 * MS,
         .duration_ns = 6 * MS, .tid = MAKER_PID, .state = WIRE_STATE_PREEMPTED);
    send(&sender, WIRE_RUN, wire_run, NULL, .time_ns = MAKER_START_NS, .duration_ns = 10 * MS,
         .cpu_ns = 4 * MS, .tid = MAKER_PID);
    send(&sender, WIRE_USAGE, wire_usage, NULL, .time_ns = end_ns, .pid = MAKER_PID);
    for (uint64_t ms = 0; ms < 10; ms++)
        send(&sender, WIRE_SPEED, wire_speed, NULL, .time_ns = MAKER_START_NS + ms * MS,
             .rounds_a_ms = ms < 5 ? 400 : 200);
    send(&sender, WIRE_NOTE, wire_note, "\xff\xff\xff\xff is text", .time_ns = end_ns);
    send(&sender, WIRE_THREAD_END, wire_thread_end, NULL, .time_ns = end_ns, .tid = MAKER_PID);
    send(&sender, WIRE_PROCESS_END, wire_process_end, NULL, .time_ns = end_ns, .pid = MAKER_PID,
         .ending = WIRE_ENDING_EXITED, .code = 3);
    send(&sender, WIRE_QUALITY, wire_quality, NULL, .time_ns = end_ns, .engine = WIRE_ENGINE_PAUSE);
    send(&sender, WIRE_BYE, wire_bye, NULL, .time_ns = end_ns);
    const struct model *model = load(maker, &plain_hello, 0, &sender);
    const struct model_thread *thread = model->processes.items[0].threads.items;
    const char *library;

    assert_string_equal(model_text(model, model->processes.items[0].command), "app -v");
    assert_int_equal(model->processes.items[0].code, 3);
    assert_int_equal(thread->state_ns[WIRE_STATE_USER], 4 * MS);
    assert_int_equal(thread->state_ns[WIRE_STATE_PREEMPTED], 6 * MS);
    assert_string_equal(
        names_plain(model, model->tables.stacks.items[thread->slices.items->stack].frame, &library)
            .function,
        "hot");
    assert_int_equal(model->quality.figures[STORE_QUALITY_TRUE_CPU_US], 4000);
    assert_int_equal(model->quality.engines[0], WIRE_ENGINE_PAUSE);
    assert_int_equal(speeds_during(&model->speeds, 0, 0), 400);
    assert_int_equal(speeds_during(&model->speeds, 0, 10 * MS), 300);
    assert_int_equal(speeds_during(&model->speeds, 10 * MS, 0), 200);
    assert_int_equal(model->notes.count, 1);
    assert_int_equal(model->quality.warning_count, 0);
}

static void records_of_the_least_size_are_filled_with_zeros(void **state)
{
    check_every_record(*state, -1);
}

static void fields_of_a_later_version_are_skipped(void **state)
{
    check_every_record(*state, 1);
}

static void record_below_its_least_size_is_refused(void **state)
{
    struct sender sender = {.growth = -1};
    struct error error;

    put_record(&sender, WIRE_RUN, WIRE_RUN_LEAST - WIRE_ALIGN, &(struct wire_run){0}, 0, NULL);
    assert_int_equal(feed(*state, &plain_hello, 0, &sender, &error), -EPROTO);
    assert_non_null(strstr(error.text, "shorter"));
}

static void unknown_sections_are_skipped_and_broken_ones_refused(void **state)
{
    struct {
        struct wire_stack stack;
        struct wire_section first;
        char bytes[8];
        struct wire_section second;
    } record = {.stack = {.time_ns = MAKER_START_NS + MS,
                          .weight_ns = MS,
                          .tid = MAKER_PID,
                          .sections_offset = sizeof record.stack},
                .first = {.tag = 4000, .size = 5},
                .second = {.tag = 4001}};
    struct sender sender = {0};
    struct error error;

    announce(&sender);
    put_record(&sender, WIRE_STACK, 0, &record, sizeof record, NULL);
    assert_int_equal(load(*state, &plain_hello, 0, &sender)->quality.running_samples, 1);

    record.second.size = 1;
    put_record(&sender, WIRE_STACK, 0, &record, sizeof record, NULL);
    assert_int_equal(feed(*state, &plain_hello, 0, &sender, &error), -EPROTO);
    assert_non_null(strstr(error.text, "section"));
}

static void first_hello_is_x86_64_and_its_keep_means_outside(void **state)
{
    struct wire_hello sent = plain_hello, read;
    struct error error;

    (void)state;
    sent.flags = WIRE_HELLO_KEEP;
    assert_int_equal(ingest_read_hello(&sent, sizeof sent, &read, &error), sizeof sent);
    assert_int_equal(read.flags, WIRE_HELLO_KEEP);

    sent.architecture = EM_RISCV;
    assert_int_equal(ingest_read_hello(&sent, sizeof sent, &read, &error), -EPROTONOSUPPORT);
    assert_non_null(strstr(error.text, "architecture"));

    sent.header.size = WIRE_HELLO_LEAST;
    assert_int_equal(ingest_read_hello(&sent, sizeof sent, &read, &error), WIRE_HELLO_LEAST);
    assert_int_equal(read.architecture, EM_X86_64);
    assert_int_equal(read.flags, WIRE_HELLO_KEEP | WIRE_HELLO_OUTSIDE);
}

static void warning_notes_are_warnings_once_each_and_bounded(void **state)
{
    struct sender sender = {0};
    char text[32];

    for (int i = 0; i < 200; i++) {
        snprintf(text, sizeof text, "do %d", i / 2);
        send(&sender, WIRE_NOTE, wire_note, text, .time_ns = MAKER_START_NS,
             .flags = WIRE_NOTE_WARNING);
    }
    json_t *warnings = quality_warnings_new(&load(*state, &plain_hello, 0, &sender)->quality);

    assert_int_equal(json_array_size(warnings), QUALITY_WARNINGS_MAX + 1);
    assert_string_equal(json_string_value(json_array_get(warnings, 1)), "do 1");
    assert_non_null(
        strstr(json_string_value(json_array_get(warnings, QUALITY_WARNINGS_MAX)), "84 more"));
    json_decref(warnings);
}

static void default_rate_reaches_the_profile(void **state)
{
    struct wire_hello hello = plain_hello;
    struct sender sender = {0};

    hello.flags = WIRE_HELLO_DEFAULT_RATE;
    send(&sender, WIRE_QUALITY, wire_quality, NULL, .time_ns = MAKER_START_NS + MS, .switches = 1,
         .engine = WIRE_ENGINE_TIMER);
    assert_true(load(*state, &hello, 0, &sender)->quality.default_rate);
}

/* Stands in for the C library's, as a kernel before 6.13 that answers no question on a pidfd. */
int ioctl(int fd, unsigned long request, ...);
int ioctl(int fd, unsigned long request, ...)
{
    (void)fd, (void)request;
    errno = ENOTTY;
    return -1;
}

static void older_kernel_still_tells_how_a_silent_client_ended(void **state)
{
    struct sender sender = {0};
    siginfo_t ended;
    pid_t child = fork();

    if (!child)
        _exit(raise(SIGTERM));
    assert_int_equal(waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT), 0);
    announce(&sender);
    const struct model *model = load(*state, &plain_hello, child, &sender);
    waitpid(child, NULL, 0);

    assert_int_equal(model->processes.items[0].ending, WIRE_ENDING_SIGNALED);
    assert_int_equal(model->processes.items[0].code, SIGTERM);
    assert_int_equal(model->notes.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        MAKER_TEST(records_of_the_least_size_are_filled_with_zeros),
        MAKER_TEST(fields_of_a_later_version_are_skipped),
        MAKER_TEST(record_below_its_least_size_is_refused),
        MAKER_TEST(unknown_sections_are_skipped_and_broken_ones_refused),
        cmocka_unit_test(first_hello_is_x86_64_and_its_keep_means_outside),
        MAKER_TEST(warning_notes_are_warnings_once_each_and_bounded),
        MAKER_TEST(default_rate_reaches_the_profile),
        MAKER_TEST(older_kernel_still_tells_how_a_silent_client_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
