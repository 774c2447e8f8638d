/* A library with the static client in it, which samples the heap for a moment. */
#include "profd.h"

int plugin_profile(void)
{
    int status =
        profd_start(&(struct profd_options){PROFD_OPTIONS_INIT, .heap_bytes = PROFD_HEAP_USUAL});

    profd_stop();
    return status;
}
