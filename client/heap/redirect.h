/* Points the calls to the process's allocator at the wrappers, for good. */
#ifndef PROFD_HEAP_REDIRECT_H
#define PROFD_HEAP_REDIRECT_H

#include "schema/heap.h"

/* Later calls only repeat the answer. It takes the loader's locks. */
enum heap_refusal heap_redirect(void);

#endif
