/* An allocator with a lock, a sleep, and thread-local state that a switch would spoil. */
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t size);

long allocator_sleeps;

void *malloc(size_t size) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static _Thread_local volatile bool is_inside;
    static long calls;
    if (is_inside) abort();
    is_inside = true;
    pthread_mutex_lock(&lock);
    if (++calls % 16 == 0) allocator_sleeps += usleep(300) == 0;
    void *block = __libc_malloc(size);
    pthread_mutex_unlock(&lock);
    is_inside = false;
    return block;
}
