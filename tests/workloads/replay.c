/*
 * replay FOLDER CMD ARGS: samples a command into memory, then times the ingest of that stream on
 * one thread and on two. Prints the samples, those that were cut, and both rates, as JSON.
 */
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include "client/sampler/sampler.h"
#include "daemon/base/bytes.h"
#include "daemon/ingest/ingest.h"
#include "work.h"

enum {
    ROUNDS = 8,
    READ_BYTES = 64 << 10,
};

static struct bytes stream;
static VEC(int) descriptors;
static struct binary_cache *cache;
static uint64_t figures[2][STORE_QUALITY_COUNT];

static void *receive(void *listener)
{
    int fd = accept(*(int *)listener, NULL, NULL), passed;
    for (;;) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
        vec_reserve(&stream, READ_BYTES);
        struct iovec room = {stream.items + stream.count, READ_BYTES};
        struct msghdr message = {.msg_iov = &room,
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        ssize_t size = recvmsg(fd, &message, 0);
        if (size <= 0)
            return NULL;
        stream.count += (size_t)size;
        memcpy(&passed, control + CMSG_LEN(0), sizeof passed);
        if (message.msg_controllen)
            vec_push(&descriptors, passed);
    }
}

static void capture(char **command)
{
    struct sampler_settings settings = {.socket_path = "replay",
                                        .recording = "replay",
                                        .rate_hz = SAMPLER_RATE_MAX,
                                        .stack_bytes = SAMPLER_STACK_DEFAULT};
    struct sockaddr_un address = {AF_UNIX, "replay"};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0), go[2];
    char message[SAMPLER_MESSAGE_SIZE];
    struct sampler *sampler;

    WORK_CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
               listen(listener, 1) == 0 && pipe(go) == 0);
    pid_t pid = fork();
    if (pid == 0) {
        WORK_CHECK(read(go[0], message, 1) == 1 && freopen("/dev/null", "w", stdout));
        execvp(command[0], command);
        _exit(1);
    }
    pthread_t receiver = work_thread(receive, &listener);
    struct sampler_target target = {.pid = pid, .engine = WIRE_ENGINE_PERF, .before_exec = true};
    WORK_CHECK(sampler_open(&settings, &target, &sampler, message) == 0 &&
               write(go[1], "", 1) == 1);
    while (waitpid(pid, NULL, WNOHANG) == 0)
        work_sleep_ns(sampler_step(sampler));
    sampler_finish(sampler, WIRE_ENDING_EXITED, 0, 1000 * WORK_MS);
    sampler_free(sampler);
    pthread_join(receiver, NULL);
    unlink(address.sun_path);
}

/* Each round is a new recording, so it pays for cold caches as a real one does. */
static void *replay(void *name)
{
    struct store_writer *writer;
    struct wire_hello hello;
    struct error error;
    size_t start = (size_t)ingest_read_hello(stream.items, stream.count, &hello, &error);

    mkdir(name, 0700);
    for (int round = 0; round < ROUNDS; round++) {
        WORK_CHECK(store_writer_open(name, &writer) == 0);
        struct ingest *ingest = ingest_new(writer, cache, NULL);
        struct ingest_stream *source = ingest_stream_new(ingest, &hello, 0);
        vec_each (fd, &descriptors)
            ingest_stream_take_fd(source, dup(*fd));
        for (size_t at = start; at < stream.count; at += READ_BYTES) {
            size_t size = stream.count - at < READ_BYTES ? stream.count - at : READ_BYTES;
            WORK_CHECK(ingest_stream_feed(source, stream.items + at, size, &error) == 0);
        }
        ingest_stream_end(source);
        memcpy(figures[*(char *)name - '0'], ingest_figures(ingest), sizeof *figures);
        ingest_free(ingest);
        store_writer_close(writer);
    }
    return NULL;
}

static double samples_a_second(int threads)
{
    uint64_t start_ns = work_clock_ns(CLOCK_MONOTONIC);
    pthread_t first = work_thread(replay, "0");

    if (threads > 1)
        pthread_join(work_thread(replay, "1"), NULL);
    pthread_join(first, NULL);
    return 1e9 * threads * ROUNDS * (double)figures[0][STORE_QUALITY_SAMPLES] /
           (double)(work_clock_ns(CLOCK_MONOTONIC) - start_ns);
}

int main(int argc, char **argv)
{
    WORK_CHECK(argc > 2 && chdir(argv[1]) == 0);
    capture(argv + 2);
    cache = binary_cache_new("binaries");
    double one = samples_a_second(1), two = samples_a_second(2);
    printf("{\"samples\": %lu, \"cut\": %lu, \"bytes\": %zu, \"one\": %.0f, \"two\": %.0f}\n",
           figures[1][STORE_QUALITY_SAMPLES], figures[1][STORE_QUALITY_STACKS_CUT], stream.count,
           one, two);
    binary_cache_free(cache);
    return 0;
}
