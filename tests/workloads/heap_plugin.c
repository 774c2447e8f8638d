/* A library that allocates as it is loaded, and frees a block of its host's. */
#include <stdlib.h>

void *plugin_block;

__attribute__((constructor)) static void plugin_begin(void)
{
    plugin_block = malloc(70000);
}

void plugin_free(void *block)
{
    free(block);
}
