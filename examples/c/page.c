/* A page from three lookups under one deadline. One failure cancels the others. */
#include <stdio.h>
#include <weft.h>

constexpr int64_t MS = 1'000'000;

struct lookup {
    int64_t takes;    /* stands in for a remote service */
    const char *text; /* nullptr: the service is down */
    const char *found;
};

static int look_up(void *arg) {
    struct lookup *lookup = arg;
    int error = weft_sleep(lookup->takes);
    if (error) return error;
    lookup->found = lookup->text;
    return lookup->found ? 0 : -ECONNREFUSED;
}

static int show_page(struct lookup orders, int64_t within) {
    struct lookup parts[] = {{10 * MS, "Ada", nullptr}, orders, {20 * MS, "try the scones", nullptr}};
    weft_scope_options options = {
        .size = sizeof options, .policy = WEFT_SCOPE_FAIL_FAST, .deadline = weft_now() + within};
    weft_scope *scope;
    int error = weft_scope_open(&scope, &options);
    if (error) return error;
    for (int i = 0; i < 3 && !error; i++) error = weft_scope_fork(scope, look_up, &parts[i]);
    if (error) weft_scope_cancel(scope);
    int result = weft_scope_close(scope);
    if (!error) error = result;

    if (error)
        printf("no page: %s\n", weft_strerror(error));
    else
        printf("%s, %s, %s\n", parts[0].found, parts[1].found, parts[2].found);
    return error;
}

int main() {
    int healthy = show_page((struct lookup){15 * MS, "2 orders", nullptr}, 10'000 * MS);
    int down = show_page((struct lookup){MS, nullptr, nullptr}, 10'000 * MS);
    int slow = show_page((struct lookup){60'000 * MS, "2 orders", nullptr}, 50 * MS);
    return !(healthy == 0 && down == -ECONNREFUSED && slow == -ETIMEDOUT);
}
