/* The hooks write and the daemon's reader drains, in one process, so that sanitizers see both. */
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cmocka.h>

#include "client/trace/events.h"
#include "tests/unit/rings_guest.h"

static struct trace_target target = {.recording = "test"};
static char folder[] = "/tmp/profd-rings-XXXXXX";
static int listener;
static struct rings *rings;

static struct {
    uint64_t zones, unfinished, with_messages;
    struct store_record last;
} seen;

/* A zone named by a number has that many letters as its message, if it has one. */
static void on_append(const struct store_record *record)
{
    const char *message = record->texts[STORE_ZONE_MESSAGE];

    seen.last = *record;
    if (record->type != STORE_ZONE)
        return;
    seen.zones++;
    seen.unfinished += record->values[STORE_ZONE_UNFINISHED];
    if (!message)
        return;
    seen.with_messages++;
    assert_int_equal(strspn(message, "x"), strtoul(record->texts[STORE_ZONE_NAME], NULL, 10));
}

static void accept_rings(int connection)
{
    struct {
        struct wire_hello hello;
        struct wire_header record;
    } bytes;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){&bytes, sizeof bytes},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct error error;
    int fd;

    assert_int_equal(recvmsg(connection, &message, MSG_WAITALL), sizeof bytes);
    memcpy(&fd, control + CMSG_LEN(0), sizeof fd);
    assert_int_equal(rings_accept(rings, bytes.hello.pid, &bytes.record, fd, &error), 0);
    close(connection);
}

static void drain(void)
{
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0;)
        accept_rings(connection);
    while (rings_poll(rings) == 1)
        continue;
}

static int start_recording(void **state)
{
    (void)state;
    memset(&seen, 0, sizeof seen);
    memset(&guest, 0, sizeof guest);
    rings = rings_new(&guest.target);
    trace_join(&target);
    return 0;
}

static int end_recording(void **state)
{
    (void)state;
    drain();
    rings_free(rings);
    return guest.holds != 0;
}

static uint64_t lost(void)
{
    return guest.target.figures.totals[STORE_QUALITY_ZONES_LOST];
}

enum {
    WRITERS = 4,
    ZONES_EACH = 10000,
};
static atomic_int writers_left;

static void *write_random_zones(void *seed_pointer)
{
    unsigned seed = (unsigned)(uintptr_t)seed_pointer, depth = 0;
    char name[16], message[TRACE_TEXT_MAX];

    for (int i = 0; i < ZONES_EACH; i++) {
        size_t length = rand_r(&seed) % (i % 50 ? 20 : sizeof message - 1) + 1;
        snprintf(name, sizeof name, "%zu", length);
        memset(message, 'x', length);
        message[length] = '\0';
        profd_zone_begin(name, NULL, 0);
        profd_zone_text(message);
        PROFD_ZONE_BEGIN("static");
        PROFD_ZONE_END();
        for (depth++; depth > (unsigned)rand_r(&seed) % 40; depth--)
            profd_zone_end();
    }
    while (depth--)
        profd_zone_end();
    writers_left--;
    return NULL;
}

static void run_writers(void (*meanwhile)(void))
{
    pthread_t threads[WRITERS];

    writers_left = WRITERS;
    for (uintptr_t i = 0; i < WRITERS; i++)
        pthread_create(&threads[i], NULL, write_random_zones, (void *)i);
    while (writers_left) {
        meanwhile();
        usleep(500);
    }
    for (size_t i = 0; i < WRITERS; i++)
        pthread_join(threads[i], NULL);
    drain();
}

static void random_zones_of_several_threads_arrive_whole(void **state)
{
    (void)state;
    run_writers(drain);
    assert_int_equal(seen.zones, 2 * WRITERS * ZONES_EACH);
    assert_int_equal(seen.with_messages, WRITERS * ZONES_EACH);
    assert_int_equal(
        seen.unfinished + lost() + guest.target.figures.totals[STORE_QUALITY_UNMATCHED_ENDS], 0);
}

static void rejoin(void)
{
    drain();
    trace_join(&target);
}

static void writers_follow_the_process_to_new_rings(void **state)
{
    (void)state;
    run_writers(rejoin);
    assert_in_range(seen.zones, WRITERS * ZONES_EACH, 2 * WRITERS * ZONES_EACH);
    assert_int_equal(guest.target.figures.totals[STORE_QUALITY_UNMATCHED_ENDS], 0);
}

static void full_ring_drops_whole_zones_and_counts_them(void **state)
{
    (void)state;
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < 200; i++)
            PROFD_ZONE_BEGIN_WITH(true, "around", NULL, PROFD_COUNT_FAULTS);
        for (int i = 0; i < 300000; i++) {
            PROFD_ZONE("flood");
        }
        for (int i = 0; i < 200; i++)
            PROFD_ZONE_END();
        drain();
        assert_in_range(lost(), round * 30000, round * 50000);
        assert_int_equal(seen.zones + lost(), round * 300200);
        assert_int_equal(guest.holds, 0);
    }
}

static void ring_that_is_drained_stays_small(void **state)
{
    unsigned char resident[TRACE_RING_SIZE / 4096];
    size_t pages = 0;

    (void)state;
    for (int i = 0; i < 300000; i++) {
        PROFD_ZONE("steady");
        if (i % 500 == 0)
            drain();
    }
    assert_int_equal(mincore(trace_local.thread->ring.chunks, TRACE_RING_SIZE, resident), 0);
    for (size_t i = 0; i < sizeof resident; i++)
        pages += resident[i] & 1;
    assert_in_range(pages * 4096, 1, 2 * TRACE_CHUNK_SIZE);
}

static void zone_is_placed_on_the_monotonic_clock(void **state)
{
    const uint64_t slack_ns = 100000;

    (void)state;
    uint64_t before_ns = os_now_ns();
    PROFD_ZONE_BEGIN("timed");
    uint64_t begun_ns = os_now_ns();
    usleep(20000);
    drain();
    assert_int_equal(guest.holds, 1);
    uint64_t ending_ns = os_now_ns();
    PROFD_ZONE_END();
    uint64_t after_ns = os_now_ns();
    drain();
    assert_in_range(seen.last.time_ns, before_ns - slack_ns, begun_ns + slack_ns);
    assert_in_range(seen.last.time_ns + seen.last.duration_ns, ending_ns - slack_ns,
                    after_ns + slack_ns);
}

static void hooks_go_quiet_when_the_recording_ends(void **state)
{
    (void)state;
    PROFD_ZONE_BEGIN("open");
    drain();
    rings_process_ended(rings, (uint32_t)getpid(), os_now_ns());
    assert_int_equal(seen.unfinished, 1);
    assert_true(profd_listening());
    PROFD_ZONE_END();
    assert_false(profd_listening());
}

static void triggers_do_not_flood(void **state)
{
    (void)state;
    guest.target.options.zone_trigger_ns = 1;
    for (int i = 0; i < 1000; i++) {
        PROFD_ZONE("slow");
        profd_trigger("again");
    }
    drain();
    assert_in_range(guest.triggers, 10, 12);
}

static void memory_that_could_shrink_is_refused(void **state)
{
    struct wire_header record = {.size = sizeof record, .type = TRACE_WIRE_RINGS};
    struct error error;
    int fd = memfd_create("unsealed", 0);

    (void)state;
    assert_int_equal(write(fd, &(uint32_t){TRACE_MAGIC}, 4), 4);
    assert_int_equal(ftruncate(fd, TRACE_RINGS_OFFSET), 0);
    assert_int_equal(rings_accept(rings, 1, &record, fd, &error), -EPROTO);
    assert_int_equal(rings_accept(rings, 1, &record, -1, &error), -EPROTO);
}

static int listen_in_a_new_folder(void **state)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    (void)state;
    snprintf(target.socket_path, sizeof target.socket_path, "%s/socket", mkdtemp(folder));
    memcpy(address.sun_path, target.socket_path, sizeof target.socket_path);
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    return bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 128);
}

static int remove_the_folder(void **state)
{
    (void)state;
    return close(listener) || unlink(target.socket_path) || rmdir(folder);
}

#define RECORDED(test) cmocka_unit_test_setup_teardown(test, start_recording, end_recording)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RECORDED(random_zones_of_several_threads_arrive_whole),
        RECORDED(writers_follow_the_process_to_new_rings),
        RECORDED(full_ring_drops_whole_zones_and_counts_them),
        RECORDED(ring_that_is_drained_stays_small),
        RECORDED(zone_is_placed_on_the_monotonic_clock),
        RECORDED(hooks_go_quiet_when_the_recording_ends),
        RECORDED(triggers_do_not_flood),
        RECORDED(memory_that_could_shrink_is_refused),
    };
    return cmocka_run_group_tests(tests, listen_in_a_new_folder, remove_the_folder);
}
