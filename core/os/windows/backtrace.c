/* Runs while a thread is suspended: no locks, malloc or stdio. RtlLookupFunctionEntry takes a lock,
 * so a module's table is searched here, and the system only applies the entry. */
#include "core/os/backtrace.h"

#include "core/os/machine.h"
#include "core/os/modules.h"
#include "core/os/symbols.h"
#include "core/os/windows/image.h"

#include <stdatomic.h>

/* The system's own modules, in which every thread starts. */
static uintptr_t start_up[2];
static atomic_bool is_open;

/* A DLL's path is the name that it gives itself. */
bool native_module_at(uintptr_t address, NativeModule *module) {
    MEMORY_BASIC_INFORMATION region;
    if (!VirtualQuery((const void *)address, &region, sizeof region) || region.Type != MEM_IMAGE ||
        machine_probe(region.AllocationBase, 0) == PROBE_UNREADABLE)
        return false;
    uintptr_t base = (uintptr_t)region.AllocationBase;
    const IMAGE_NT_HEADERS *headers = image_headers(base);
    if (headers->OptionalHeader.Magic != IMAGE_NT_OPTIONAL_HDR64_MAGIC)
        return false;
    const IMAGE_EXPORT_DIRECTORY *exports = image_exports(base);
    *module = (NativeModule){
        base, base + headers->OptionalHeader.SizeOfImage,
        (const uint8_t *)(base +
                          image_directory(base, IMAGE_DIRECTORY_ENTRY_EXCEPTION).VirtualAddress),
        !(headers->FileHeader.Characteristics & IMAGE_FILE_DLL) ? ""
        : exports ? (const char *)(base + exports->Name)
                  : "?"};
    return true;
}

static RUNTIME_FUNCTION *find_entry(const NativeModule *module, uintptr_t address) {
    RUNTIME_FUNCTION *entries = (RUNTIME_FUNCTION *)module->unwind_index;
    uintptr_t offset = address - module->start;
    size_t low = 0;
    size_t high =
        image_directory(module->start, IMAGE_DIRECTORY_ENTRY_EXCEPTION).Size / sizeof *entries;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (offset < entries[middle].BeginAddress)
            high = middle;
        else if (offset >= entries[middle].EndAddress)
            low = middle + 1;
        else
            return &entries[middle];
    }
    return NULL;
}

/* The entry of a part of a function leads to that of its start: directly if its low bit is set, or
 * else after its two-byte codes, of which there is room for an even number. */
static RUNTIME_FUNCTION *next_entry(uintptr_t base, const RUNTIME_FUNCTION *entry, bool directly) {
    enum { FLAGS_SHIFT = 3, CODE_COUNT = 2, CODES = 4 };
    if (entry->UnwindData & 1)
        return (RUNTIME_FUNCTION *)(base + entry->UnwindData - 1);
    const uint8_t *info = (const uint8_t *)(base + entry->UnwindData);
    return !directly && *info >> FLAGS_SHIFT & UNW_FLAG_CHAININFO
               ? (RUNTIME_FUNCTION *)(info + CODES + (size_t)(info[CODE_COUNT] + 1) / 2 * 4)
               : NULL;
}

static RUNTIME_FUNCTION *last_entry(uintptr_t base, RUNTIME_FUNCTION *entry, bool directly) {
    enum { LONGEST_CHAIN = 32 };
    for (int i = 0; entry && i < LONGEST_CHAIN && next_entry(base, entry, directly); i++)
        entry = next_entry(base, entry, directly);
    return entry;
}

static bool is_on_stack(const Interrupt *interrupt, uintptr_t address) {
    return within_bounds(
        (StackBounds){(uintptr_t)interrupt->stack, (uintptr_t)interrupt->stack_end}, address);
}

/* The system reads through a function's frame pointer, which is not right in the middle of a switch
 * of fibers or a longjmp. */
static bool has_sound_frame(const CONTEXT *registers, uintptr_t base, const RUNTIME_FUNCTION *entry,
                            const Interrupt *interrupt) {
    enum { PROLOGUE_SIZE = 1, FRAME_REGISTER = 3 };
    const uint8_t *info = (const uint8_t *)(base + entry->UnwindData);
    size_t number = info[FRAME_REGISTER] & 15;
    return !number || registers->Rip - base - entry->BeginAddress < info[PROLOGUE_SIZE] ||
           is_on_stack(interrupt, (&registers->Rax)[number]);
}

/* Only a function that calls nothing and has no frame may lack an entry. */
static bool step(CONTEXT *registers, uintptr_t base, RUNTIME_FUNCTION *entry, bool is_innermost) {
    uintptr_t before = registers->Rsp;
    if (entry) {
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, base, registers->Rip, entry, registers, &(void *){NULL},
                         &(DWORD64){0}, NULL);
    } else if (is_innermost) {
        registers->Rip = *(const uintptr_t *)before;
        registers->Rsp += sizeof before;
    }
    return registers->Rsp > before;
}

void backtrace_take(Backtrace *trace, const void *stop_context, const Interrupt *interrupt) {
    CONTEXT registers = ((const SuspendedThread *)stop_context)->registers;
    trace->frames.any.source = MEMORY_PAGES;
    trace->frames.count = 0;
    size_t without_start_up = 0;
    NativeModule module = {0};
    /* Where the stack's end is unknown, the system could read beyond it. */
    while (interrupt->extent == EXTENT_EXACT && trace->frames.count < MAX_NATIVE_FRAMES &&
           is_on_stack(interrupt, registers.Rsp) &&
           (registers.Rip - module.start < module.end - module.start ||
            native_module_at(registers.Rip, &module))) {
        RUNTIME_FUNCTION *entry =
            last_entry(module.start, find_entry(&module, registers.Rip), true);
        const RUNTIME_FUNCTION *start = last_entry(module.start, entry, false);
        NativeFrame frame = {start ? module.start + start->BeginAddress : registers.Rip,
                             registers.Rip};
        if (!VEC_PUSH(&trace->frames, frame))
            break;
        if (module.start != start_up[0] && module.start != start_up[1])
            without_start_up = trace->frames.count;
        if ((entry && !has_sound_frame(&registers, module.start, entry, interrupt)) ||
            !step(&registers, module.start, entry, trace->frames.count == 1))
            break;
    }
    trace->complete = !registers.Rip && trace->frames.count;
    if (trace->complete)
        trace->frames.count = without_start_up;
}

/* The executable's name is looked up now, since that takes a lock. */
static void open_once(void) {
    start_up[0] = (uintptr_t)GetModuleHandleW(L"ntdll.dll");
    start_up[1] = (uintptr_t)GetModuleHandleW(L"kernel32.dll");
    symbol_file_name("");
    is_open = true;
}

Status backtraces_open(void) {
    static Once once = ONCE_INIT;
    run_once(&once, open_once);
    return STATUS_OK;
}

bool backtraces_are_open(void) {
    return is_open;
}
