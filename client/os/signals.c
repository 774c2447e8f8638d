/* Signal calls that go past the preload library's wrappers. */
#include "client/os/signals.h"

int (*os_sigaction)(int number, const struct sigaction *action, struct sigaction *old) = sigaction;
