/*
 * weft: virtual threads for every language that can call C.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Generated from src/ffi by `cargo build`. Do not edit.
 *
 * These rules hold for every call:
 *
 * - Success is 0 or a count. Failure is a negative errno value, which weft_strerror explains. A call
 *   that fails has changed nothing.
 * - It may be made on a virtual thread, which a wait parks, or on an OS thread, which a wait blocks.
 * - Times are nanoseconds. A timeout of WEFT_FOREVER never runs out, 0 only tries, and any other
 *   negative one is -EINVAL. One that runs out gives -ETIMEDOUT.
 * - In a cancelled thread, a call that takes a timeout gives -ECANCELED, unless it says otherwise.
 * - A NULL where an object is needed gives -EINVAL.
 * - A call that this platform cannot make gives -ENOTSUP.
 * - On Windows, errors are the values in errno.h, never Winsock's. A socket's descriptor is its SOCKET,
 *   cast to int, and a file's is the C library's.
 * - An options struct begins with its own sizeof. A field left 0, or a NULL pointer to the struct,
 *   selects the default. A wrong size or an unknown flag gives -EINVAL.
 * - The default runtime starts at first use. If a WEFT_* variable has a bad value, a message on stderr
 *   names it, and the call that needed the runtime gives -EINVAL.
 */

#ifndef WEFT_H
#define WEFT_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The C library lets compilers keep errno's address across calls, but a thread can come back from a wait
 * on another OS thread. This definition asks for the address each time. On Windows the C library's own does.
 */
#ifndef _WIN32
#undef errno
#define errno (*weft_errno_location())
#endif

/*
 * Windows's errno.h lacks this one. It has the value of WSAESHUTDOWN.
 */
#if defined(_WIN32) && !defined(ESHUTDOWN)
#define ESHUTDOWN 10058
#endif

/**
 * The version of this header. weft_version gives that of the library.
 */
#define WEFT_VERSION "0.1.0"
#define WEFT_VERSION_MAJOR 0
#define WEFT_VERSION_MINOR 1
#define WEFT_VERSION_PATCH 0

/**
 * A host's name could not be looked up. Calls return it negated, like an errno value.
 */
#define WEFT_ELOOKUP 4096

/**
 * The most helper OS threads in the process. Calls beyond that many queue.
 */
#define WEFT_HELPERS_MAX 512

/**
 * For `spin_ns`: a carrier that finds no work sleeps at once.
 */
#define WEFT_NO_SPIN -1

/**
 * A read or an accept would not block.
 */
#define WEFT_READABLE 1

/**
 * A write would not block.
 */
#define WEFT_WRITABLE 2

/**
 * For people. The layout may change.
 */
#define WEFT_FORMAT_TEXT 0

#define WEFT_FORMAT_JSON 1

/**
 * Ready threads of high priority run before the runtime's others, but a carrier gives those one turn in 9.
 */
#define WEFT_PRIORITY_HIGH 1

#define WEFT_PRIORITY_NORMAL 0

/**
 * Threads of low priority run when a carrier has nothing else to do, and otherwise get one turn in 33.
 */
#define WEFT_PRIORITY_LOW -1

/**
 * The thread is blocked in the OS.
 */
#define WEFT_PIN_BLOCKED 1

/**
 * The thread waits in weft, inside a pin region.
 */
#define WEFT_PIN_WAITING 2

/**
 * The thread computes without yielding.
 */
#define WEFT_PIN_BUSY 3

/**
 * A runtime needs another spare and cannot have it. The event's other fields are empty.
 */
#define WEFT_PIN_NO_SPARE 4

/**
 * The runtime starts no OS thread. Its threads run one at a time, inside weft_runtime_run.
 */
#define WEFT_RUNTIME_HOSTED 1

/**
 * For a hosted runtime: its clock stands still while threads run, and jumps to the next timer when none is ready.
 * weft_now, sleeps, timeouts and scope deadlines in its threads all follow it.
 */
#define WEFT_RUNTIME_VIRTUAL_TIME 2

/**
 * For a hosted runtime: virtual time that does not jump in a run with a budget, and so is left to
 * weft_runtime_advance.
 */
#define WEFT_RUNTIME_MANUAL_TIME 8

/**
 * A pinned carrier gets no spare. With one carrier, no two threads then run at once.
 */
#define WEFT_RUNTIME_NO_SPARES 4

/**
 * Every child runs to its end. The result is the first failure, or 0.
 */
#define WEFT_SCOPE_WAIT_ALL 0

/**
 * The first failure cancels the other children, and is the result. Without one the result is 0.
 */
#define WEFT_SCOPE_FAIL_FAST 1

/**
 * The first success cancels the other children, and is the result. Without one the result is the first
 * failure, or -ECHILD if there were no children.
 */
#define WEFT_SCOPE_FIRST_SUCCESS 2

/**
 * The case is never ready, which switches it off without moving the others.
 */
#define WEFT_CASE_NONE 0

/**
 * Sends `item` on `chan`.
 */
#define WEFT_CASE_SEND 1

/**
 * Receives from `chan` into `item`.
 */
#define WEFT_CASE_RECV 2

/**
 * `item` is a weft_future, and the case is ready once that is finished.
 */
#define WEFT_CASE_FUTURE 3

/**
 * `handle` is a weft_socket, and the case is ready when a read or an accept would not wait. It reads nothing.
 */
#define WEFT_CASE_READABLE 4

/**
 * `handle` is a weft_socket, and the case is ready when it has room for a write.
 */
#define WEFT_CASE_WRITABLE 5

/**
 * The most buffers in one weft_socket_writev.
 */
#define WEFT_BUFFERS_MAX 1024

/**
 * The timeout that never runs out.
 */
#define WEFT_FOREVER -1

/**
 * The thread stays on the OS thread where it first runs, and waits whenever that one is pinned.
 */
#define WEFT_SPAWN_STAY 1

/**
 * The thread shares its stack with others. While it is parked or has yielded, only the bytes that it uses are
 * kept, elsewhere, so NO OTHER THREAD MAY USE A POINTER TO ITS LOCALS. It can pass such pointers to every weft
 * call, except as the argument of another thread, helper or callback. That, and a lock, counter or future on its
 * stack, gives -EINVAL.
 */
#define WEFT_SPAWN_COMPACT 2

/**
 * The thread does not run until weft_start.
 */
#define WEFT_SPAWN_UNSTARTED 4

/**
 * The most bytes in a thread's name, or in its prefix.
 */
#define WEFT_NAME_MAX 1024

/**
 * A queue of items of one size, which are copied in and out. Senders are served in the order in which they
 * came, and so are receivers.
 */
typedef struct weft_chan weft_chan;

/**
 * A set of carriers, and the threads that run on them.
 */
typedef struct weft_runtime weft_runtime;

/**
 * A group of threads, its children, which all end before it is closed. The thread that opens it is its owner.
 */
typedef struct weft_scope weft_scope;

/**
 * Where a socket is.
 */
typedef struct weft_address {
    /**
     * The system's `struct sockaddr`.
     */
    uint64_t storage[16];
    /**
     * How many of its bytes count.
     */
    uint32_t len;
} weft_address;

/**
 * A thread's body. What it returns is the result of weft_join.
 */
typedef void *(*weft_fn)(void *arg);

/**
 * A semaphore, with no permits when zeroed. Waiters are served strictly in order, so a large request holds up
 * smaller ones behind it and never starves.
 */
typedef struct weft_sem {
    uint64_t opaque[8];
} weft_sem;

/**
 * Counts work that is not done. When the count reaches 0, every waiter is woken.
 */
typedef struct weft_waitgroup {
    uint64_t opaque[8];
} weft_waitgroup;

/**
 * A flag that threads can wait for. It is not set when zeroed.
 */
typedef struct weft_event {
    uint64_t opaque[8];
} weft_event;

/**
 * A meeting point for a number of threads, which can be used again and again.
 */
typedef struct weft_barrier {
    uint64_t opaque[8];
} weft_barrier;

/**
 * Holds at most one permit, for building other primitives. It has none when zeroed. Waiters are served in order.
 */
typedef struct weft_parker {
    uint64_t opaque[8];
} weft_parker;

typedef struct weft_fd_wait {
    int fd;
    /**
     * WEFT_READABLE, WEFT_WRITABLE or both.
     */
    int events;
    /**
     * Set to those that are ready.
     */
    int ready;
} weft_fd_wait;

typedef struct weft_fd_edge {
    int fd;
    /**
     * WEFT_READABLE, WEFT_WRITABLE or both. Errors and hang-ups count as either, and urgent data as the first.
     */
    int events;
    /**
     * Set by weft_edge_mark.
     */
    uint64_t mark;
} weft_fd_edge;

/**
 * A result that is given once, from any thread, and wakes every waiter. It is unfinished when zeroed, and must
 * stay valid until the calls that wait for it have returned.
 */
typedef struct weft_future {
    uint64_t opaque[8];
} weft_future;

/**
 * Returns a block, or NULL. `size` is not 0, and `alignment` is a power of two.
 */
typedef void *(*weft_alloc_fn)(void *context, size_t size, size_t alignment);

/**
 * It gets the size and alignment that the block was asked for with.
 */
typedef void (*weft_free_fn)(void *context, void *block, size_t size, size_t alignment);

/**
 * A thread's handle, which is also its id. 0 is never valid, and none is used twice.
 */
typedef uint64_t weft_thread;

typedef void (*weft_wake_fn)(void *arg);

/**
 * A turn that has taken a frame past its budget.
 */
typedef struct weft_overrun {
    /**
     * The thread may have ended since.
     */
    weft_thread thread;
    /**
     * Empty if it has none. It is valid during the callback.
     */
    const char *name;
    /**
     * How long the thread ran without parking or yielding.
     */
    int64_t turn_ns;
    /**
     * How long after the end of the budget it stopped.
     */
    int64_t excess_ns;
} weft_overrun;

typedef void (*weft_overrun_fn)(void *arg, const struct weft_overrun *overrun);

/**
 * One piece of a loop: the indexes from `begin` up to, but not including, `end`. A negative result stops the loop.
 */
typedef int (*weft_range_fn)(void *arg, size_t begin, size_t end);

typedef struct weft_spawn_options {
    /**
     * sizeof(weft_spawn_options).
     */
    uint32_t size;
    /**
     * WEFT_SPAWN_* flags.
     */
    uint32_t flags;
    /**
     * It is copied.
     */
    const char *name;
    /**
     * Rounded up to a power of two from 16 KiB (64 on Windows) to 1 GiB. The default is 256 KiB.
     * Only pages that the thread touches take memory.
     */
    size_t stack_size;
    /**
     * The default is the caller's own runtime, or else the default one.
     */
    struct weft_runtime *runtime;
    /**
     * If set, the counter's value is appended to the name, and the counter is atomically incremented.
     */
    uint64_t *name_counter;
    /**
     * A WEFT_PRIORITY_* value. It has no effect while the thread has to stay on its OS thread.
     */
    int64_t priority;
} weft_spawn_options;

/**
 * Names a value that each thread has its own of, OS threads included. It is ready when zeroed, needs no destroy
 * call, and may be freed while threads still have values for it.
 *
 *     static weft_key buffer = {.destructor = free};
 */
typedef struct weft_key {
    /**
     * If set, it is called on each thread that ends with a value other than NULL, before the thread can be
     * joined. It may wait. Keys go in the reverse order of their first use. `exit` calls none.
     */
    void (*destructor)(void *value);
    /**
     * Private.
     */
    uint64_t id;
} weft_key;

/**
 * A lock that its owner may hold across any wait. Like every struct with an `opaque` field, it is ready when
 * zeroed, needs no destroy call, and must not be moved while in use. A thread that it has woken may free it at once.
 *
 * Waiters are woken in order. A running thread may overtake the first, but after four such losses the first is
 * handed the mutex.
 */
typedef struct weft_mutex {
    uint64_t opaque[8];
} weft_mutex;

/**
 * A weft_mutex that its owner may lock again, and must unlock as often.
 */
typedef struct weft_reentrant_mutex {
    uint64_t opaque[8];
} weft_reentrant_mutex;

/**
 * A condition variable. It wakes threads in the order in which they began to wait, and never spuriously.
 */
typedef struct weft_cond {
    uint64_t opaque[8];
} weft_cond;

/**
 * A lock for many readers or one writer. They are served in the order in which they came, so neither side
 * starves, and a reader that locks again can deadlock with a writer that came in between.
 */
typedef struct weft_rwlock {
    uint64_t opaque[8];
} weft_rwlock;

/**
 * Lets one thread do something while all others who need it wait, as they would for a weft_mutex.
 */
typedef struct weft_once {
    uint64_t opaque[8];
} weft_once;

/**
 * A carrier has been pinned for as long as the threshold. The pointers are never NULL, and are valid during the
 * callback.
 */
typedef struct weft_pin_event {
    /**
     * sizeof(weft_pin_event), in the library's version.
     */
    uint32_t size;
    /**
     * A WEFT_PIN_* value.
     */
    uint32_t kind;
    /**
     * 0 for a task that runs on the carrier's own stack.
     */
    weft_thread thread;
    const char *name;
    /**
     * Such as "read". It is empty if there is none.
     */
    const char *system_call;
    /**
     * One line for each frame.
     */
    const char *stack;
    /**
     * So far. The pin may still last.
     */
    int64_t duration_ns;
    /**
     * How many pins its site has had, with this one.
     */
    uint64_t count;
    /**
     * The same for all pins at one place in the program.
     */
    uint32_t site;
    uint32_t carrier;
} weft_pin_event;

typedef void (*weft_pin_fn)(const struct weft_pin_event *event, void *context);

/**
 * `carrier` is what weft_carrier gives for the threads that it runs.
 */
typedef void (*weft_carrier_fn)(void *context, int carrier);

/**
 * For the carriers of one runtime, spares included. Everything is copied.
 */
typedef struct weft_carrier_options {
    /**
     * sizeof(weft_carrier_options).
     */
    uint32_t size;
    /**
     * The length of `cpus`, and the default number of carriers.
     */
    uint32_t cpu_count;
    /**
     * Carrier i runs only on cpus[i % cpu_count], and a spare on any of them.
     */
    const uint32_t *cpus;
    /**
     * Carrier i is named "NAME-i", of which Linux keeps 15 bytes. The default is "weft".
     */
    const char *name;
    /**
     * Called on the carrier's OS thread, before it runs any thread.
     */
    weft_carrier_fn on_start;
    /**
     * Called on the carrier's OS thread as it ends: when a spare retires, and before weft_runtime_free returns.
     */
    weft_carrier_fn on_stop;
    void *context;
    /**
     * How long a carrier looks for work before it sleeps: at most a second. The default adapts, up to 50 us.
     */
    int64_t spin_ns;
} weft_carrier_options;

typedef struct weft_runtime_options {
    /**
     * sizeof(weft_runtime_options).
     */
    uint32_t size;
    /**
     * WEFT_RUNTIME_* flags.
     */
    uint32_t flags;
    /**
     * At most 1,024. The default is one for each CPU that the process may use. A hosted runtime has one.
     */
    uint32_t carriers;
    /**
     * For a hosted runtime. If it is not 0, the order of ready threads and the choices of weft_select are drawn
     * from it, and replay exactly.
     */
    uint64_t seed;
    /**
     * How many spares may stand in for pinned carriers: at most 16,384, and 256 by default.
     */
    uint64_t max_spares;
    /**
     * Names, CPUs and callbacks for its carriers. A hosted runtime takes none.
     */
    const struct weft_carrier_options *carrier_options;
} weft_runtime_options;

/**
 * A runtime's counters. They are read one by one while it runs.
 */
typedef struct weft_stats {
    /**
     * Set this to sizeof(weft_stats).
     */
    uint32_t size;
    /**
     * Carriers, not counting spares.
     */
    uint32_t carriers;
    /**
     * Spares that exist now.
     */
    uint32_t spares;
    /**
     * weft_carrier is always below this.
     */
    uint32_t carrier_limit;
    /**
     * Threads that have not ended.
     */
    uint64_t live;
    uint64_t spawned;
    /**
     * How often a thread has parked, yielded or ended.
     */
    uint64_t switches;
    /**
     * Threads that one carrier has taken from another.
     */
    uint64_t steals;
    /**
     * How often a thread has held its carrier past the threshold, or overrun a frame's budget.
     */
    uint64_t pins;
    /**
     * How often a pinned carrier has needed a spare when no more could be had.
     */
    uint64_t spare_shortages;
    /**
     * Stacks in the whole process that have memory behind them: in use, or kept for reuse.
     */
    uint64_t stacks;
    /**
     * The sum of their sizes. Only the pages that were touched take memory.
     */
    uint64_t stack_bytes;
} weft_stats;

typedef struct weft_scope_options {
    /**
     * sizeof(weft_scope_options).
     */
    uint32_t size;
    /**
     * One of WEFT_SCOPE_*.
     */
    uint32_t policy;
    /**
     * A time on the clock of weft_now. Children that have not ended by then are cancelled, and the result is
     * -ETIMEDOUT. 0 and WEFT_FOREVER mean none.
     */
    int64_t deadline;
    /**
     * How many children it may have at once. Further forks wait, first come, first served. 0 means any number.
     */
    size_t limit;
    /**
     * For thread dumps. It is copied.
     */
    const char *name;
    /**
     * Where children run. The default is the owner's runtime, or else the default one.
     */
    struct weft_runtime *runtime;
} weft_scope_options;

/**
 * The body of a scope's child. A negative result is a failure, and any other a success.
 */
typedef int (*weft_task_fn)(void *arg);

/**
 * One operation of a select. Fields that its kind does not use are ignored.
 */
typedef struct weft_case {
    /**
     * WEFT_CASE_*.
     */
    uint32_t kind;
    /**
     * Set in the chosen case to what the operation alone would have returned, such as 0 or -EPIPE.
     */
    int result;
    struct weft_chan *chan;
    void *item;
    /**
     * For a kind whose object is a handle.
     */
    uint64_t handle;
} weft_case;

/**
 * A socket's handle. 0 is never valid, and none is used twice: every call gives -EBADF for a closed one. The
 * calls below can also give whatever error the system call of the same name does.
 */
typedef uint64_t weft_socket;

typedef struct weft_buffer {
    const void *data;
    size_t len;
} weft_buffer;

/**
 * It is given a thread, and a range of memory that is aligned for pointers.
 */
typedef void (*weft_stack_fn)(void *context, weft_thread thread, void *low, void *high);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Stores up to `capacity` addresses of a name or a number, best first, and returns how many it has stored.
 *
 * Errors: -WEFT_ELOOKUP; -EINVAL for an empty name.
 */
int weft_resolve(struct weft_address *out,
                 size_t capacity,
                 const char *host,
                 uint16_t port,
                 int64_t timeout_ns);

/**
 * Writes "127.0.0.1:80", "[::1]:80" or a Unix socket's path as snprintf would, and returns its whole length.
 *
 * Errors: -EAFNOSUPPORT; -EINVAL.
 */
int weft_address_format(const struct weft_address *address, char *buf, size_t len);

/**
 * Runs `call(arg)` on a helper OS thread while the caller waits, and stores its result unless `result` is NULL.
 * errno goes to the helper and comes back. A cancel does not stop it, nor any of the file calls.
 *
 * Errors: -EINVAL, also if `arg` is a compact caller's local; -EAGAIN if there is no helper and none can start.
 */
int weft_blocking(weft_fn call,
                  void *arg,
                  void **result);

/**
 * open(2) with O_CLOEXEC, on a helper. It returns an ordinary descriptor.
 */
int weft_file_open(const char *path, int flags, uint32_t mode);

/**
 * Reads `len` bytes at `offset`, or fewer if the file ends or fails first, and returns the count.
 */
ptrdiff_t weft_file_read(int fd, void *buf, size_t len, int64_t offset);

/**
 * Writes all of `len` at `offset`, and returns it. If it is stopped part-way it returns the count so far, and a
 * call for the rest tells why. As with pwrite, O_APPEND makes Linux, and no other OS, ignore `offset`.
 *
 * Errors: -ENOSPC on a full disk, and the others of pwrite.
 */
ptrdiff_t weft_file_write(int fd,
                          const void *buf,
                          size_t len,
                          int64_t offset);

/**
 * fsync, on a helper.
 */
int weft_file_sync(int fd);

/**
 * close, on a helper. The descriptor is gone even after an error, which tells of data that was not written.
 */
int weft_file_close(int fd);

/**
 * Makes a channel that holds up to `capacity` items. With 0, each send waits for its receiver.
 *
 * Errors: -ENOMEM; -EINVAL, also if the buffer's size overflows.
 */
int weft_chan_new(struct weft_chan **out, size_t item_size, size_t capacity);

/**
 * Makes a channel whose buffer grows, so that a send never waits.
 *
 * Errors: -ENOMEM; -EINVAL.
 */
int weft_chan_new_unbounded(struct weft_chan **out, size_t item_size);

/**
 * Errors: -EPIPE once it is closed; -ETIMEDOUT; -ECANCELED; -ENOMEM if an unbounded one cannot grow; -EINVAL.
 */
int weft_chan_send(struct weft_chan *chan, const void *item, int64_t timeout_ns);

/**
 * Errors: -EPIPE once it is closed and empty; -ETIMEDOUT; -ECANCELED; -EINVAL.
 */
int weft_chan_recv(struct weft_chan *chan, void *item, int64_t timeout_ns);

/**
 * Returns how many items it holds, or INT_MAX if there are more.
 *
 * Errors: -EINVAL.
 */
int weft_chan_len(struct weft_chan *chan);

/**
 * Makes every send fail, those that wait included. The items that it holds can still be received.
 *
 * Errors: -EPIPE if it is closed already; -EINVAL.
 */
int weft_chan_close(struct weft_chan *chan);

/**
 * Frees a channel that nobody waits on, with any items in it. NULL is ignored.
 */
void weft_chan_free(struct weft_chan *chan);

/**
 * Takes all of `permits`, or none.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
 */
int weft_sem_acquire(struct weft_sem *sem, uint32_t permits, int64_t timeout_ns);

/**
 * Errors: -EOVERFLOW if it would hold more than UINT32_MAX; -EINVAL.
 */
int weft_sem_release(struct weft_sem *sem, uint32_t permits);

/**
 * Errors: -EOVERFLOW if the count would pass UINT32_MAX; -EINVAL.
 */
int weft_waitgroup_add(struct weft_waitgroup *group, uint32_t count);

/**
 * Takes one off the count.
 *
 * Errors: -EINVAL, also if the count is 0.
 */
int weft_waitgroup_done(struct weft_waitgroup *group);

/**
 * Waits until the count is 0.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
 */
int weft_waitgroup_wait(struct weft_waitgroup *group, int64_t timeout_ns);

/**
 * Sets the event, and wakes every waiter, even if it is reset at once.
 *
 * Errors: -EINVAL.
 */
int weft_event_set(struct weft_event *event);

/**
 * Errors: -EINVAL.
 */
int weft_event_reset(struct weft_event *event);

/**
 * Returns 1 if it is set, and otherwise 0.
 *
 * Errors: -EINVAL.
 */
int weft_event_is_set(struct weft_event *event);

/**
 * Waits until it is set.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
 */
int weft_event_wait(struct weft_event *event, int64_t timeout_ns);

/**
 * Waits until `parties` threads are here. Returns 1 in the last to come, and 0 in the others. A thread whose
 * wait fails does not count, and the others go on waiting.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EINVAL, also if `parties` is 0 or differs from that of those who wait.
 */
int weft_barrier_wait(struct weft_barrier *barrier, uint32_t parties, int64_t timeout_ns);

/**
 * Waits for the permit, and takes it. It never returns spuriously.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
 */
int weft_park(struct weft_parker *parker, int64_t timeout_ns);

/**
 * Gives the permit. Permits do not add up.
 *
 * Errors: -EINVAL.
 */
int weft_unpark(struct weft_parker *parker);

/**
 * Waits until a descriptor is ready for some of `events`, and returns those. After an error or a hang-up that is
 * all of them. As with poll, closing the descriptor does not end the wait.
 *
 * Errors: -EBADF; -EINVAL if `events` is 0.
 */
int weft_wait_fd(int fd,
                 int events,
                 int64_t timeout_ns);

/**
 * weft_wait_fd for several descriptors. It sets `ready` in each, and returns in how many that is not 0.
 */
int weft_wait_fds(struct weft_fd_wait *fds, size_t count, int64_t timeout_ns);

/**
 * Describes every thread in the process, without stopping any: its state, what it waits for, and its stack.
 * It points out deadlocks. `format` is a WEFT_FORMAT_* value. `*out` is UTF-8, and is for weft_text_free.
 *
 * Errors: -EINVAL; -ENOMEM; -EAGAIN if the OS has no thread to give.
 */
int weft_dump(char **out, uint32_t format);

/**
 * Lists the places where carriers have been pinned, by the time that each has cost. It is called as weft_dump is.
 */
int weft_pin_summary(char **out,
                     uint32_t format);

/**
 * Frees the result of weft_dump or weft_pin_summary. NULL is ignored.
 */
void weft_text_free(char *text);

/**
 * Replaces the signal's handler with one that has a dump printed on stderr, as WEFT_DUMP_SIGNAL does.
 *
 * Errors: -EINVAL for a signal that cannot be caught or that reports a fault; -EAGAIN.
 */
int weft_dump_on_signal(int signal_number);

/**
 * Notes in `edge->mark` what has happened to `edge->fd` so far. Call it before an attempt that does not block,
 * and weft_edge_wait if that fails. A loop of these costs less than one of weft_wait_fd. This call is
 * async-signal-safe.
 *
 * Errors: -EINVAL; -EBADF if the number is negative.
 */
int weft_edge_mark(struct weft_fd_edge *edge);

/**
 * Waits until another attempt is worth making, because a descriptor may have become ready since its mark was
 * set. Descriptors may be closed between waits without notice.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EINVAL; -EBADF; -ENOMEM.
 */
int weft_edge_wait(const struct weft_fd_edge *edges, size_t count, int64_t timeout_ns);

/**
 * Ends each weft_edge_wait whose mark for `fd` was set before this call.
 *
 * Errors: -EBADF; -ENOMEM.
 */
int weft_edge_announce(int fd);

/**
 * Explains a result of any weft call. The text is static, and never NULL.
 */
const char *weft_strerror(int code);

/**
 * Where `errno` is at this moment. This header's `errno` macro calls it.
 */
int *weft_errno_location(void);

/**
 * Errors: -EALREADY if it is finished; -EINVAL.
 */
int weft_future_complete(struct weft_future *future, void *value);

/**
 * Finishes it with `error`, which must be negative.
 *
 * Errors: -EALREADY if it is finished; -EINVAL.
 */
int weft_future_fail(struct weft_future *future, int error);

/**
 * Returns 1 if it has been completed or failed, and otherwise 0.
 *
 * Errors: -EINVAL.
 */
int weft_future_is_done(struct weft_future *future);

/**
 * Waits until it is finished, and stores its value unless `value` is NULL.
 *
 * Errors: the one that it was failed with; -ETIMEDOUT; -ECANCELED; -EINVAL.
 */
int weft_future_wait(struct weft_future *future, void **value, int64_t timeout_ns);

/**
 * Waits until one is finished, in whichever way, and returns its index.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -ENOMEM; -EINVAL, also for no futures or more than 65,536.
 */
int weft_future_wait_any(struct weft_future *const *futures, size_t count, int64_t timeout_ns);

/**
 * Waits until every one is finished, in whichever way.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EINVAL.
 */
int weft_future_wait_all(struct weft_future *const *futures, size_t count, int64_t timeout_ns);

/**
 * Has weft take its heap memory from the host. Make it the first call. Any OS thread may call the two functions,
 * for as long as the process runs, and they must not call weft. Stacks and control blocks are mapped instead.
 *
 * Errors: -EINVAL; -EBUSY once weft has allocated anything, or has an allocator.
 */
int weft_set_allocator(weft_alloc_fn allocate,
                       weft_free_fn release,
                       void *context);

/**
 * Caps the process's threads that have not ended, and the sum of their stack sizes. 0 is no cap. At the first, a
 * spawn gives -EAGAIN, and at the second -ENOMEM. A compact thread has no stack of its own to count.
 *
 * Errors: -EBUSY once there has been a runtime, or the caps have been set.
 */
int weft_set_limits(size_t max_threads,
                    size_t max_stack_bytes);

/**
 * Sets aside what `threads` more threads of `runtime` need, and keeps it for good. While no more than that are
 * alive or unjoined, spawning and switching neither allocate nor map memory, unless a thread has a name or is
 * compact. Calls do not add up: give the most that will be needed. `stack_size` and `runtime` are as in
 * weft_spawn_options.
 *
 * Errors: -EINVAL; -ENOMEM; -EAGAIN.
 */
int weft_reserve(struct weft_runtime *runtime,
                 size_t threads,
                 size_t stack_size);

/**
 * Runs one frame of a hosted runtime: its ready threads run on the caller until none is ready or `budget_ns` of
 * real time is spent. Those that are left run first in the next frame. A budget of 0 gives one thread a turn.
 * With WEFT_FOREVER it runs and waits until all threads have ended. Returns how many threads still live.
 *
 * Any OS thread may call it, one at a time. So may a thread of another runtime, which is pinned meanwhile and
 * whose cancellation is ignored.
 *
 * Errors: -EDEADLK from inside the runtime, or with WEFT_FOREVER under virtual time if the threads all wait for
 * each other; -EBUSY while another OS thread runs it; -EPERM if one of its threads must stay on another OS thread;
 * -EINVAL if it is not hosted.
 */
int weft_runtime_run(struct weft_runtime *runtime,
                     int64_t budget_ns);

/**
 * weft_join for a host: it runs the hosted runtime until `thread`, which was spawned in it, has ended. A plain
 * weft_join does not run it. The timeout is in real time.
 *
 * Errors: those of weft_runtime_run and weft_join; -EINVAL for a live thread of another runtime.
 */
int weft_runtime_join(struct weft_runtime *runtime,
                      weft_thread thread,
                      void **result,
                      int64_t timeout_ns);

/**
 * Stores how long the host may wait before the next run, on the runtime's clock: 0 if a thread is ready or waits
 * for a frame, and WEFT_FOREVER if there is no timer either. For a distant timer the answer is early, never late.
 * It does not look at sockets.
 *
 * Errors: -EDEADLK or -EBUSY during a run; -EINVAL.
 */
int weft_runtime_due(struct weft_runtime *runtime,
                     int64_t *timeout_ns);

/**
 * Returns a descriptor that is readable whenever a hosted runtime needs a run: for a ready thread, a frame, a
 * timer or a socket. Only poll it. weft_runtime_free closes it.
 *
 * Errors: -EDEADLK or -EBUSY during a run; -EMFILE; -EINVAL.
 */
int weft_runtime_fd(struct weft_runtime *runtime);

/**
 * Has `wake(arg)` called when an idle hosted runtime gets work from outside, and when a run or this call leaves
 * work undone. Timers and sockets do not call it. It may be called on any thread, must be brief, and must not
 * call weft. Once it has been replaced, by NULL if need be, or the runtime freed, no call is under way.
 *
 * Errors: -EDEADLK or -EBUSY during a run; -EINVAL.
 */
int weft_runtime_on_wake(struct weft_runtime *runtime,
                         weft_wake_fn wake,
                         void *arg);

/**
 * From the next frame on, has `report` called when one thread's turn ends after the budget, by more than a tenth
 * of it and more than 100 microseconds. The call is the last thing that weft_runtime_run does. NULL ends this.
 *
 * Errors: -EINVAL.
 */
int weft_runtime_on_overrun(struct weft_runtime *runtime,
                            weft_overrun_fn report,
                            void *arg);

/**
 * Moves a virtual clock on by `ns`. The timers that it passes fire in the next run, in order.
 *
 * Errors: -EINVAL, also without virtual time; -EOVERFLOW past 146 years.
 */
int weft_runtime_advance(struct weft_runtime *runtime, int64_t ns);

/**
 * What weft_now returns in the threads of `runtime`. NULL means the caller's own, or else the default one.
 *
 * Errors: -EINVAL.
 */
int64_t weft_runtime_now(struct weft_runtime *runtime);

/**
 * Parks a thread of a hosted runtime until the next frame. A run without a budget begins a new frame whenever
 * no thread is ready.
 *
 * Errors: -ECANCELED; -EPERM outside a hosted runtime; -EDEADLK in a pin region.
 */
int weft_next_frame(void);

/**
 * Moves the calling thread to `runtime`, and stores the one that it leaves unless `from` is NULL. For both, NULL
 * stands for the default runtime. A cancel does not stop it.
 *
 * The thread counts as live in the runtime that it was spawned in until it ends, and can always go back there.
 * Freeing either that one or the one that it is in cancels it.
 *
 * Errors: -EPERM on an OS thread, or if the caller must stay on its OS thread; -ESHUTDOWN; -ENOMEM; -EINVAL.
 */
int weft_hop(struct weft_runtime *runtime,
             struct weft_runtime **from);

/**
 * Calls `body` on pieces that together cover the indexes from `begin` up to `end` once, on as many carriers as are
 * free, and waits for them all. A piece has `grain` indexes, or with 0 as many as balances the load.
 *
 * Pieces run on threads of their own, as in a fail-fast scope. They may wait, even for each other: the rest go on
 * meanwhile. The first negative result cancels the others and is returned. So is -ECANCELED, if a cancel of the
 * caller reaches them. Some pieces may then have run, and some not.
 *
 * Errors: those of weft_spawn; -ECANCELED; -EINVAL if `end` is below `begin`.
 */
int weft_parallel_for(size_t begin,
                      size_t end,
                      size_t grain,
                      weft_range_fn body,
                      void *arg);

/**
 * weft_parallel_for with options for the threads that run the pieces, such as another runtime.
 *
 * Errors: those of weft_parallel_for and weft_spawn_with; -EINVAL for WEFT_SPAWN_UNSTARTED or a name counter.
 */
int weft_parallel_for_with(size_t begin,
                           size_t end,
                           size_t grain,
                           weft_range_fn body,
                           void *arg,
                           const struct weft_spawn_options *options);

/**
 * Starts `count` threads, or on failure none. Thread i runs `entry((char *)args + i * stride)`, and its handle is
 * `out[i]`. All of `out` is written before any can run. If it is NULL they are detached.
 *
 * Errors: those of weft_spawn_with.
 */
int weft_spawn_batch(weft_thread *out,
                     size_t count,
                     weft_fn entry,
                     void *args,
                     size_t stride,
                     const struct weft_spawn_options *options);

/**
 * Changes the caller's priority to a WEFT_PRIORITY_* value, from its next wait or yield on.
 *
 * Errors: -EINVAL; -EPERM on an OS thread.
 */
int weft_set_priority(int priority);

/**
 * The caller's value for `key`, or NULL.
 */
void *weft_local_get(const struct weft_key *key);

/**
 * Sets the caller's value for `key`. The old one is not destroyed.
 *
 * Errors: -EINVAL; -ENOMEM, unless `value` is NULL.
 */
int weft_local_set(struct weft_key *key, void *value);

/**
 * Binds a scoped value, for the caller and for all that runs below the scopes that it opens before
 * weft_unbind. `key` is any address but NULL. The binding hides an outer one of the same key.
 *
 * Errors: -EINVAL; -ENOMEM.
 */
int weft_bind(const void *key, void *value);

/**
 * Undoes the caller's latest weft_bind.
 *
 * Errors: -EPERM if that was not for `key`; -EBUSY while a scope opened since is still open; -EINVAL.
 */
int weft_unbind(const void *key);

/**
 * Stores the value that `key` is bound to, unless `value` is NULL.
 *
 * Errors: -ENOENT if it is not bound; -EINVAL.
 */
int weft_bound(const void *key, void **value);

/**
 * Locks the mutex. A cancel does not interrupt it.
 *
 * Errors: -EDEADLK if the caller holds it; -EINVAL.
 */
int weft_mutex_lock(struct weft_mutex *mutex);

/**
 * Locks the mutex, within a time.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK if the caller holds it; -EINVAL.
 */
int weft_mutex_lock_for(struct weft_mutex *mutex, int64_t timeout_ns);

/**
 * Errors: -EPERM if the caller does not hold it; -EINVAL.
 */
int weft_mutex_unlock(struct weft_mutex *mutex);

/**
 * Locks the mutex, or locks it again. A cancel does not interrupt it.
 *
 * Errors: -EOVERFLOW past 2^32 levels; -EINVAL.
 */
int weft_reentrant_mutex_lock(struct weft_reentrant_mutex *mutex);

/**
 * Errors: -ETIMEDOUT; -ECANCELED; -EOVERFLOW past 2^32 levels; -EINVAL.
 */
int weft_reentrant_mutex_lock_for(struct weft_reentrant_mutex *mutex, int64_t timeout_ns);

/**
 * Undoes one lock.
 *
 * Errors: -EPERM if the caller does not hold it; -EINVAL.
 */
int weft_reentrant_mutex_unlock(struct weft_reentrant_mutex *mutex);

/**
 * Unlocks `mutex` and waits for a signal. The caller holds the mutex again on every return. A wait that fails
 * has not used up a signal.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EPERM if the caller does not hold the mutex; -EINVAL.
 */
int weft_cond_wait(struct weft_cond *cond, struct weft_mutex *mutex, int64_t timeout_ns);

/**
 * Wakes the thread that has waited longest, if there is one.
 *
 * Errors: -EINVAL.
 */
int weft_cond_signal(struct weft_cond *cond);

/**
 * Wakes every thread that waits.
 *
 * Errors: -EINVAL.
 */
int weft_cond_broadcast(struct weft_cond *cond);

/**
 * Locks for reading. A cancel does not interrupt it.
 *
 * Errors: -EDEADLK if the caller is the writer; -EINVAL.
 */
int weft_rwlock_read(struct weft_rwlock *lock);

/**
 * Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK if the caller is the writer; -EINVAL.
 */
int weft_rwlock_read_for(struct weft_rwlock *lock, int64_t timeout_ns);

/**
 * Errors: -EPERM if there is no reader; -EINVAL.
 */
int weft_rwlock_read_unlock(struct weft_rwlock *lock);

/**
 * Locks for writing. A cancel does not interrupt it.
 *
 * Errors: -EDEADLK if the caller is the writer; -EINVAL.
 */
int weft_rwlock_write(struct weft_rwlock *lock);

/**
 * Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK if the caller is the writer; -EINVAL.
 */
int weft_rwlock_write_for(struct weft_rwlock *lock, int64_t timeout_ns);

/**
 * Errors: -EPERM if the caller is not the writer; -EINVAL.
 */
int weft_rwlock_write_unlock(struct weft_rwlock *lock);

/**
 * Returns 0 once the work is done, or 1 if it falls to the caller, who must then call weft_once_leave.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -EDEADLK from inside the work; -EINVAL.
 */
int weft_once_enter(struct weft_once *once, int64_t timeout_ns);

/**
 * Ends the caller's turn. If `done` is 0, the work falls to the next thread that enters.
 *
 * Errors: -EPERM if it is not the caller's turn; -EINVAL.
 */
int weft_once_leave(struct weft_once *once, int done);

/**
 * Calls `work(arg)` unless it has been done, and returns when it has. A cancel does not interrupt it.
 *
 * Errors: -EDEADLK from inside `work`; -EINVAL.
 */
int weft_once_run(struct weft_once *once, weft_fn work, void *arg);

/**
 * Has `callback` called for every pin in every runtime. The calls come one at a time, on an OS thread of weft's,
 * and hold up no carrier. The child of a fork starts with no callbacks.
 *
 * Errors: -EINVAL; -EALREADY for the same callback and context; -EDEADLK from a callback.
 */
int weft_pin_subscribe(weft_pin_fn callback,
                       void *context);

/**
 * Undoes weft_pin_subscribe. When it returns, the callback is not running and will not be called again.
 *
 * Errors: -EINVAL if there is no such subscription; -EDEADLK from a callback.
 */
int weft_pin_unsubscribe(weft_pin_fn callback, void *context);

/**
 * Sets how long a carrier must be pinned to be counted and reported, in every runtime. 0 restores the default,
 * which is WEFT_PIN_THRESHOLD_MS or else 20 ms. It has no effect on when a spare starts.
 *
 * Errors: -EINVAL.
 */
int weft_pin_set_threshold(int64_t ns);

/**
 * Begins a stay region, in which the caller parks as usual but always resumes on the same OS thread. Other
 * threads use that OS thread meanwhile, and the caller waits whenever one of them pins it.
 *
 * Regions of every kind nest, end with their thread at the latest, and do nothing on an OS thread.
 *
 * Errors: -EAGAIN at a depth of 65,535.
 */
int weft_stay_enter(void);

/**
 * Errors: -EPERM outside a stay region.
 */
int weft_stay_leave(void);

/**
 * Returns how many other threads can resume only on the caller's OS thread, and so would wait if the caller blocked
 * it. That is a reason to make a call through weft_blocking. It is 0 on an OS thread and in a pin region, where
 * the caller cannot make way for them.
 */
int weft_stay_count(void);

/**
 * Begins a pin region, in which the caller has its OS thread to itself, as it must while it holds an OS lock.
 * A wait blocks the OS thread, and a spare works in its place. Timeouts and cancels work as usual.
 *
 * Errors: -EAGAIN at a depth of 65,535.
 */
int weft_pin_enter(void);

/**
 * Errors: -EPERM outside a pin region.
 */
int weft_pin_leave(void);

/**
 * Begins a blocking region: a pin region that announces a blocking call. The carrier is replaced at once, and
 * no pin is reported.
 *
 * Errors: -EAGAIN at a depth of 65,535.
 */
int weft_blocking_enter(void);

/**
 * Errors: -EPERM outside a blocking region.
 */
int weft_blocking_leave(void);

/**
 * Yields if the caller has had its carrier for a whole slice, which is 1 to 4 ms, and is not in a pin region.
 * Returns 1 if it yielded, and otherwise 0. It reads no clock, so an inner loop can call it.
 *
 * In a hosted runtime it does read the clock, and also yields once the budget is spent. With a seed, the seed decides.
 */
int weft_checkpoint(void);

/**
 * Starts a runtime besides the default one. In the child of a later fork it gives -EINVAL.
 *
 * Errors: -EINVAL; -ENOMEM; -EAGAIN if the OS has no more threads to give.
 */
int weft_runtime_new(struct weft_runtime **out, const struct weft_runtime_options *options);

/**
 * Cancels a runtime's threads, starts those that were never started, waits for them all to end, and frees it.
 * Their handles can still be joined. From the first call on, spawning into it gives -ESHUTDOWN. The caller's
 * own cancellation is ignored. A hosted runtime's threads run on the caller.
 *
 * Errors: -ETIMEDOUT, after which the threads stay cancelled and it can be called again; -EDEADLK from one of
 * its own threads; -EINVAL; for a hosted runtime, those of weft_runtime_run.
 */
int weft_runtime_free(struct weft_runtime *runtime, int64_t timeout_ns);

/**
 * Reads the counters of `runtime`. NULL means the caller's own, or else the default one.
 *
 * Errors: -EINVAL.
 */
int weft_runtime_stats(struct weft_runtime *runtime, struct weft_stats *stats);

/**
 * Opens a scope, which the caller must close. If the caller ends first, the scope is cancelled and closed then.
 * Cancelling the caller cancels the scope, unless it was opened inside a shield. In the child of a later fork of
 * the process it gives -EINVAL.
 *
 * Errors: -EINVAL; -ENAMETOOLONG; -ENOMEM; with a deadline, those of weft_spawn.
 */
int weft_scope_open(struct weft_scope **out,
                    const struct weft_scope_options *options);

/**
 * Starts a child that runs `task(arg)`, after waiting for room if the scope is at its limit. Any thread may call
 * it. If the scope has been cancelled the child still runs, cancelled from its start.
 *
 * Errors: those of weft_spawn; -ECANCELED if the caller has been cancelled; -ESHUTDOWN once the scope has been
 * joined, and while it is being joined unless the caller is one of its descendants.
 */
int weft_scope_fork(struct weft_scope *scope,
                    weft_task_fn task,
                    void *arg);

/**
 * weft_scope_fork with options, and with a timeout on the wait for room. Unless `out` is NULL it gets the child's
 * handle, which is that of a detached thread.
 *
 * Errors: those of weft_scope_fork and weft_spawn_with; -ETIMEDOUT; -EINVAL for WEFT_SPAWN_UNSTARTED.
 */
int weft_scope_fork_with(struct weft_scope *scope,
                         weft_thread *out,
                         weft_task_fn task,
                         void *arg,
                         const struct weft_spawn_options *options,
                         int64_t timeout_ns);

/**
 * Cancels the scope's children, present and future, and all below them. If that reaches a child before the scope
 * has a result, the result is -ECANCELED. Any thread may call it.
 *
 * Errors: -EINVAL.
 */
int weft_scope_cancel(struct weft_scope *scope);

/**
 * Returns 1 if the scope has been cancelled, by its policy, its deadline or a call, and otherwise 0.
 *
 * Errors: -EINVAL.
 */
int weft_scope_cancelled(const struct weft_scope *scope);

/**
 * Waits until the scope has no children, and stores its result unless `result` is NULL. It then refuses forks,
 * but stays valid until it is closed. A cancel does not interrupt the wait.
 *
 * Errors: -ETIMEDOUT; -EPERM if the caller is not the owner; -EINVAL.
 */
int weft_scope_join(struct weft_scope *scope,
                    int *result,
                    int64_t timeout_ns);

/**
 * Joins the scope, frees it, and returns its result.
 *
 * Errors, which leave it open: -EPERM if the caller is not the owner; -EINVAL.
 */
int weft_scope_close(struct weft_scope *scope);

/**
 * Waits until one of the cases can go ahead, does that one alone, and returns its index. Each of those that are
 * ready is equally likely. A closed channel is ready, with the result -EPIPE, and a closed socket with -EBADF.
 *
 * Errors: -ETIMEDOUT; -ECANCELED; -ENOMEM; -EINVAL, also for more than 65,536 cases.
 */
int weft_select(struct weft_case *cases,
                size_t count,
                int64_t timeout_ns);

/**
 * Listens on a name or a numeric address. "0.0.0.0" is every IPv4 address, and "::" every address. Port 0 is any
 * free port. The socket has SO_REUSEADDR and the system's largest backlog.
 *
 * Errors: -EADDRINUSE; -WEFT_ELOOKUP.
 */
int weft_tcp_listen(weft_socket *out,
                    const char *host,
                    uint16_t port);

/**
 * Connects to the first of the host's addresses that answers. The timeout covers the lookup and all of them.
 * TCP sockets have TCP_NODELAY.
 *
 * Errors: -ECONNREFUSED; -WEFT_ELOOKUP.
 */
int weft_tcp_connect(weft_socket *out, const char *host, uint16_t port, int64_t timeout_ns);

/**
 * Makes a UDP socket at an address, which is given as for weft_tcp_listen.
 */
int weft_udp_bind(weft_socket *out, const char *host, uint16_t port);

/**
 * Makes a UDP socket that talks to one peer, through weft_socket_read and weft_socket_write.
 */
int weft_udp_connect(weft_socket *out, const char *host, uint16_t port, int64_t timeout_ns);

/**
 * Listens on a Unix stream socket. Closing it leaves the file in place. A path that begins with "@" is a name in
 * Linux's abstract namespace.
 *
 * Errors: -EADDRINUSE if the file exists; -ENAMETOOLONG.
 */
int weft_unix_listen(weft_socket *out,
                     const char *path);

/**
 * Connects to a Unix stream socket.
 */
int weft_unix_connect(weft_socket *out, const char *path, int64_t timeout_ns);

/**
 * Makes two Unix stream sockets that are connected to each other, in `out[0]` and `out[1]`.
 */
int weft_socket_pair(weft_socket *out);

/**
 * Takes over a socket's descriptor, and makes it non-blocking. After a failure it is still the caller's.
 *
 * Errors: -EBADF; -ENOTSOCK.
 */
int weft_socket_adopt(weft_socket *out, int fd);

/**
 * Lends the socket's non-blocking descriptor, which is valid until the socket is closed. When a call on it would
 * block, use weft_socket_wait.
 */
int weft_socket_fd(weft_socket socket);

/**
 * As weft_socket_close, but returns the descriptor open and non-blocking, for the caller to close.
 */
int weft_socket_release(weft_socket socket);

/**
 * Closes a socket. Threads that wait on it get -EBADF.
 */
int weft_socket_close(weft_socket socket);

/**
 * Waits for a connection.
 *
 * Errors: -EMFILE or -ENFILE at once if there is no descriptor to be had. The connection stays queued, so pause
 * and call again.
 */
int weft_socket_accept(weft_socket listener,
                       weft_socket *out,
                       int64_t timeout_ns);

/**
 * Waits for some bytes or for one datagram, and returns how many it has stored. 0 is the end of the stream, or
 * the answer to a `len` of 0. What a datagram has beyond `len` is dropped.
 */
ptrdiff_t weft_socket_read(weft_socket socket,
                           void *buf,
                           size_t len,
                           int64_t timeout_ns);

/**
 * Writes all of `len`, and returns it. If it is stopped part-way it returns the count so far, and a call for the
 * rest tells why. It never raises SIGPIPE. Two writes to one stream at the same time can interleave.
 *
 * Errors: -EPIPE or -ECONNRESET if the peer has gone.
 */
ptrdiff_t weft_socket_write(weft_socket socket,
                            const void *buf,
                            size_t len,
                            int64_t timeout_ns);

/**
 * weft_socket_write of several buffers, one after another.
 *
 * Errors: those of weft_socket_write; -EINVAL above WEFT_BUFFERS_MAX.
 */
ptrdiff_t weft_socket_writev(weft_socket socket,
                             const struct weft_buffer *buffers,
                             size_t buffer_count,
                             int64_t timeout_ns);

/**
 * Waits for a datagram as weft_socket_read does, and stores its sender unless `from` is NULL.
 */
ptrdiff_t weft_socket_receive_from(weft_socket socket,
                                   void *buf,
                                   size_t len,
                                   struct weft_address *from,
                                   int64_t timeout_ns);

/**
 * Sends one datagram, and returns `len`.
 *
 * Errors: -EMSGSIZE.
 */
ptrdiff_t weft_socket_send_to(weft_socket socket,
                              const void *buf,
                              size_t len,
                              const struct weft_address *to,
                              int64_t timeout_ns);

/**
 * weft_wait_fd for a socket. It is cheaper, and closing the socket ends it.
 */
int weft_socket_wait(weft_socket socket, int events, int64_t timeout_ns);

/**
 * Ends the directions in `events`. After WEFT_WRITABLE the peer reads the end of the stream, and can still answer.
 */
int weft_socket_shutdown(weft_socket socket,
                         int events);

/**
 * Returns the local port.
 *
 * Errors: -EAFNOSUPPORT for a Unix socket.
 */
int weft_socket_port(weft_socket socket);

/**
 * Stores the address of this end.
 */
int weft_socket_local_address(weft_socket socket, struct weft_address *out);

/**
 * Stores the address of the other end.
 *
 * Errors: -ENOTCONN.
 */
int weft_socket_peer_address(weft_socket socket, struct weft_address *out);

/**
 * setsockopt, with the system's constants. For an option that must come before bind or connect, make the socket
 * yourself and use weft_socket_adopt.
 */
int weft_socket_set_option(weft_socket socket,
                           int level,
                           int name,
                           const void *value,
                           size_t len);

/**
 * getsockopt. It returns the value's length.
 */
int weft_socket_option(weft_socket socket, int level, int name, void *value, size_t len);

/**
 * Gives the bounds of the stack that the caller runs on, which grows from `*high` down to `*low`. A virtual
 * thread's never change. Either pointer may be NULL.
 *
 * Errors: on an OS thread, whatever keeps the C library from telling, such as -ENOMEM.
 */
int weft_stack_bounds(void **low, void **high);

/**
 * For a conservative collector: calls `visit` with each range in which a thread of the process keeps the program's
 * values. Those are the frames and registers of each that is not running, and each one's argument or result.
 * A thread can have several ranges. It takes no lock and allocates nothing.
 *
 * No other thread may run meanwhile. Call it between runs of a hosted runtime, or with the carriers stopped, and
 * none of them between the two callbacks of weft_on_switch.
 *
 * Errors: -EINVAL.
 */
int weft_walk_stacks(weft_stack_fn visit,
                     void *context);

/**
 * Has every carrier of the process call `leave` just before each switch, on the stack that it leaves, and `enter`
 * just after, on the stack that it has come to. Each gets that stack's thread and bounds, or 0 and NULL for the
 * carrier's own. So a thread's turn lies between its `enter` and its `leave`. Either may be NULL. Of weft, they
 * may call only weft_name, weft_carrier and weft_now.
 *
 * Errors: -EBUSY once there has been a runtime, or callbacks have been set.
 */
int weft_on_switch(weft_stack_fn enter,
                   weft_stack_fn leave,
                   void *context);

/**
 * Starts a thread that runs `entry(arg)`. `*out` is written before it can run, and must later be joined or
 * detached. If `out` is NULL the thread is detached already.
 *
 * Errors: -EINVAL; -ENOMEM if there is no address space for its stack; -EAGAIN at 67 million threads, or if the
 * default runtime cannot start its carriers; those of weft_set_limits; -ESHUTDOWN if the runtime is being freed.
 */
int weft_spawn(weft_thread *out,
               weft_fn entry,
               void *arg);

/**
 * weft_spawn with options.
 *
 * Errors: those of weft_spawn; -ENAMETOOLONG; -EINVAL for a stack above 1 GiB, or for an unstarted thread
 * without `out`.
 */
int weft_spawn_with(weft_thread *out, weft_fn entry, void *arg, const struct weft_spawn_options *options);

/**
 * Starts a thread that was made with WEFT_SPAWN_UNSTARTED.
 *
 * Errors: -ESRCH; -EALREADY if it has been started.
 */
int weft_start(weft_thread thread);

/**
 * Waits for a thread to end, and stores its result unless `result` is NULL. Success uses the handle up. A
 * cancel does not interrupt it.
 *
 * Errors: -ETIMEDOUT; -ESRCH; -EDEADLK for the caller itself; -EINVAL if it is detached or has another joiner;
 * -EDEADLK with WEFT_FOREVER if it is in a hosted runtime that has been run by the calling OS thread alone.
 */
int weft_join(weft_thread thread,
              void **result,
              int64_t timeout_ns);

/**
 * Gives up the right to join a thread. Its handle goes stale when it ends.
 *
 * Errors: -ESRCH; -EINVAL if it is detached or has a joiner.
 */
int weft_detach(weft_thread thread);

/**
 * Asks a thread to stop: its current wait and all later ones give -ECANCELED. One that has not run yet still
 * runs, so that it can release its argument. The request reaches the children of its scopes, and theirs.
 *
 * Errors: -ESRCH.
 */
int weft_cancel(weft_thread thread);

/**
 * Returns 1 if the caller has been cancelled and is not inside a shield, and otherwise 0.
 */
int weft_cancelled(void);

/**
 * Until the matching weft_shield_leave, the caller's waits ignore a cancel, and so do the scopes that it opens.
 * The request is kept for afterwards. Shields nest.
 *
 * Errors: -EOVERFLOW inside 65,535 shields.
 */
int weft_shield_enter(void);

/**
 * Errors: -EPERM outside a shield.
 */
int weft_shield_leave(void);

/**
 * The caller's handle, or 0 on an OS thread.
 */
weft_thread weft_self(void);

/**
 * The index of the carrier under the caller, or -1 on an OS thread. It can change at any wait or yield.
 */
int weft_carrier(void);

/**
 * Lets the other threads that are ready on this carrier run first.
 */
void weft_yield(void);

/**
 * Waits for at least `ns`. 0 yields, and WEFT_FOREVER waits for a cancel.
 *
 * Errors: -ECANCELED; -EINVAL.
 */
int weft_sleep(int64_t ns);

/**
 * The monotonic clock, in nanoseconds. In a runtime with virtual time it is that runtime's clock.
 */
int64_t weft_now(void);

/**
 * Copies a thread's name as snprintf would, and returns its whole length. Without a name it is empty.
 *
 * Errors: -ESRCH; -EINVAL.
 */
int weft_name(weft_thread thread, char *buf, size_t len);

/**
 * Writes one line about a thread as snprintf would, and returns its whole length. The line is for people, and
 * looks like `thread 67108865 "worker-0" running on carrier 1`.
 *
 * Errors: -ESRCH; -EINVAL.
 */
int weft_describe(weft_thread thread, char *buf, size_t len);

/**
 * The version of the library that is loaded, such as "1.2.3". WEFT_VERSION is that of this header.
 */
const char *weft_version(void);

/**
 * Calls the dev.weft.NativeCallback whose handle is `callback`, and writes what it returns to `result`, unless
 * that is NULL. Java code cannot run on a virtual thread's stack, so it runs on the carrier's own, and pins the
 * carrier meanwhile. An OS thread that the JVM does not know is attached as a daemon until it ends.
 *
 * Errors: -EIO if the callback threw, which its lastFailure() then gives; -ESRCH if it is closed, or there is
 * no JVM; -EAGAIN if the JVM refuses another thread.
 */
int weft_java_call(uint64_t callback,
                   int64_t argument,
                   int64_t *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WEFT_H */
