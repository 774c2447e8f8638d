/* Works for a moment in each of three zones. */
#include <profd.h>
#include <time.h>

int main(void)
{
    for (int step = 1; step <= 3; step++) {
        PROFD_ZONE("outside");
        while (clock() < step * CLOCKS_PER_SEC / 50)
            continue;
    }
    return 0;
}
