/* What the commands that start a daemon, or read its folder, have in common. */
#include "daemon/cli/places.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "client/os/socket.h"
#include "daemon/cli/libraries.h"
#include "daemon/cli/message.h"
#include "daemon/store/catalog.h"

static char *absolute_new(const char *path)
{
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = memory_printf("%s%s%s", folder ? folder : "", folder ? "/" : "", path);
    free(folder);
    return absolute;
}

int cli_places_find(struct cli_places *places, const char *socket, struct error *error)
{
    char path[OS_SOCKET_PATH_SIZE], *data;

    *places = (struct cli_places){0};
    int status = store_data_folder_new(&data, error);
    if (status < 0)
        return status;
    places->data = absolute_new(data);
    free(data);
    places->preload = libraries_find_new(LIBRARIES_PRELOAD, &(struct error){0});
    status = os_socket_path(socket, path);
    places->socket = absolute_new(path);
    if (status == 0 && strlen(places->socket) < sizeof path)
        return 0;
    cli_places_free(places);
    return error_set(error, -ENAMETOOLONG,
                     "the socket's path (%.40s...) is too long: the limit is %zu bytes; set a "
                     "shorter PROFD_SOCKET",
                     path, sizeof path - 1);
}

void cli_places_free(struct cli_places *places)
{
    free(places->socket);
    free(places->data);
    free(places->preload);
    *places = (struct cli_places){0};
}

struct serve_options cli_serve_options(const struct cli_places *places)
{
    return (struct serve_options){.socket_path = places->socket,
                                  .data_folder = places->data,
                                  .preload = places->preload,
                                  .pin_margin_ns = SERVE_DEFAULT_PIN_MARGIN_NS,
                                  .say = cli_say_line};
}
