#include "core/os/machine.h"

#include "core/os/windows/win32.h"

#include <psapi.h>
#include <stdatomic.h>

/* False in Wine, which takes a lock to answer that question. */
static atomic_bool may_ask_working_set;

/* Reading a guard page would stop another thread's stack from growing. */
static bool allows_reading(DWORD protection) {
    return protection && !(protection & (PAGE_NOACCESS | PAGE_EXECUTE | PAGE_GUARD));
}

/* Unlike VirtualQuery, this takes no longer in a large arena. */
static bool is_resident_and_readable(const void *address) {
    PSAPI_WORKING_SET_EX_INFORMATION page = {(void *)address};
    return may_ask_working_set && K32QueryWorkingSetEx(GetCurrentProcess(), &page, sizeof page) &&
           page.VirtualAttributes.Valid && allows_reading(page.VirtualAttributes.Win32Protection);
}

static bool find_readable_region(const void *address, MEMORY_BASIC_INFORMATION *region) {
    return VirtualQuery(address, region, sizeof *region) && region->State == MEM_COMMIT &&
           allows_reading(region->Protect);
}

/* Catching a fault would be cheaper, but debuggers and crash reporters would see it first. */
Probe machine_probe(const void *address, uint32_t expected) {
    MEMORY_BASIC_INFORMATION region;
    DWORD saved_error = GetLastError();
    bool is_readable =
        (uintptr_t)address % sizeof expected == 0 &&
        (is_resident_and_readable(address) || find_readable_region(address, &region));
    SetLastError(saved_error);
    if (!is_readable)
        return PROBE_UNREADABLE;
    return *(const volatile uint32_t *)address == expected ? PROBE_EQUAL : PROBE_DIFFERENT;
}

static void look_for_wine(void) {
    may_ask_working_set = !GetProcAddress(GetModuleHandleW(L"ntdll.dll"), "wine_get_version");
}

StackBounds machine_stack(void) {
    static Once once = ONCE_INIT;
    run_once(&once, look_for_wine);
    ULONG_PTR low;
    ULONG_PTR high;
    GetCurrentThreadStackLimits(&low, &high);
    return (StackBounds){low, high};
}

ThreadId machine_stopped_thread(const void *stop_context) {
    return stop_context ? ((const SuspendedThread *)stop_context)->thread : thread_self();
}

static void copy_registers(const CONTEXT *from, Interrupt *interrupt) {
    const uintptr_t general[GENERAL_REGISTERS] = {
        from->Rbx, from->Rbp, from->R12, from->R13, from->R14, from->R15, from->Rsi, from->Rdi,
        from->Rax, from->Rcx, from->Rdx, from->R8,  from->R9,  from->R10, from->R11};
    memcpy(interrupt->registers, general, sizeof general);
    interrupt->instruction = from->Rip;
    interrupt->stack = (const uintptr_t *)(from->Rsp & -sizeof(uintptr_t));
}

/* For a host that switches stacks without telling the system. */
static void guess_stack_end(Interrupt *interrupt) {
    enum { LONGEST_SEARCH = 256 << 10 };
    MEMORY_BASIC_INFORMATION region;
    size_t size = find_readable_region(interrupt->stack, &region)
                      ? region.RegionSize - (uintptr_t)interrupt->stack % SMALLEST_PAGE
                      : 0;
    interrupt->extent = size && size <= LONGEST_SEARCH ? EXTENT_TOO_LONG : EXTENT_TOO_SHORT;
    interrupt->stack_end =
        interrupt->stack + (size < LONGEST_SEARCH ? size : LONGEST_SEARCH) / sizeof(uintptr_t);
}

/* The thread's block has the stack of the running fiber, except in the middle of a switch. */
Interrupt machine_interrupt(const void *stop_context, StackBounds bounds) {
    const SuspendedThread *stopped = stop_context;
    Interrupt interrupt = {machine_stopped_thread(stop_context), __builtin_frame_address(0),
                           .thread_stack = bounds, .asynchronous = stopped != NULL,
                           .probe = machine_probe};
    if (stopped)
        copy_registers(&stopped->registers, &interrupt);
    const NT_TIB *block = stopped ? stopped->block : own_thread_block();
    StackBounds running = {(uintptr_t)block->StackLimit, (uintptr_t)block->StackBase};
    MEMORY_BASIC_INFORMATION region;
    bool is_known = within_bounds(running, (uintptr_t)interrupt.stack) &&
                    (running.high == bounds.high ||
                     (find_readable_region(interrupt.stack, &region) &&
                      running.high - (uintptr_t)region.BaseAddress <= region.RegionSize));
    interrupt.stack_end = (const uintptr_t *)running.high;
    if (!is_known)
        guess_stack_end(&interrupt);
    return interrupt;
}
