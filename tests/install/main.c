/* A user's C program. It prints the library's version if a thread runs. */
#include <stdio.h>
#include <string.h>
#include <weft.h>

static void *version(void *arg) { return weft_sleep(1000) == 0 ? (void *)weft_version() : arg; }

int main(void) {
    weft_thread thread;
    void *text;
    if (weft_spawn(&thread, version, "") || weft_join(thread, &text, WEFT_FOREVER)) return 1;
    puts(text);
    return strcmp(text, WEFT_VERSION) != 0;
}
