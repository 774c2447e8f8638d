/* The daemon's Unix socket: its folder, its lock and its name. */
#include "daemon/serve/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/base/memory.h"
#include "daemon/base/vec.h"

#define ELSEWHERE "set PROFD_SOCKET to a path in a private folder of your own"

/* Whoever can write to the folder, or owns a link to it, can put a socket in our place. */
static int check_folder(const char *folder, struct error *error)
{
    struct stat name, target;

    if ((mkdir(folder, 0700) < 0 && errno != EEXIST) || lstat(folder, &name) < 0 ||
        stat(folder, &target) < 0)
        return error_set(error, -errno, "cannot make the socket's folder %s: %m; " ELSEWHERE,
                         folder);
    if (!S_ISDIR(target.st_mode))
        return error_set(error, -ENOTDIR, "%s is not a folder; " ELSEWHERE, folder);
    bool foreign_link = name.st_uid != geteuid() && name.st_uid != 0;
    if (foreign_link || target.st_uid != geteuid())
        return error_set(error, -EPERM,
                         "the socket's folder %s belongs to another user (uid %u); " ELSEWHERE,
                         folder, foreign_link ? name.st_uid : target.st_uid);
    if (target.st_mode & (S_IWGRP | S_IWOTH))
        return error_set(error, -EPERM,
                         "other users can write to the socket's folder %s; 'chmod 700' it, "
                         "or " ELSEWHERE,
                         folder);
    return 0;
}

static int take_lock(struct listener *listener, const char *socket_path, struct error *error)
{
    char *path = memory_printf("%s.lock", socket_path);
    int status = 0;

    listener->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (listener->lock < 0)
        status = error_set(error, -errno, "cannot make %s: %m; " ELSEWHERE, path);
    else if (flock(listener->lock, LOCK_EX | LOCK_NB) < 0)
        status = error_set(error, -EADDRINUSE,
                           "a daemon is already running on %s; use it, stop it, or set another "
                           "PROFD_SOCKET",
                           socket_path);
    free(path);
    return status;
}

/* The lock shows that no daemon has it, but it might be another program's. */
static int remove_stale(const struct sockaddr_un *address, struct error *error)
{
    const char *path = address->sun_path;
    struct stat status;

    if (lstat(path, &status) < 0)
        return 0;
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, -EEXIST,
                         "%s is not a socket; move it away, or set another PROFD_SOCKET", path);
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool stale = connect(probe, (const struct sockaddr *)address, sizeof *address) < 0 &&
                 errno == ECONNREFUSED;
    close(probe);
    if (!stale)
        return error_set(error, -EADDRINUSE,
                         "a program is already listening on %s; stop it, or set another "
                         "PROFD_SOCKET",
                         path);
    unlink(path);
    return 0;
}

static ino_t inode_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_ino : 0;
}

static int bind_path(struct listener *listener, const char *path, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    if (strlen(path) >= sizeof address.sun_path)
        return error_set(error, -ENAMETOOLONG,
                         "the socket's path is longer than 107 bytes; set a shorter PROFD_SOCKET");
    memcpy(address.sun_path, path, strlen(path) + 1);
    int status = remove_stale(&address, error);
    if (status < 0)
        return status;
    listener->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* The file takes its mode from the socket, so the process's umask can stay as it is. */
    if (listener->fd < 0 || fchmod(listener->fd, 0600) < 0 ||
        bind(listener->fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener->fd, SOMAXCONN) < 0)
        return error_set(error, -errno, "cannot listen on %s: %m; " ELSEWHERE, path);
    listener->bound_path = path;
    listener->bound_inode = inode_of(path);
    return 0;
}

int listener_open(struct listener *listener, const struct serve_options *options,
                  struct error *error)
{
    const char *path = options->socket_path;
    char *folder = memory_printf("%s", path);
    int status = check_folder(dirname(folder), error);

    free(folder);
    *listener = (struct listener){.fd = -1, .lock = -1};
    if (status == 0 && !options->private_socket)
        status = take_lock(listener, path, error);
    if (status == 0 && options->inherited_socket)
        listener->fd = options->inherited_socket;
    else if (status == 0)
        status = bind_path(listener, path, error);
    if (status < 0)
        listener_close(listener);
    return status;
}

bool listener_is_reachable(const struct listener *listener)
{
    return !listener->bound_path || inode_of(listener->bound_path) == listener->bound_inode;
}

int listener_renew(struct listener *listener, const struct serve_options *options,
                   struct error *error)
{
    struct listener renewed;

    if (listener->lock >= 0)
        close(listener->lock);
    listener->lock = -1;
    int status = listener_open(&renewed, options, error);
    if (status < 0)
        return status;
    dup3(renewed.fd, listener->fd, O_CLOEXEC);
    close(renewed.fd);
    fcntl(listener->fd, F_SETFL, O_NONBLOCK);
    listener->lock = renewed.lock;
    listener->bound_inode = renewed.bound_inode;
    return 0;
}

void listener_shut(struct listener *listener)
{
    if (listener->bound_path && listener_is_reachable(listener))
        unlink(listener->bound_path);
    if (listener->fd >= 0)
        close(listener->fd);
    listener->bound_path = NULL;
    listener->fd = -1;
}

void listener_close(struct listener *listener)
{
    listener_shut(listener);
    if (listener->lock >= 0)
        close(listener->lock);
    listener->lock = -1;
}
