/* Refuses an output file that would replace something that cannot be an earlier profile. */
#ifndef PROFD_CLI_OUTPUT_FILE_H
#define PROFD_CLI_OUTPUT_FILE_H

/*
 * `command` is the NULL-terminated command line that is about to run, or NULL. Returns an exit
 * status, after a message if it is not CLI_OK.
 */
int output_file_check(const char *path, char *const *command);

#endif
