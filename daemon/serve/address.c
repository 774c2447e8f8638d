/* Where HTTP is served: a port and a token, both of which outlast a restart. */
#include "daemon/serve/address.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <unistd.h>

#include "daemon/base/vec.h"
#include "daemon/store/update.h"

#define TOKEN_CHARACTERS "abcdefghijklmnopqrstuvwxyz234567ABCDEFGHIJKLMNOPQRSTUVWXYZ0189-_.~"
#define SPACES " \t\r\n"

enum {
    TOKEN_LEAST = 16,
    TOKEN_RANDOM = 26, /* of five bits each */
    WORD_SIZE = 1024,
};

union endpoint {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* The text of a small file, less a byte order mark and the white space around it. */
static int read_word(const char *path, char word[WORD_SIZE])
{
    char text[WORD_SIZE] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int status = fd < 0 || read(fd, text, sizeof text - 1) < 0 ? -errno : 0;
    if (fd >= 0)
        close(fd);

    const char *start = text + (strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);
    start += strspn(start, SPACES);
    size_t length = strlen(start);
    while (length && strchr(SPACES, start[length - 1]))
        length--;
    snprintf(word, WORD_SIZE, "%.*s", (int)length, start);
    return status;
}

static void recall(const struct server *server, const char *name, char word[WORD_SIZE])
{
    char *path = memory_printf("%s/%s", server->options.data_folder, name);
    read_word(path, word);
    free(path);
}

/*
 * A daemon on a full disk must still start, so that what is stored can be looked at. A file that
 * holds something else than such a word is not ours to replace.
 */
static void remember(const struct server *server, const char *name, const char *word, bool is_ours)
{
    char *path = memory_printf("%s/%s", server->options.data_folder, name);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (is_ours ? O_TRUNC : O_EXCL), 0600);

    if (fd < 0 || dprintf(fd, "%s\n", word) < 0)
        server_say(server, "cannot write %s: %m; links will change when the daemon restarts", path);
    if (fd >= 0)
        close(fd);
    free(path);
}

static bool is_token(const char *word)
{
    size_t length = strspn(word, TOKEN_CHARACTERS);
    return !word[length] && length >= TOKEN_LEAST && length <= ADDRESS_TOKEN_MAX;
}

static int read_token_file(const char *path, char word[WORD_SIZE], struct error *error)
{
    int status = read_word(path, word);
    if (status < 0)
        return error_set(error, status,
                         "cannot read the token file %s: %s; make one with 'openssl rand -hex 16'",
                         path, strerror(-status));
    if (!is_token(word))
        return error_set(error, -EINVAL,
                         "the token in %s must be %d to %d letters, digits or '-_.~'; make one "
                         "with 'openssl rand -hex 16'",
                         path, TOKEN_LEAST, ADDRESS_TOKEN_MAX);
    return 0;
}

static int own_token(const struct server *server, char word[WORD_SIZE], struct error *error)
{
    unsigned char random[TOKEN_RANDOM];

    recall(server, "token", word);
    if (is_token(word))
        return 0;
    bool is_ours = !*word;
    if (getentropy(random, sizeof random) < 0)
        return error_set(error, -errno, "cannot make a random token: %m; give --token-file");
    for (size_t i = 0; i < sizeof random; i++)
        word[i] = TOKEN_CHARACTERS[random[i] % 32];
    word[sizeof random] = 0;
    remember(server, "token", word, is_ours);
    return 0;
}

/* "10.0.0.5", "::1" or "[::1]", "localhost"; all but a bare IPv6 address may add ":PORT". */
static bool parse_endpoint(const char *text, union endpoint *endpoint, unsigned *port)
{
    char host[64];
    const char *colon = strrchr(text, ':');
    bool has_port = colon && (*text == '[' ? colon[-1] == ']' : colon == strchr(text, ':'));
    int length = (int)(has_port ? (size_t)(colon - text) : strlen(text));

    if (has_port) {
        char *end;
        unsigned long number = strtoul(colon + 1, &end, 10);
        if (end == colon + 1 || *end || number > UINT16_MAX || (*port && *port != number))
            return false;
        *port = (unsigned)number;
    }
    bool bracketed = length > 2 && *text == '[' && text[length - 1] == ']';
    snprintf(host, sizeof host, "%.*s", length - 2 * bracketed, text + bracketed);
    return uv_ip4_addr(strcasecmp(host, "localhost") ? host : "127.0.0.1", 0, &endpoint->v4) == 0 ||
           uv_ip6_addr(host, 0, &endpoint->v6) == 0;
}

/* Fills in the port that it got. */
static int listen_on(union endpoint *endpoint, unsigned port)
{
    socklen_t size = sizeof *endpoint;
    int fd = socket(endpoint->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    endpoint->v4.sin_port = htons((uint16_t)port); /* in the same place for both families */
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, &endpoint->any, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        getsockname(fd, &endpoint->any, &size) == 0)
        return fd;
    int status = -errno;
    if (fd >= 0)
        close(fd);
    return status;
}

static int listen_as_before(const struct server *server, union endpoint *endpoint)
{
    char word[WORD_SIZE];

    recall(server, "port", word);
    bool is_ours = !word[strspn(word, "0123456789")];
    unsigned before = is_ours ? (uint16_t)strtoul(word, NULL, 10) : 0;
    int fd = listen_on(endpoint, before);
    if (fd < 0 && before && (fd = listen_on(endpoint, 0)) >= 0)
        server_say(server, "port %u is taken, so earlier links need the new port, %u", before,
                   ntohs(endpoint->v4.sin_port));
    if (fd >= 0 && ntohs(endpoint->v4.sin_port) != before) {
        snprintf(word, sizeof word, "%u", ntohs(endpoint->v4.sin_port));
        remember(server, "port", word, is_ours);
    }
    return fd;
}

static void describe(const union endpoint *endpoint, struct address *address)
{
    bool is_v6 = endpoint->any.sa_family == AF_INET6;
    char host[INET6_ADDRSTRLEN];

    uv_inet_ntop(endpoint->any.sa_family,
                 is_v6 ? (const void *)&endpoint->v6.sin6_addr : &endpoint->v4.sin_addr, host,
                 sizeof host);
    address->loopback = strncmp(host, "127.", 4) == 0 || strcmp(host, "::1") == 0;
    if (strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0)
        snprintf(host, sizeof host, is_v6 ? "::1" : "127.0.0.1");
    snprintf(address->page_url, sizeof address->page_url, "http://%s%s%s:%u/%s/", is_v6 ? "[" : "",
             host, is_v6 ? "]" : "", ntohs(endpoint->v4.sin_port), address->token);
}

static int open_socket(const struct server *server, struct address *address, struct error *error)
{
    const char *host = server->options.listen_address ?: "127.0.0.1";
    unsigned port = server->options.port;
    union endpoint endpoint = {0};

    if (!parse_endpoint(host, &endpoint, &port))
        return error_set(error, -EINVAL,
                         "cannot listen on '%.64s'; give an IP address such as 0.0.0.0, and the "
                         "port once",
                         host);
    int fd = port ? listen_on(&endpoint, port) : listen_as_before(server, &endpoint);
    if (fd == -EADDRINUSE)
        return error_set(error, -EBUSY,
                         "port %u is already in use; give another --port, or 0 for a free one",
                         port);
    if (fd < 0)
        return error_set(error, fd, "cannot listen on %s, port %u: %s; change --listen or --port",
                         host, port, strerror(-fd));
    address->socket = fd;
    describe(&endpoint, address);
    return 0;
}

int address_open(const struct server *server, struct address *address, struct error *error)
{
    const char *token_file = server->options.token_file;
    char word[WORD_SIZE];
    int lock = store_lock(server->options.data_folder);

    int status =
        token_file ? read_token_file(token_file, word, error) : own_token(server, word, error);
    if (status == 0) {
        snprintf(address->token, sizeof address->token, "%.*s", ADDRESS_TOKEN_MAX, word);
        status = open_socket(server, address, error);
    }
    store_unlock(lock);
    return status;
}
