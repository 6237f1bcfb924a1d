/*
 * Fetches one page from a local server many times at once, with a thread and a connection for each.
 *
 *     http_client PORT [COUNT [PATH]]
 */
#include "common.h"

#include <http_parser.h>
#include <stdatomic.h>

static uint16_t port;
static char request[512];
static int request_len;
static weft_waitgroup connecting;
static atomic_long pages, body_bytes;

static int on_body(http_parser *, const char *, size_t len) {
    body_bytes += len;
    return 0;
}

static int on_complete(http_parser *parser) {
    *(bool *)parser->data = true;
    return 0;
}

static int exchange(weft_socket socket) {
    static const http_parser_settings callbacks = {.on_body = on_body, .on_message_complete = on_complete};
    intptr_t count = weft_socket_write(socket, request, request_len, WEFT_FOREVER);
    if (count != request_len) return count < 0 ? (int)count : -EPIPE;

    bool complete = false;
    http_parser parser;
    http_parser_init(&parser, HTTP_RESPONSE);
    parser.data = &complete;
    while (!complete && count > 0) {
        char input[1024];
        if ((count = weft_socket_read(socket, input, sizeof input, WEFT_FOREVER)) < 0) return (int)count;
        if (http_parser_execute(&parser, &callbacks, input, count) != (size_t)count) break;
    }
    if (!complete || parser.status_code != HTTP_STATUS_OK) return -EPROTO;
    pages++;
    return 0;
}

static int fetch(void *) {
    weft_socket socket;
    int error = weft_tcp_connect(&socket, HOST, port, WEFT_FOREVER);
    weft_waitgroup_done(&connecting);
    if (error) return error;
    /* Nobody asks until all are connected, so that they really are open at the same time. */
    error = weft_waitgroup_wait(&connecting, WEFT_FOREVER);
    if (!error) error = exchange(socket);
    weft_socket_close(socket);
    return error;
}

int main(int argc, char **argv) {
    if (argc < 2) return fputs("usage: http_client PORT [COUNT [PATH]]\n", stderr), 2;
    port = (uint16_t)number(argv[1], 1, UINT16_MAX);
    long count = argc > 2 ? number(argv[2], 1, 1'000'000) : 10'000;
    const char *path = argc > 3 ? argv[3] : "/";
    request_len = snprintf(request, sizeof request, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, HOST);
    if (request_len >= (int)sizeof request) must(-ENAMETOOLONG, "the path");
    allow_many_sockets();

    /* The first failure, or the deadline, cancels all the rest. */
    weft_scope_options options = {
        .size = sizeof options, .policy = WEFT_SCOPE_FAIL_FAST, .deadline = weft_now() + 60 * SECOND};
    weft_scope *scope;
    int64_t start = weft_now();
    must(weft_scope_open(&scope, &options), "weft_scope_open");
    must(weft_waitgroup_add(&connecting, (uint32_t)count), "weft_waitgroup_add");
    for (long i = 0; i < count; i++) must(weft_scope_fork(scope, fetch, nullptr), "weft_scope_fork");
    must(weft_scope_close(scope), "fetch");
    printf("%ld pages, %ld bytes, in %.2f s\n", pages, body_bytes, (double)(weft_now() - start) / SECOND);
    return 0;
}
