/* Opens a link in the user's browser. */
#ifndef PROFD_CLI_BROWSER_H
#define PROFD_CLI_BROWSER_H

#include <stdbool.h>

/* Only from a terminal with a display. Does not wait for the browser. False if none was started. */
bool browser_open(const char *url);

#endif
