/* The former names of cli/daemon_handle.h, for the files that still use them. */
#ifndef PROFD_CLI_LINK_H
#define PROFD_CLI_LINK_H

#include <unistd.h>

#include "daemon/cli/daemon_handle.h"

#define link daemon_handle
#define link_open daemon_open
#define link_close daemon_close
#define link_socket_path daemon_socket_path
#define link_figures daemon_figures
#define link_wait daemon_wait
#define LINK_EXISTING DAEMON_EXISTING

#endif
