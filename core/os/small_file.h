/* Reads a file that a profile names, which may be anything at all. */
#pragma once

#include "core/base/status.h"
#include "core/base/vec.h"

enum { LONGEST_FILE_PATH = 4096, LARGEST_SMALL_FILE = 4 << 20 };

/* Leaves `text` empty unless the path leads to a regular file of at most that size. `path` has room
 * for LONGEST_FILE_PATH bytes, and a link in it is resolved or refused. `modified` is calendar
 * time. */
Status small_file_read(char *path, Bytes *text, int64_t *modified);

/* With SYSTEM_READS_OTHERS: paths now start from these directories of another process, or with -1
 * from our own. Its links may not lead to the same place for us, so there a link to a file is
 * refused. */
void small_files_use_directories(int root, int working);
