#include "core/os/linux/target_proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

bool proc_read(int directory, const char *path, char *text, size_t size) {
    int file = openat(directory, path, O_RDONLY | O_CLOEXEC);
    ssize_t got = file < 0 ? -1 : read(file, text, size - 1);
    if (file >= 0)
        close(file);
    text[got > 0 ? got : 0] = '\0';
    return got > 0;
}

bool proc_read_of_thread(int directory, pid_t thread, const char *name, char *text, size_t size) {
    char path[64];
    (void)snprintf(path, sizeof path, "task/%d/%s", thread, name);
    return proc_read(directory, path, text, size);
}

/* The second field is the name, which may hold spaces and parentheses. */
const char *proc_stat_field(const char *text, int nth) {
    const char *at = strrchr(text, ')');
    for (int field = 2; at && field < nth; field++)
        at = strchr(at + 1, ' ');
    return at ? at + 1 : "";
}

bool proc_list_numbers(int directory, const char *path, Ids *numbers) {
    int descriptor = openat(directory, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (!entries) {
        if (descriptor >= 0)
            close(descriptor);
        return false;
    }
    bool done = true;
    for (const struct dirent *entry; done && (entry = readdir(entries));) {
        uint32_t number = (uint32_t)strtoul(entry->d_name, NULL, 10);
        done = !number || VEC_PUSH(numbers, number);
    }
    closedir(entries);
    errno = done ? errno : ENOMEM;
    return done;
}
