/* The part of process.h that deals with a command line, which on Windows is one wide string. */
#include "core/base/sink.h"
#include "core/base/vec.h"
#include "core/os/process.h"
#include "core/os/windows/win32.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* What the C runtime calls to get the words of wmain. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int __wgetmainargs(int *count, wchar_t ***words, wchar_t ***variables, int expands_wildcards,
                   int *start_info);

/* If wildcards have been expanded, the word at that place may be another. */
char *process_exact_word(size_t from_end, const char *as_given) {
    static int count;
    static wchar_t **words;
    if (!words)
        __wgetmainargs(&count, &words, &(wchar_t **){NULL}, false, &(int){0});
    const wchar_t *word = from_end < (size_t)count ? words[(size_t)count - 1 - from_end] : NULL;
    char *lossy = word ? narrow_text(word, CP_ACP) : NULL;
    bool is_same = lossy && strcmp(lossy, as_given) == 0;
    free(lossy);
    return is_same ? narrow_text(word, CP_UTF8) : NULL;
}

/* Backslashes are doubled only before a quote, the closing one included. */
static void put_quoted(Sink *sink, const char *word) {
    sink_char(sink, '"');
    for (size_t backslashes = 0;; word++) {
        for (; (*word == '"' || !*word) && backslashes; backslashes--)
            sink_char(sink, '\\');
        if (!*word)
            break;
        backslashes = *word == '\\' ? backslashes + 1 : 0;
        sink_span(sink, *word == '"' ? span_of("\\\"") : (Span){word, 1});
    }
    sink_text(sink, "\" ");
}

/* Each word is made UTF-8 by itself, since some may be in the code page. */
static void put_command_line(const void *words, Sink *sink) {
    for (const char *const *each = words; *each; each++) {
        wchar_t *wide = wide_text(*each);
        char *word = wide ? narrow_text(wide, CP_UTF8) : NULL;
        if (word)
            put_quoted(sink, word);
        else
            sink_fail(sink, ENOMEM);
        free(word);
        free(wide);
    }
    sink_char(sink, '\0');
}

static BOOL WINAPI leave_to_child(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

/* The child ends if this process is killed, but its own children do not. */
static void tie_to_this_process(HANDLE child) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                       JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                                       JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK};
    HANDLE job = CreateJobObjectW(NULL, NULL);
    if (job &&
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, &limits, sizeof limits))
        AssignProcessToJobObject(job, child);
}

/* Windows cannot replace a process, so this one waits for the other and ends as that did. */
Status process_replace(const char *const *words) {
    Bytes text = {0};
    wchar_t *line =
        sink_run(put_command_line, words, sink_to_vec, &text) ? NULL : wide_text(text.items);
    VEC_FREE(&text);
    if (!line)
        return ENOMEM;
    STARTUPINFOW start = {
        sizeof start, .dwFlags = STARTF_USESTDHANDLES, .hStdInput = GetStdHandle(STD_INPUT_HANDLE),
        .hStdOutput = GetStdHandle(STD_OUTPUT_HANDLE), .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
    PROCESS_INFORMATION child;
    Status status = CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)
                        ? STATUS_OK
                        : last_error();
    free(line);
    if (status)
        return status;
    SetConsoleCtrlHandler(leave_to_child, TRUE);
    tie_to_this_process(child.hProcess);
    WaitForSingleObject(child.hProcess, INFINITE);
    DWORD exit_status = EXIT_FAILURE;
    GetExitCodeProcess(child.hProcess, &exit_status);
    exit((int)exit_status);
}
