/*
 * A wire client with a known answer, which plays any length of time as fast as the daemon takes it.
 *
 * Each thread runs for --busy of every 100 intervals, and sleeps in nap() for the rest. Of its
 * samples, 70% are in hot(), 20% in warm() and 10% in cold(). It ends once the daemon has stored
 * everything, and prints {"id", "samples", "sleeps", "sent_ms"}; a daemon that hangs up makes the
 * status 1.
 *
 *   --id ID  --name TEXT  --threads N (1)  --rate HZ (1000)  --busy PERCENT (100)
 *   --seconds S (1), or --samples N in all
 *   --realtime    keep pace with the clock
 *   --one-name    all workers have the same
 *   --keep        as `profd record` does
 *   --cpu-time    ask for threadCPUDelta
 *   --age S       pretend that it began so long ago
 *   --crash-at S  a child process dies of SIGSEGV then
 *   --hold        print at once, and stay connected until stdin ends
 */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "client/os/clock.h"
#include "client/os/socket.h"
#include "schema/control.h"
#include "tests/workloads/synthetic_stacks.h"

#define HEADER(record, kind) .header = {sizeof(struct record), (kind), 0}

enum {
    CYCLE = 100,        /* intervals */
    FIRST_TID = 5000000 /* above any real one */
};

static struct {
    const char *id, *name;
    double threads, rate, busy, seconds, samples, age, crash_at;
    int realtime, one_name, keep, cpu_time, hold;
} settings = {.name = "synthetic", .threads = 1, .rate = 1000, .busy = CYCLE, .seconds = 1};

static struct synthetic_stack stacks[SYNTHETIC_PATHS * SYNTHETIC_LEAVES];
static bool in_mirror[SYNTHETIC_PATHS * SYNTHETIC_LEAVES];
static char socket_path[OS_SOCKET_PATH_SIZE], buffer[128 << 10];
static size_t buffered;
static int connection;
static uint32_t pid;
static uint64_t start_ns, now_ns, sent_ns, interval_ns, samples, sleeps;

static void report(void)
{
    printf("{\"id\": \"%s\", \"samples\": %" PRIu64 ", \"sleeps\": %" PRIu64
           ", \"sent_ms\": %.3f}\n",
           settings.id, samples, sleeps, (double)(sent_ns - start_ns) / 1e6);
    fflush(stdout);
}

static void fail(const char *what, int code)
{
    fprintf(stderr, "synthetic: %s: %s\n", what, strerror(code));
    report();
    exit(1);
}

static void flush(int descriptor)
{
    for (size_t done = 0; done < buffered;) {
        ssize_t sent = os_socket_send(connection, buffer + done, buffered - done, descriptor);
        if (sent == -EAGAIN) {
            poll(&(struct pollfd){.fd = connection, .events = POLLOUT}, 1, -1);
            continue;
        }
        if (sent < 0)
            fail("the daemon hung up", (int)-sent);
        done += (size_t)sent;
        descriptor = -1;
    }
    buffered = 0;
    sent_ns = now_ns;
}

static void put_with_tail(void *record, const void *tail, size_t tail_size)
{
    struct wire_header *header = record;
    size_t fixed = header->size, size = fixed + WIRE_ALIGNED(tail_size);

    if (buffered + size > sizeof buffer)
        flush(-1);
    header->size = (uint32_t)size;
    header->tail_offset = tail_size ? (uint16_t)fixed : 0;
    memcpy(buffer + buffered, record, fixed);
    memset(buffer + buffered + fixed, 0, size - fixed);
    memcpy(buffer + buffered + fixed, tail, tail_size);
    buffered += size;
}

#define PUT(record, kind, ...)                                                                     \
    put_with_tail(&(struct record){HEADER(record, kind), __VA_ARGS__}, "", 0)

static void say_hello(enum wire_role role)
{
    struct wire_hello hello = {HEADER(wire_hello, WIRE_HELLO),
                               .magic = WIRE_MAGIC,
                               .version = WIRE_VERSION,
                               .role = (uint16_t)role,
                               .time_ns = start_ns,
                               .wall_ns =
                                   os_clock_ns(CLOCK_REALTIME) - (uint64_t)(settings.age * 1e9),
                               .pid = pid,
                               .flags = (settings.keep ? WIRE_HELLO_KEEP : 0) |
                                        (settings.cpu_time ? WIRE_HELLO_CPU_TIME : 0),
                               .interval_ns = interval_ns};

    connection = os_socket_connect(socket_path);
    if (connection < 0)
        fail(socket_path, -connection);
    snprintf(hello.recording, sizeof hello.recording, "%s", settings.id);
    snprintf(hello.name, sizeof hello.name, "%s", settings.name);
    put_with_tail(&hello, "", 0);
}

static int announce_object(struct dl_phdr_info *object, size_t size, void *files)
{
    (void)size;
    char *path = realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", NULL);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    uint32_t file = ++*(uint32_t *)files;

    if (fd >= 0) {
        PUT(wire_file, WIRE_FILE, .file = file);
        flush(fd);
        close(fd);
    }
    for (int i = 0; fd >= 0 && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        uint64_t slack = part->p_vaddr % 4096;
        if (part->p_type == PT_LOAD && part->p_flags & PF_X)
            put_with_tail(&(struct wire_map){HEADER(wire_map, WIRE_MAP), pid, file,
                                             object->dlpi_addr + part->p_vaddr - slack,
                                             part->p_memsz + slack, part->p_offset - slack},
                          path, strlen(path) + 1);
    }
    free(path);
    return 0;
}

static uint32_t tid_of(unsigned thread)
{
    return thread ? FIRST_TID + thread : pid;
}

static void announce(unsigned threads)
{
    uint32_t files = 0;

    PUT(wire_process, WIRE_PROCESS, .time_ns = start_ns, .pid = pid, .name = "synthetic");
    dl_iterate_phdr(announce_object, &files);
    for (unsigned i = 0; i < threads; i++) {
        struct wire_thread thread = {HEADER(wire_thread, WIRE_THREAD), .time_ns = start_ns,
                                     .pid = pid, .tid = tid_of(i), .inner_tid = tid_of(i)};
        snprintf(thread.name, sizeof thread.name, i ? "worker %u" : "synthetic",
                 settings.one_name ? 1 : i % 100000000);
        put_with_tail(&thread, "", 0);
    }
}

/* Every stack has a place of its own in the mirror, so its bytes are sent once. */
static void put_stack(uint32_t tid, enum synthetic_leaf leaf)
{
    static uint64_t seed = 1;
    static struct {
        struct wire_patch patch;
        uint8_t bytes[SYNTHETIC_STACK_BYTES];
    } tail;

    seed = seed * 6364136223846793005ull + 1442695040888963407ull;
    uint32_t slot = (uint32_t)(seed >> 33) % SYNTHETIC_PATHS * SYNTHETIC_LEAVES + leaf;
    const struct synthetic_stack *stack = &stacks[slot];
    struct wire_stack record = {HEADER(wire_stack, WIRE_STACK),
                                .time_ns = now_ns,
                                .weight_ns = leaf == SYNTHETIC_NAP ? 0 : interval_ns,
                                .tid = tid,
                                .state = leaf == SYNTHETIC_NAP ? WIRE_STATE_IDLE : WIRE_STATE_USER,
                                .mirror_offset = slot * SYNTHETIC_STACK_BYTES,
                                .stack_bytes = stack->size,
                                .known_registers = stack->known_registers,
                                .syscall = -1};

    memcpy(record.registers, stack->registers, sizeof record.registers);
    tail.patch.size = in_mirror[slot] ? 0 : stack->size;
    memcpy(tail.bytes, stack->bytes, tail.patch.size);
    put_with_tail(&record, &tail, in_mirror[slot] ? 0 : sizeof tail.patch + stack->size);
    in_mirror[slot] = true;
}

static void put_quality(void)
{
    PUT(wire_quality, WIRE_QUALITY, .time_ns = now_ns, .samples_taken = samples + sleeps,
        .engine = WIRE_ENGINE_PERF, .stack_bytes = SYNTHETIC_STACK_BYTES);
}

static void keep_pace(void)
{
    struct timespec until = {(time_t)(now_ns / OS_SECOND), (long)(now_ns % OS_SECOND)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    put_quality();
    flush(-1);
}

static void advance(uint64_t intervals)
{
    uint64_t crash_ns = start_ns + (uint64_t)(settings.crash_at * 1e9), before_ns = now_ns;

    now_ns += intervals * interval_ns;
    if (before_ns < crash_ns && crash_ns <= now_ns) {
        PUT(wire_process, WIRE_PROCESS, .time_ns = crash_ns, .pid = FIRST_TID, .parent_pid = pid,
            .event = WIRE_PROCESS_FORKED, .name = "crasher");
        PUT(wire_process_end, WIRE_PROCESS_END, crash_ns, FIRST_TID, WIRE_ENDING_SIGNALED, SIGSEGV);
    }
    if (settings.realtime && now_ns - sent_ns >= 10 * OS_MS)
        keep_pace();
}

static void play_cycle(unsigned threads, uint64_t running, uint64_t sleeping)
{
    static uint64_t tick;
    uint64_t began_ns = now_ns, run_ns = running * interval_ns;

    for (uint64_t i = 0; i < running; i++, tick++) {
        advance(1);
        for (unsigned thread = 0; thread < threads; thread++, samples++) {
            uint64_t tenth = (tick + thread) % 10;
            put_stack(tid_of(thread), tenth < 7   ? SYNTHETIC_HOT
                                      : tenth < 9 ? SYNTHETIC_WARM
                                                  : SYNTHETIC_COLD);
        }
    }
    for (unsigned thread = 0; thread < threads; thread++)
        PUT(wire_run, WIRE_RUN, began_ns, run_ns, run_ns, .tid = tid_of(thread),
            .continues = settings.busy >= CYCLE && began_ns > start_ns);
    for (unsigned thread = 0; sleeping && thread < threads; thread++, sleeps++) {
        put_stack(tid_of(thread), SYNTHETIC_NAP);
        PUT(wire_slice, WIRE_SLICE, now_ns, sleeping * interval_ns, tid_of(thread), WIRE_STATE_IDLE,
            WIRE_SLICE_LAST_SLEEP, .suspended = 1);
    }
    advance(sleeping);
    put_quality();
}

static void play(unsigned threads)
{
    uint64_t busy = (uint64_t)settings.busy;
    uint64_t left = (uint64_t)(settings.seconds * settings.rate + 0.5);

    if (settings.samples > 0) {
        uint64_t each = ((uint64_t)settings.samples + threads - 1) / threads;
        left = each / busy * CYCLE + each % busy;
    }
    while (left) {
        uint64_t length = left < CYCLE ? left : CYCLE, running = length < busy ? length : busy;
        play_cycle(threads, running, length - running);
        left -= length;
    }
    flush(-1);
}

static void end_and_wait(void)
{
    char text[256];

    PUT(wire_bye, WIRE_BYE, now_ns);
    flush(-1);
    close(connection);
    say_hello(WIRE_ROLE_CONTROL);
    int length =
        snprintf(text, sizeof text, "{\"ask\": \"wait\", \"id\": \"%s\", \"patience_ms\": 600000}",
                 settings.id);
    put_with_tail(&(struct wire_header){sizeof(struct wire_header), CONTROL_REQUEST, 0}, text,
                  (size_t)length + 1);
    flush(-1);
    poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, -1);
    if (read(connection, text, sizeof text) <= 0)
        fail("the daemon did not confirm", EPIPE);
}

static void read_settings(int count, char **arguments)
{
    static const struct option options[] = {{"threads", 1, NULL, 0},
                                            {"rate", 1, NULL, 0},
                                            {"busy", 1, NULL, 0},
                                            {"seconds", 1, NULL, 0},
                                            {"samples", 1, NULL, 0},
                                            {"age", 1, NULL, 0},
                                            {"crash-at", 1, NULL, 0},
                                            {"id", 1, NULL, 'i'},
                                            {"name", 1, NULL, 'n'},
                                            {"realtime", 0, &settings.realtime, 1},
                                            {"one-name", 0, &settings.one_name, 1},
                                            {"keep", 0, &settings.keep, 1},
                                            {"cpu-time", 0, &settings.cpu_time, 1},
                                            {"hold", 0, &settings.hold, 1},
                                            {0}};
    double *const numbers[] = {&settings.threads, &settings.rate,    &settings.busy,
                               &settings.seconds, &settings.samples, &settings.age,
                               &settings.crash_at};
    static char own_id[WIRE_ID_SIZE];

    snprintf(own_id, sizeof own_id, "s%" PRIx64, (uint64_t)(os_now_ns() & 0xffffffffffull));
    settings.id = own_id;
    for (int code, index; (code = getopt_long(count, arguments, "", options, &index)) >= 0;)
        if (code == '?')
            exit(2);
        else if (code)
            *(code == 'i' ? &settings.id : &settings.name) = optarg;
        else if ((size_t)index < sizeof numbers / sizeof *numbers)
            *numbers[index] = strtod(optarg, NULL);
    if (settings.threads < 1 || settings.rate < 1 || settings.busy < 1 || settings.busy > CYCLE)
        fail("--threads, --rate or --busy", ERANGE);
}

int main(int count, char **arguments)
{
    read_settings(count, arguments);
    for (unsigned slot = 0; slot < SYNTHETIC_PATHS * SYNTHETIC_LEAVES; slot++)
        synthetic_capture(&stacks[slot], slot / SYNTHETIC_LEAVES, slot % SYNTHETIC_LEAVES);
    os_socket_path(NULL, socket_path);
    pid = (uint32_t)getpid();
    interval_ns = (uint64_t)(1e9 / settings.rate);
    start_ns = now_ns = sent_ns = os_now_ns();
    say_hello(WIRE_ROLE_SAMPLER);
    announce((unsigned)settings.threads);
    play((unsigned)settings.threads);
    if (settings.hold)
        report();
    while (settings.hold && getchar() != EOF)
        continue;
    end_and_wait();
    if (!settings.hold)
        report();
    return 0;
}
