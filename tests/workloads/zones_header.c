/* Uses all of profd.h. A test compiles it as C99 and as C++11, with and without PROFD_DISABLE. */
#include <profd.h>
#include <string.h>

static struct profd_lock lock = PROFD_LOCK_INIT("lock", PROFD_LOCK_EVERY_ACQUIRE);
static int evaluated, taken;

static void use_macros(int only_for_hooks)
{
    PROFD_ZONE("plain");
    PROFD_ZONE_IN("category", "in");
    PROFD_ZONE_IF(++evaluated, "if");
    PROFD_ZONE_COUNTED("counted", PROFD_COUNT_ALL | PROFD_COUNT_PROCESS);
    PROFD_ZONE_BEGIN("begin");
    PROFD_ZONE_MESSAGE("no arguments");
    PROFD_ZONE_MESSAGE("%d %d", only_for_hooks, ++evaluated);
    PROFD_ZONE_COLOR(0xff0000);
    PROFD_ZONE_END();
    PROFD_INSTANT("instant");
    PROFD_COUNTER("counter", ++evaluated);
    PROFD_LOCK_ACQUIRE(&lock, ++evaluated, ++taken);
    PROFD_LOCK_RELEASED(&lock);
    PROFD_LOCK_WAIT(&lock);
    PROFD_LOCK_GAVE_UP(&lock);
    PROFD_LOCK_ACQUIRED(&lock);
}

int main(void)
{
    struct profd_options options;

    use_macros(1);
    profd_zone_begin("name", NULL, 0);
    profd_zone_text("text");
    profd_zone_end();
    profd_lock_destroyed(&lock);
    profd_trigger("reason");
    profd_skip_thread();
    memset(&options, 0, sizeof options);
    options.size = sizeof options;
    options.dormant = true;
    if (profd_start(&options) != 0 || *profd_error())
        return 1;
    profd_stop();
    return evaluated != 0 || taken != 1 || profd_listening();
}
