/* 10,000 tasks, of which a semaphore lets 50 at a time use a service. */
#include <stdatomic.h>
#include <stdio.h>
#include <weft.h>

enum { TASKS = 10000, CONNECTIONS = 50 };

static weft_sem connections;
static atomic_int served;

static int task(void *unused) {
    (void)unused;
    int error = weft_sem_acquire(&connections, 1, WEFT_FOREVER);
    if (error) return error;
    error = weft_sleep(1000000); /* stands in for the request */
    if (!error) served++;
    weft_sem_release(&connections, 1);
    return error;
}

static int run_tasks(void) {
    weft_scope *scope;
    int error = weft_scope_open(&scope, NULL);
    if (error) return error;
    for (int i = 0; i < TASKS && !error; i++) error = weft_scope_fork(scope, task, NULL);
    int result = weft_scope_close(scope);
    return error ? error : result;
}

int main(void) {
    weft_sem_release(&connections, CONNECTIONS);
    int error = run_tasks();
    printf("%d of %d tasks served: %s\n", served, TASKS, weft_strerror(error));
    return served != TASKS;
}
