/* It prints the library's version if the other Rust library works on a weft thread. */
#include <stdbool.h>
#include <stdio.h>
#include <weft.h>

bool neighbour_catches_a_panic(void);

static void *visit(void *arg) { return neighbour_catches_a_panic() ? (void *)weft_version() : arg; }

int main(void) {
    weft_thread thread;
    void *text;
    if (weft_spawn(&thread, visit, "") || weft_join(thread, &text, WEFT_FOREVER)) return 1;
    puts(text);
}
