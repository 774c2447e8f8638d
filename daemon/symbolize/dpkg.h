/* Which Debian package a file came from. */
#ifndef PROFD_SYMBOLIZE_DPKG_H
#define PROFD_SYMBOLIZE_DPKG_H

/* NULL if none did. It reads every package's list of files. */
char *dpkg_owner_new(const char *path);

#endif
