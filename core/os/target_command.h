/* Runs a command as a child, much as if it had taken our place, and keeps track of its processes.
 * A process runs one command at most. */
#pragma once

#include "core/base/status.h"
#include "core/base/vec.h"

#include <sys/types.h>

/* Both lists end with NULL. `variables` are NAME=value, and are added to the environment. */
Status command_start(const char *const *words, const char *const *variables, pid_t *process);

/* Lets go of what we have inherited, so that a pipe's other end notices when the command closes it.
 * Standard error stays, and so do the files at the `needed` paths. The list ends with NULL. */
void command_release_descriptors(const char *const *needed);

typedef struct {
    bool ended;
    int exit_status;
    int signal; /* that it died of, or 0 */
} CommandEnd;

/* Does not wait. Also passes on the signals that were sent to us alone. */
CommandEnd command_poll(void);

/* Fills an empty list with the command's process and all that descend from it. */
bool command_list_processes(Ids *processes);

/* Ends this process as the command has ended. */
void command_end_alike(CommandEnd end);
