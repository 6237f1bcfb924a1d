/* Three stages joined by channels: count, square, add. Each closes its output, and a failure cancels them
 * all. */
#include <stdio.h>
#include <weft.h>

static weft_chan *numbers, *squares;

static int count(void *) {
    int error = 0;
    for (long number = 1; number <= 1000 && !error; number++)
        error = weft_chan_send(numbers, &number, WEFT_FOREVER);
    return error ? error : weft_chan_close(numbers);
}

static int square(void *) {
    long number;
    int error;
    while ((error = weft_chan_recv(numbers, &number, WEFT_FOREVER)) == 0) {
        number *= number;
        if ((error = weft_chan_send(squares, &number, WEFT_FOREVER))) return error;
    }
    return error == -EPIPE ? weft_chan_close(squares) : error;
}

static int add(void *sum) {
    long number;
    int error;
    while ((error = weft_chan_recv(squares, &number, WEFT_FOREVER)) == 0) *(long *)sum += number;
    return error == -EPIPE ? 0 : error;
}

static int run_stages(long *sum) {
    weft_task_fn stages[] = {count, square, add};
    weft_scope_options options = {.size = sizeof options, .policy = WEFT_SCOPE_FAIL_FAST};
    weft_scope *scope;
    int error = weft_scope_open(&scope, &options);
    if (error) return error;
    for (int i = 0; i < 3 && !error; i++) error = weft_scope_fork(scope, stages[i], sum);
    if (error) weft_scope_cancel(scope);
    int result = weft_scope_close(scope);
    return error ? error : result;
}

int main() {
    long sum = 0;
    int error = weft_chan_new(&numbers, sizeof(long), 16);
    if (!error) error = weft_chan_new(&squares, sizeof(long), 16);
    if (!error) error = run_stages(&sum);
    weft_chan_free(numbers);
    weft_chan_free(squares);
    printf("the sum is %ld: %s\n", sum, weft_strerror(error));
    return sum != 333'833'500;
}
