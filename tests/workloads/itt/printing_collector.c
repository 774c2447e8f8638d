/* An ITT collector that prints a line for each call. It shares no code with profd's own. */
#define INTEL_NO_MACRO_BODY
#include <ittnotify.h>
#include <stdio.h>
#include <stdlib.h>

/* With this name and no __itt_api_init, ITT looks each call up by its name. */
const char *__itt_api_version(void)
{
    return "test";
}

__itt_domain *__itt_domain_create(const char *name)
{
    static __itt_domain domain = {.flags = 1};
    return &domain;
}

__itt_counter __itt_counter_create_typed(const char *name, const char *domain,
                                         __itt_metadata_type type)
{
    return (__itt_counter)name;
}

__itt_string_handle *__itt_string_handle_create(const char *name)
{
    __itt_string_handle *handle = calloc(1, sizeof *handle);
    handle->strA = name;
    return handle;
}

void __itt_task_begin(const __itt_domain *domain, __itt_id id, __itt_id parent,
                      __itt_string_handle *name)
{
    printf("itt begin %s\n", name->strA);
}

void __itt_task_end(const __itt_domain *domain)
{
    puts("itt end");
}

void __itt_metadata_str_add(const __itt_domain *domain, __itt_id id, __itt_string_handle *key,
                            const char *text, size_t length)
{
    printf("itt %s %.*s\n", key->strA, (int)length, text);
}

void __itt_metadata_add(const __itt_domain *domain, __itt_id id, __itt_string_handle *key,
                        __itt_metadata_type type, size_t count, void *data)
{
    printf("itt %s %06x\n", key->strA, *(unsigned *)data);
}

void __itt_marker(const __itt_domain *domain, __itt_id id, __itt_string_handle *name,
                  __itt_scope scope)
{
    printf("itt instant %s\n", name->strA);
}

void __itt_counter_set_value(__itt_counter counter, void *value)
{
    printf("itt counter %g\n", *(double *)value);
}

void __itt_sync_create(void *object, const char *type, const char *name, int attribute)
{
    printf("itt lock %s\n", name);
}

void __itt_sync_prepare(void *object)
{
    puts("itt wait");
}

void __itt_sync_acquired(void *object)
{
    puts("itt acquired");
}

void __itt_sync_releasing(void *object)
{
    puts("itt released");
}
