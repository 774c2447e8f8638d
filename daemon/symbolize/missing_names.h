/* Why code lacks names or lines, and what a user can do about it. */
#ifndef PROFD_SYMBOLIZE_MISSING_NAMES_H
#define PROFD_SYMBOLIZE_MISSING_NAMES_H

/* A FILE.profd holds these numbers, so new ones go at the end. */
enum missing_names {
    MISSING_NOTHING,      /* that could be had: a build without -g has no lines */
    MISSING_BINARY,       /* no copy of it was kept */
    MISSING_FILE,         /* only its image in memory could be read */
    MISSING_SYMBOLS,      /* it is stripped, and no debug file was found */
    MISSING_ZSTD,         /* this libelf cannot inflate its DWARF */
    MISSING_SOUND_DWARF,  /* it is damaged, or too large */
    MISSING_SHARED_DWARF, /* the file that dwz made */
    MISSING_SPLIT_DWARF,  /* a .dwo file */
    MISSING_COUNT
};

/* A sentence that names the file, the cause and the remedy. It may search dpkg's lists. */
char *missing_names_note_new(enum missing_names missing, const char *path);

#endif
