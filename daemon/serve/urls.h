/* The links that profd hands out. */
#ifndef PROFD_SERVE_URLS_H
#define PROFD_SERVE_URLS_H

#include "daemon/export/export.h"

/* PROFD_VIEWER_URL or the hosted viewer, with no slash at its end. */
int urls_viewer_new(char **viewer, struct error *error);

/*
 * page is the daemon's URL down to the slash after the token. window may be NULL. A format of ""
 * leaves the choice to the daemon.
 */
char *urls_profile_new(const char *page, const char *id, const struct model_window *window,
                       const char *format);

/* Always with symbolServer: without it the viewer would send library names to Mozilla. */
char *urls_in_viewer_new(const char *viewer, const char *page, const char *profile_url);

#endif
