/* An HTTP reply, as a route makes it. */
#include "daemon/serve/reply.h"

#include <errno.h>
#include <microhttpd.h>
#include <zlib.h>

#include "daemon/base/json.h"
#include "daemon/export/output.h"

enum {
    COMPRESSED_FROM_BYTES = 4096
};

static int collect(void *content, const void *bytes, size_t size)
{
    bytes_append(content, bytes, size);
    return 0;
}

void reply_set(struct reply *reply, const char *media_type, const void *bytes, size_t size)
{
    struct reply_head *head = &reply->head;

    *head = (struct reply_head){.status = MHD_HTTP_OK,
                                .encoding =
                                    size < COMPRESSED_FROM_BYTES ? EXPORT_PLAIN : reply->accepted};
    snprintf(head->media_type, sizeof head->media_type, "%s", media_type);
    snprintf(head->tag, sizeof head->tag, "W/\"%08lx%08x\"", crc32_z(0, bytes, size),
             (unsigned)size);
    reply->content.count = 0;
    struct output *output =
        output_new(&(struct export_sink){head->encoding, collect, &reply->content},
                   (struct model_progress){0});
    output_bytes(output, bytes, size);
    output_finish(output);
}

void reply_set_json_take(struct reply *reply, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_REAL_PRECISION(15));
    reply_set(reply, "application/json", text, strlen(text));
    free(text);
    json_decref(json);
}

void reply_fail(struct reply *reply, unsigned status, const char *message)
{
    reply_set_json_take(reply, json_pack("{s:o}", "error", json_text_new(message)));
    reply->head.status = status;
}

static unsigned status_of(int code)
{
    switch (-code) {
    case ENOENT:
        return MHD_HTTP_NOT_FOUND;
    case EINVAL:
    case ERANGE:
    case ENOTUNIQ:
        return MHD_HTTP_BAD_REQUEST;
    case EBUSY:
        return MHD_HTTP_CONFLICT;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

void reply_fail_with(struct reply *reply, int code, const struct error *error)
{
    reply_fail(reply, status_of(code), error->text);
}
