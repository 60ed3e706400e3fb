/* The on_* functions run in the signal handler: no locks, malloc or stdio. */
#include "core/os/ticker.h"

#include "core/base/units.h"
#include "core/os/clock.h"
#include "core/os/machine.h"
#include "core/os/perf.h"
#include "core/os/slots.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* A wait that ends this soon after we broke it was not retried in C. */
#define PROMPT_RETURN (200 * NS_PER_MICROSECOND)
#define LONGEST_DELAY (3600 * NS_PER_SECOND)

/* How much time may wait for a kernel tick to claim it, in kernel ticks. */
enum { LONGEST_BACKLOG = 10 };

typedef struct {
    bool created;
    timer_t id;
} Timer;

struct Ticker {
    TickerClock clock;
    int64_t interval;
    int64_t kernel_tick;
    TickHandler handler;
    void *context;
    Slot *slot;
    Timer cpu_timer;
    Timer wall_timer;
    PerfEvent perf;
    bool inherited;
    int64_t charged_until; /* on the ticker's clock */

    int64_t last_perf_tick;
    int64_t system_time;

    atomic_bool resting;
    bool waiting; /* the last tick broke a wait */
    int64_t cpu_at_wait;
    int64_t delay; /* until the next wall tick */
};

static void set_timer(const Timer *timer, int64_t first, int64_t period) {
    struct itimerspec setting = {.it_value = {first / NS_PER_SECOND, first % NS_PER_SECOND},
                                 .it_interval = {period / NS_PER_SECOND, period % NS_PER_SECOND}};
    timer_settime(timer->id, 0, &setting, NULL);
}

/* perf ticks stand for user time. A period that ends in the kernel gives no tick, and its time
 * waits for a CPU timer tick that found the thread there too. */
static int64_t weigh_beside_perf(Ticker *ticker, TickSource source, int64_t now) {
    if (source == SOURCE_PERF) {
        int64_t gap = now - ticker->last_perf_tick;
        ticker->last_perf_tick = now;
        return gap < ticker->interval * 3 / 2 ? gap : ticker->interval;
    }
    int64_t system_time = clock_thread_system();
    bool in_kernel = system_time - ticker->system_time > ticker->kernel_tick / 2;
    ticker->system_time = system_time;
    /* On average, half an interval is the next perf tick's. */
    int64_t backlog = now - ticker->charged_until - ticker->interval / 2;
    return in_kernel || backlog > LONGEST_BACKLOG * ticker->kernel_tick ? backlog : 0;
}

static void on_cpu_signal(void *context, TickSource source, const void *signal_context) {
    Ticker *ticker = context;
    int64_t now = clock_thread_cpu();
    Tick tick = {.signal_context = signal_context};
    tick.weight =
        ticker->perf.open ? weigh_beside_perf(ticker, source, now) : now - ticker->charged_until;
    if (tick.weight > 0) {
        ticker->charged_until += tick.weight;
        ticker->handler(ticker->context, &tick);
    }
}

static void on_wall_signal(void *context, TickSource source, const void *signal_context) {
    Ticker *ticker = context;
    if (source == SOURCE_CPU_TIMER && !ticker->waiting)
        return;
    int64_t now = clock_monotonic();
    Tick tick = {.signal_context = signal_context, .resting = machine_broke_a_wait(signal_context)};
    tick.weight = now - ticker->charged_until;
    int64_t cpu = ticker->waiting || tick.resting ? clock_thread_cpu() : 0;
    if (ticker->waiting && !tick.resting && tick.weight > cpu - ticker->cpu_at_wait) {
        tick.waited = tick.weight - (cpu - ticker->cpu_at_wait);
        tick.weight -= tick.waited;
    }
    ticker->charged_until = now;
    ticker->cpu_at_wait = cpu;
    ticker->waiting = tick.resting;
    ticker->resting = tick.resting;
    ticker->handler(ticker->context, &tick);
    if (!tick.resting) {
        ticker->delay = ticker->interval;
        set_timer(&ticker->wall_timer, ticker->delay, 0);
    }
}

static void on_fork(void *context) {
    Ticker *ticker = context;
    perf_close(&ticker->perf, false);
    ticker->cpu_timer.created = false;
    ticker->wall_timer.created = false;
    ticker->resting = false;
    ticker->inherited = true;
}

int64_t ticker_wait_ended(Ticker *ticker) {
    if (!atomic_exchange(&ticker->resting, false))
        return 0;
    ticker->waiting = false;
    atomic_signal_fence(memory_order_seq_cst);
    int64_t waited = clock_monotonic() - ticker->charged_until;
    ticker->charged_until += waited;
    /* Lua code that retries with the whole timeout ends only if we wait longer each time. */
    if (waited >= PROMPT_RETURN)
        ticker->delay = ticker->interval;
    else if (ticker->delay < LONGEST_DELAY)
        ticker->delay *= 2;
    ticker->cpu_at_wait = clock_thread_cpu();
    atomic_signal_fence(memory_order_seq_cst);
    ticker->waiting = waited < PROMPT_RETURN;
    set_timer(&ticker->wall_timer, ticker->delay, 0);
    return waited;
}

static Status create_timer(Ticker *ticker, Timer *timer, clockid_t clock, TickSource source) {
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID,
                             .sigev_signo = TICK_SIGNAL,
                             .sigev_value = slot_address(ticker->slot, source)};
    event._sigev_un._tid = gettid();
    timer->created = timer_create(clock, &event, &timer->id) == 0;
    return timer->created ? STATUS_OK : errno;
}

static Status start(Ticker *ticker) {
    bool wall = ticker->clock == TICKER_WALL;
    Status status =
        create_timer(ticker, &ticker->cpu_timer, CLOCK_THREAD_CPUTIME_ID, SOURCE_CPU_TIMER);
    if (!status && wall)
        status = create_timer(ticker, &ticker->wall_timer, CLOCK_MONOTONIC, SOURCE_WALL_TIMER);
    if (status)
        return status;
    if (!wall && ticker->interval < ticker->kernel_tick)
        ticker->perf = perf_open(ticker->interval, TICK_SIGNAL);
    ticker->system_time = clock_thread_system();
    ticker->charged_until = wall ? clock_monotonic() : clock_thread_cpu();
    ticker->last_perf_tick = ticker->charged_until;
    if (ticker->perf.open) {
        slot_watch(ticker->slot, ticker->perf.descriptor);
        perf_enable(&ticker->perf);
    }
    if (wall)
        set_timer(&ticker->wall_timer, ticker->interval, 0);
    set_timer(&ticker->cpu_timer, ticker->interval, ticker->interval);
    return STATUS_OK;
}

Status ticker_open(TickerClock clock, int64_t interval, TickHandler handler, void *context,
                   Ticker **ticker) {
    Ticker *opened = malloc(sizeof *opened);
    if (!opened)
        return ENOMEM;
    *opened = (Ticker){.clock = clock,
                       .interval = interval,
                       .delay = interval,
                       .kernel_tick = clock_kernel_tick(),
                       .handler = handler,
                       .context = context};
    SlotListener listener = {clock == TICKER_WALL ? on_wall_signal : on_cpu_signal, on_fork,
                             opened};
    Status status = slot_open(listener, &opened->slot);
    if (!status)
        status = start(opened);
    if (status)
        ticker_close(opened);
    else
        *ticker = opened;
    return status;
}

void ticker_close(Ticker *ticker) {
    if (ticker->slot)
        slot_close(ticker->slot);
    perf_close(&ticker->perf, true);
    if (ticker->cpu_timer.created)
        timer_delete(ticker->cpu_timer.id);
    if (ticker->wall_timer.created)
        timer_delete(ticker->wall_timer.id);
    free(ticker);
}

bool ticker_uses_perf(const Ticker *ticker) {
    return ticker->perf.open;
}

bool ticker_inherited(const Ticker *ticker) {
    return ticker->inherited;
}
