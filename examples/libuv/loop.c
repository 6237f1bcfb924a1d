/*
 * weft inside a libuv loop. One descriptor tells libuv when weft has work, so the loop sleeps whenever both
 * are idle. A libuv timer feeds a client thread, which talks over TCP to a server thread, all on one OS
 * thread.
 */
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>
#include <weft.h>

constexpr int64_t MS = 1'000'000;

constexpr int TICKS = 5;

static weft_runtime *runtime;
static weft_socket listener;
static weft_chan *ticks;
static int answers, frames;

static intptr_t must(intptr_t result, const char *(*explain)(int)) {
    if (result >= 0) return result;
    fprintf(stderr, "error: %s\n", explain((int)result));
    exit(1);
}

#define WEFT(call) must(call, weft_strerror)
#define UV(call) must(call, uv_strerror)

static void *serve(void *) {
    weft_socket peer;
    WEFT(weft_socket_accept(listener, &peer, WEFT_FOREVER));
    for (char number; WEFT(weft_socket_read(peer, &number, 1, WEFT_FOREVER)) == 1;) {
        WEFT(weft_sleep(5 * MS));
        number *= number;
        WEFT(weft_socket_write(peer, &number, 1, WEFT_FOREVER));
    }
    weft_socket_close(peer);
    return nullptr;
}

static void *ask(void *) {
    weft_socket server;
    WEFT(weft_tcp_connect(&server, "127.0.0.1", (uint16_t)WEFT(weft_socket_port(listener)), WEFT_FOREVER));
    for (char tick, square; weft_chan_recv(ticks, &tick, WEFT_FOREVER) == 0;) {
        WEFT(weft_socket_write(server, &tick, 1, WEFT_FOREVER));
        if (WEFT(weft_socket_read(server, &square, 1, WEFT_FOREVER)) == 0) break;
        answers += square == tick * tick;
    }
    weft_socket_close(server);
    return nullptr;
}

/* The loop's thread must not wait for weft, so it sends with a timeout of 0. */
static void on_tick(uv_timer_t *timer) {
    static char tick;
    tick++;
    WEFT(weft_chan_send(ticks, &tick, 0));
    if (tick < TICKS) return;
    WEFT(weft_chan_close(ticks));
    uv_close((uv_handle_t *)timer, nullptr);
}

static void on_work(uv_poll_t *watcher, int status, int) {
    UV(status);
    frames++;
    if (WEFT(weft_runtime_run(runtime, 2 * MS)) == 0) uv_close((uv_handle_t *)watcher, nullptr);
}

int main() {
    weft_runtime_options hosted = {.size = sizeof hosted, .flags = WEFT_RUNTIME_HOSTED};
    WEFT(weft_runtime_new(&runtime, &hosted));
    WEFT(weft_chan_new(&ticks, 1, TICKS));
    WEFT(weft_tcp_listen(&listener, "127.0.0.1", 0));
    weft_spawn_options there = {.size = sizeof there, .runtime = runtime};
    WEFT(weft_spawn_with(nullptr, serve, nullptr, &there));
    WEFT(weft_spawn_with(nullptr, ask, nullptr, &there));

    uv_loop_t *loop = uv_default_loop();
    uv_poll_t watcher;
    UV(uv_poll_init(loop, &watcher, (int)WEFT(weft_runtime_fd(runtime))));
    UV(uv_poll_start(&watcher, UV_READABLE, on_work));
    uv_timer_t timer;
    UV(uv_timer_init(loop, &timer));
    UV(uv_timer_start(&timer, on_tick, 10, 10));
    UV(uv_run(loop, UV_RUN_DEFAULT));

    printf("libuv: %d right answers of %d, in %d frames\n", answers, TICKS, frames);
    UV(uv_loop_close(loop));
    WEFT(weft_runtime_free(runtime, WEFT_FOREVER));
    weft_socket_close(listener);
    weft_chan_free(ticks);
    return answers != TICKS;
}
