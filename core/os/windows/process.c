#include "core/os/process.h"

#include "core/os/system.h"
#include "core/os/terminal.h"
#include "core/os/windows/win32.h"

#include <fcntl.h>
#include <io.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static THREAD_LOCAL void **escape;

ProcessId process_id(void) {
    return (ProcessId)GetCurrentProcessId();
}

void process_host_name(char *name, size_t size) {
    GetComputerNameExA(ComputerNameDnsHostname, name, &(DWORD){(DWORD)size});
}

char *process_variable(const char *name) {
    wchar_t *wide_name = wide_text(name);
    const wchar_t *value = wide_name ? _wgetenv(wide_name) : NULL;
    free(wide_name);
    return value ? narrow_text(value, CP_UTF8) : NULL;
}

/* The C runtime's own list. In a DLL, atexit has another, which runs once ExitProcess has ended the
 * other threads, whatever locks they held. */
void process_at_exit(void (*handler)(void)) {
#ifdef _UCRT
    void *add = GetProcAddress(GetModuleHandleW(L"ucrtbase.dll"), "_crt_atexit");
#else
    void *add = GetProcAddress(GetModuleHandleW(L"msvcrt.dll"), "atexit");
#endif
    (add ? (int (*)(void (*)(void)))add : atexit)(handler);
}

void process_die_of_interrupts(void) {
    (void)signal(SIGINT, SIG_DFL);
}

void process_claim_output(void) {
    (void)fflush(stdout);
    _setmode(STANDARD_OUTPUT, _O_BINARY);
}

void process_pin_library(void) {
    static const char IN_THIS_MODULE;
    GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       &IN_THIS_MODULE, &(HMODULE){NULL});
}

static void leave_job(void) {
    __builtin_longjmp(escape, 1);
}

static LONG CALLBACK on_fault(EXCEPTION_POINTERS *fault) {
    if (fault->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION || !escape)
        return EXCEPTION_CONTINUE_SEARCH;
    fault->ContextRecord->Rip = (uintptr_t)leave_job;
    fault->ContextRecord->Rsp = (fault->ContextRecord->Rsp & -16ULL) - sizeof(uintptr_t);
    return EXCEPTION_CONTINUE_EXECUTION;
}

bool process_try(void (*job)(void *context), void *context) {
    void *here[5];
    void **volatile outer = escape;
    void *volatile handler = AddVectoredExceptionHandler(TRUE, on_fault);
    volatile bool finished = false;
    if (__builtin_setjmp(here) == 0) {
        escape = here;
        job(context);
        finished = true;
    }
    escape = outer;
    if (handler)
        RemoveVectoredExceptionHandler(handler);
    return finished;
}

bool terminal_describe(int descriptor, TextStyle *style) {
    HANDLE console = (HANDLE)_get_osfhandle(descriptor);
    CONSOLE_SCREEN_BUFFER_INFO screen;
    DWORD mode;
    if (!GetConsoleMode(console, &mode) || !GetConsoleScreenBufferInfo(console, &screen))
        return false;
    *style = (TextStyle){(size_t)(screen.srWindow.Right - screen.srWindow.Left + 1),
                         mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING};
    return true;
}
