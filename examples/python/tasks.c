/* The native task that spawn.py runs. */
#include <weft.h>

/* Sleeps for 10 ms without holding an OS thread, and returns the square of its argument. */
void *slow_square(void *arg) {
    intptr_t number = (intptr_t)arg;
    weft_sleep(10'000'000);
    return (void *)(number * number);
}
