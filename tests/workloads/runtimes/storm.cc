// Throws, takes backtraces, loads a library, forks and execs itself, all in tight loops.
#include <dlfcn.h>
#include <execinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>

static std::atomic<long> done;

static void throw_often()
{
    for (int i = 0; i < 5000; i++) {
        try {
            throw std::runtime_error("again");
        } catch (const std::exception &) {
            done++;
        }
    }
}

static void trace_often()
{
    void *frames[32];
    for (int i = 0; i < 5000; i++)
        done += backtrace(frames, 32) > 1;
}

static void load_often(const char *library)
{
    for (int i = 0; i < 200; i++) {
        void *handle = dlopen(library, RTLD_NOW);
        done += handle && dlclose(handle) == 0;
    }
}

static void fork_often()
{
    for (int i = 0; i < 10; i++) {
        int status = 0;
        pid_t pid = fork();
        if (pid == 0)
            _exit(5);
        done += waitpid(pid, &status, 0) == pid && WEXITSTATUS(status) == 5;
    }
}

// storm LIBRARY ROUNDS
int main(int, char **argv)
{
    std::thread threads[] = {std::thread(throw_often), std::thread(trace_often),
                             std::thread(load_often, argv[1]), std::thread(fork_often)};
    for (std::thread &thread : threads)
        thread.join();
    std::printf("round %s: %ld\n", argv[2], done.load());
    std::fflush(stdout);
    int left = std::stoi(argv[2]) - 1;
    if (left > 0)
        execl(argv[0], argv[0], argv[1], std::to_string(left).c_str(), nullptr);
    return 42;
}
