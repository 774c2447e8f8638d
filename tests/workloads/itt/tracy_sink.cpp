// Plays the Tracy server for one client on loopback, and prints a line for each event it gets.
#include <arpa/inet.h>
#include <lz4.h>
#include <sys/socket.h>

#include <common/TracyProtocol.hpp>
#include <common/TracyQueue.hpp>
#include <string>

#include "tests/workloads/zones_common.h"

using namespace tracy;

static int client;
static bool quiet;
static unsigned long zones;

static bool receive(void *to, size_t size)
{
    return recv(client, to, size, MSG_WAITALL) == (ssize_t)size;
}

static void greet()
{
    sockaddr_in address = {AF_INET, htons(8086), {htonl(INADDR_LOOPBACK)}, {}};
    for (int tries = 0;; tries++, usleep(10000)) {
        CHECK(tries < 3000);
        client = socket(AF_INET, SOCK_STREAM, 0);
        if (connect(client, (sockaddr *)&address, sizeof address) == 0)
            break;
        close(client);
    }
    uint32_t version = ProtocolVersion;
    HandshakeStatus status;
    WelcomeMessage welcome;
    send(client, HandshakeShibboleth, HandshakeShibbolethSize, 0);
    send(client, &version, sizeof version, 0);
    CHECK(receive(&status, sizeof status) && status == HandshakeWelcome);
    CHECK(receive(&welcome, sizeof welcome));
}

static void print(const QueueItem &item, const std::string &text)
{
    switch (item.hdr.type) {
    case QueueType::ZoneBegin:
    case QueueType::ZoneBeginAllocSrcLoc:
        return (void)puts("tracy begin");
    case QueueType::ZoneEnd:
        return (void)puts("tracy end");
    case QueueType::ZoneText:
        return (void)printf("tracy message %s\n", text.c_str());
    case QueueType::ZoneColor:
        return (void)printf("tracy color %02x%02x%02x\n", item.zoneColor.r, item.zoneColor.g,
                            item.zoneColor.b);
    case QueueType::Message:
        return (void)printf("tracy instant %s\n", text.c_str());
    case QueueType::PlotDataDouble:
        return (void)printf("tracy counter %g\n", item.plotDataDouble.val);
    case QueueType::LockName:
        return (void)printf("tracy lock %s\n", text.c_str());
    case QueueType::LockWait:
        return (void)puts("tracy wait");
    case QueueType::LockObtain:
        return (void)puts("tracy acquired");
    case QueueType::LockRelease:
        return (void)puts("tracy released");
    default:
        return;
    }
}

// Returns the start of the next item. This server asks nothing, so no long payload comes.
static const char *take(const char *at)
{
    static std::string text;
    const QueueItem &item = *(const QueueItem *)at;
    QueueType type = item.hdr.type;

    CHECK(type < QueueType::NUM_TYPES);
    at += QueueDataSize[item.hdr.idx];
    if (type >= QueueType::StringData || type == QueueType::SingleStringData ||
        type == QueueType::SecondStringData) {
        uint16_t size;
        memcpy(&size, at, sizeof size);
        text.assign(at + sizeof size, size);
        return at + sizeof size + size;
    }
    zones += type == QueueType::ZoneEnd;
    if (!quiet)
        print(item, text);
    if (type == QueueType::Terminate) {
        ServerQueryPacket goodbye = {ServerQueryTerminate, 0, 0};
        send(client, &goodbye, sizeof goodbye, MSG_NOSIGNAL);
    }
    return at;
}

// With any argument, it prints only how many zones came.
int main(int count, char **)
{
    static char packed[LZ4Size], frames[3 * TargetFrameSize];
    LZ4_streamDecode_t *stream = LZ4_createStreamDecode();
    lz4sz_t packed_size;
    int offset = 0;

    quiet = count > 1;
    greet();
    while (receive(&packed_size, sizeof packed_size)) {
        CHECK(packed_size <= sizeof packed && receive(packed, packed_size));
        const char *at = frames + offset;
        int size = LZ4_decompress_safe_continue(stream, packed, frames + offset, (int)packed_size,
                                                TargetFrameSize);
        CHECK(size >= 0);
        for (const char *end = at + size; at < end;)
            at = take(at);
        offset = offset + size > 2 * TargetFrameSize ? 0 : offset + size;
    }
    if (quiet)
        printf("{\"zones\": %lu}\n", zones);
}
