/* Asks the daemon on a socket one question. */
#include "daemon/cli/ask.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "client/os/socket.h"
#include "daemon/serve/control.h"
#include "schema/control.h"

static int connect_to(const char *path, struct error *error)
{
    int fd = os_socket_connect(path);
    if (fd == -ENOENT || fd == -ECONNREFUSED || fd == -ENOTDIR)
        return error_set(error, -ECONNREFUSED,
                         "no daemon is running on %s; start one with 'profd serve'", path);
    if (fd == -EPERM || fd == -EACCES)
        return error_set(error, -EPERM,
                         "%s belongs to another user; set PROFD_SOCKET to a path in a private "
                         "folder of your own",
                         path);
    if (fd < 0)
        return error_set(error, fd, "cannot reach the daemon on %s: %s; check PROFD_SOCKET", path,
                         strerror(-fd));
    return fd;
}

static void send_request(int fd, const json_t *request)
{
    struct wire_hello hello = {.header = {sizeof hello, WIRE_HELLO, 0},
                               .magic = WIRE_MAGIC,
                               .version = WIRE_VERSION,
                               .role = WIRE_ROLE_CONTROL,
                               .pid = (uint32_t)getpid()};
    struct bytes out = {0};

    bytes_append(&out, &hello, sizeof hello);
    control_record_write(&out, CONTROL_REQUEST, request);
    os_socket_send(fd, out.items, out.count, -1); /* a failure shows as a missing reply */
    vec_free(&out);
}

static int read_reply(int fd, const char *path, int timeout_ms, json_t **reply, struct error *error)
{
    struct bytes in = {0};
    int status = 0;

    while (status == 0) {
        char buffer[4096];
        int ready = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms);
        ssize_t size = ready > 0 ? read(fd, buffer, sizeof buffer) : -1;
        if (ready == 0) {
            status = error_set(error, -ETIMEDOUT,
                               "the daemon on %s does not answer; resume or restart it", path);
        } else if (size > 0) {
            bytes_append(&in, buffer, (size_t)size);
            status = control_record_read(&in, CONTROL_REPLY, WIRE_RECORD_MAX, reply, error);
        } else if (size == 0 || (errno != EINTR && errno != EAGAIN)) {
            status = error_set(error, -ECONNRESET, "the daemon on %s hung up; its log may say why",
                               path);
        }
    }
    vec_free(&in);
    return status < 0 ? status : 0;
}

int ask_daemon(const char *socket_path, json_t *request, int timeout_ms, json_t **reply,
               struct error *error)
{
    int fd = connect_to(socket_path, error), status = fd, code;
    const char *failure;

    if (fd >= 0) {
        send_request(fd, request);
        status = read_reply(fd, socket_path, timeout_ms, reply, error);
        close(fd);
    }
    json_decref(request);
    if (status == 0 && json_unpack(*reply, "{s:s,s:i}", "error", &failure, "errno", &code) == 0) {
        status = error_set(error, code > 0 ? -code : -EPROTO, "%s", failure);
        json_decref(*reply);
    }
    if (status < 0)
        *reply = NULL;
    return status;
}
