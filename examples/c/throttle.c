/* 10,000 tasks, of which a semaphore lets 50 at a time use a service. */
#include <stdatomic.h>
#include <stdio.h>
#include <weft.h>

constexpr int TASKS = 10'000;
constexpr int CONNECTIONS = 50;

static weft_sem connections;
static atomic_int served;

static int task(void *) {
    int error = weft_sem_acquire(&connections, 1, WEFT_FOREVER);
    if (error) return error;
    error = weft_sleep(1'000'000); /* stands in for the request */
    if (!error) served++;
    weft_sem_release(&connections, 1);
    return error;
}

static int run_tasks() {
    weft_scope *scope;
    int error = weft_scope_open(&scope, nullptr);
    if (error) return error;
    for (int i = 0; i < TASKS && !error; i++) error = weft_scope_fork(scope, task, nullptr);
    int result = weft_scope_close(scope);
    return error ? error : result;
}

int main() {
    weft_sem_release(&connections, CONNECTIONS);
    int error = run_tasks();
    printf("%d of %d tasks served: %s\n", served, TASKS, weft_strerror(error));
    return served != TASKS;
}
