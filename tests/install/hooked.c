/* It prints the library's version if usleep is the hooks'. It calls none of them, so a linker might drop
 * them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <weft.h>

int main(void) {
    Dl_info found;
    if (!dladdr(dlsym(RTLD_DEFAULT, "usleep"), &found)) return 1;
    puts(strstr(found.dli_fname, "libweft_hooks") ? weft_version() : found.dli_fname);
}
