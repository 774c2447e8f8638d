// Leaks through every form of new, frees through every form of delete, and fails once.
#include <cstdio>
#include <new>

struct alignas(256) Wide {
    char bytes[1024];
};
struct Plain {
    char bytes[1000];
};

static void *volatile kept;

template <typename T> static T *keep(T *block)
{
    kept = block;
    return block;
}

extern "C" __attribute__((noinline)) void leak_forms()
{
    keep(new Plain);
    keep(new Plain[2]);
    keep(new (std::nothrow) Plain);
    keep(new Wide);
    keep(new (std::nothrow) Wide[2]);
}

extern "C" __attribute__((noinline)) void free_forms()
{
    delete keep(new Plain);
    delete[] keep(new Plain[2]);
    delete keep(new Wide);
    delete[] keep(new Wide[2]);
    ::operator delete(keep(::operator new(1000, std::nothrow)), std::nothrow);
}

int main()
{
    leak_forms();
    free_forms();
    try {
        kept = ::operator new(static_cast<std::size_t>(1) << 60);
    } catch (const std::bad_alloc &) {
        std::puts("bad_alloc");
    }
}
