// Spends its time in a member of a class template.
#include <ctime>

namespace geometry
{
template <typename T> struct Grid {
    volatile T sum = 0;

    __attribute__((noipa)) void sweep(int rounds)
    {
        for (int i = 0; i < rounds; i++)
            sum = sum + i;
    }
};
} // namespace geometry

int main()
{
    geometry::Grid<long> grid;
    while (std::clock() < CLOCKS_PER_SEC / 5)
        grid.sweep(1000000);
}
