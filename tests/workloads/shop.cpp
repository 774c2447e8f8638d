/*
 * shop [SCALE]: two threads with known callers and lines, in a process that forks a third.
 * SCALE multiplies the work of shop::checksum. `shop stuck` deadlocks.
 */
#include <sys/wait.h>

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "work.h"

#define OWN_FRAME __attribute__((noinline))

namespace shop
{

using Stock = std::map<std::string, std::vector<std::string>>;

static unsigned scale = 1;

OWN_FRAME void checksum()
{
    work_spin(20 * scale);
}

OWN_FRAME void escape()
{
    work_spin(10);
}

template <typename Table> OWN_FRAME size_t encode(const Table &table)
{
    work_spin(10); /* encodes */
    checksum();    /* sums */
    escape();
    return table.size();
}

OWN_FRAME void order(const Stock &stock)
{
    for (int i = 0; i < 6; i++)
        encode(stock);
}

OWN_FRAME void refund(const Stock &stock)
{
    for (int i = 0; i < 2; i++)
        encode(stock);
}

OWN_FRAME void audit()
{
    work_spin(100);
}

template <typename Mutex> OWN_FRAME void transfer(Mutex &from, Mutex &to)
{
    std::lock_guard<Mutex> first(from);
    std::lock_guard<Mutex> second(to);
}

} // namespace shop

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "stuck") == 0) {
        std::mutex till, safe;
        safe.lock();
        std::thread teller([&] { shop::transfer(till, safe); });
        work_say("ready");
        teller.join();
    }
    shop::scale = argc > 1 ? (unsigned)strtoul(argv[1], nullptr, 10) : 1;
    if (fork() == 0) {
        pthread_setname_np(pthread_self(), "auditor");
        shop::audit();
        _exit(0);
    }
    wait(nullptr);
    const shop::Stock stock;
    std::thread clerk([&] {
        pthread_setname_np(pthread_self(), "clerk");
        shop::refund(stock);
    });
    clerk.join();
    shop::order(stock);
    return 0;
}
