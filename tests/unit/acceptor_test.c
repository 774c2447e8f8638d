/* The daemon's check of who has connected. Tests run as one user, so SO_PEERCRED is faked here. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/os/socket.h"
#include "daemon/serve/control.h"
#include "schema/control.h"

static _Thread_local bool is_daemon;
static _Atomic uid_t client_uid;
static atomic_int refusals;

/* Takes the place of libc's for this whole program. */
int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
    int status = (int)syscall(SYS_getsockopt, fd, level, name, value, size);
    if (status == 0 && is_daemon && level == SOL_SOCKET && name == SO_PEERCRED)
        ((struct ucred *)value)->uid = client_uid;
    return status;
}

static void count_refusal(const char *line)
{
    refusals += strstr(line, "another user") != NULL;
}

static void *run_daemon(void *server)
{
    is_daemon = true;
    serve_run(server);
    return NULL;
}

static bool is_answered(const char *socket_path, uid_t uid)
{
    struct wire_hello hello = {
        {sizeof hello, WIRE_HELLO, 0}, WIRE_MAGIC, WIRE_VERSION, .role = WIRE_ROLE_CONTROL};
    json_t *question = json_pack("{s:s}", "ask", "status");
    struct bytes out = {0};
    char byte;

    client_uid = uid;
    int fd = os_socket_connect(socket_path);
    assert_true(fd >= 0);
    bytes_append(&out, &hello, sizeof hello);
    control_record_write(&out, CONTROL_REQUEST, question);
    os_socket_send(fd, out.items, out.count, -1);
    poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
    bool answered = read(fd, &byte, 1) == 1;
    close(fd);
    vec_free(&out);
    json_decref(question);
    return answered;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void only_the_owner_and_root_are_admitted(void **state)
{
    (void)state;
    char folder[] = "/tmp/profd-acceptor-XXXXXX", socket_path[64];
    struct serve_options options = {
        .socket_path = socket_path, .data_folder = mkdtemp(folder), .say = count_refusal};
    struct server *server;
    struct error error;
    pthread_t thread;

    snprintf(socket_path, sizeof socket_path, "%s/socket", folder);
    assert_int_equal(serve_open(&options, &server, &error), 0);
    pthread_create(&thread, NULL, run_daemon, server);
    assert_false(is_answered(socket_path, geteuid() + 1));
    assert_int_equal(refusals, 1);
    assert_true(is_answered(socket_path, geteuid()));
    assert_true(is_answered(socket_path, 0));
    serve_stop(server);
    pthread_join(thread, NULL);
    serve_close(server);
    assert_int_equal(nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_the_owner_and_root_are_admitted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
