/*
 * An HTTP/1.1 server with a thread per connection. SIGTERM stops it, once the answers under way have been
 * sent.
 *
 *     http_server [PORT [IDLE_SECONDS]]
 *
 *     GET /         a greeting
 *     GET /fanout   asks three back ends at once
 */
#include "common.h"

#include <http_parser.h>
#include <string.h>
#include <time.h>

constexpr int BACK_ENDS = 3;
constexpr int MOST_HEADER_BYTES = 8192;

/* For a whole request, so that a client cannot keep its thread by sending a byte now and then. */
static int64_t idle_limit = 30 * SECOND;
static uint16_t back_end_ports[BACK_ENDS];

/* The back ends stand in for other services. */

static int serve_back_end(void *arg) {
    weft_socket socket = (uintptr_t)arg;
    char question;
    if (weft_socket_read(socket, &question, 1, SECOND) == 1 && weft_sleep(SECOND / 100) == 0) {
        char answer[32];
        weft_socket_write(socket, answer, sprintf(answer, "back end %c\n", question), SECOND);
    }
    return weft_socket_close(socket);
}

typedef struct query {
    int back_end;
    char answer[32];
} query;

/* It needs no timeouts: the scope's deadline, or a sibling's failure, cancels it. */
static int ask_back_end(void *arg) {
    query *self = arg;
    weft_socket socket;
    int error = weft_tcp_connect(&socket, HOST, back_end_ports[self->back_end], WEFT_FOREVER);
    if (error) return error;
    char question = (char)('1' + self->back_end);
    intptr_t count = weft_socket_write(socket, &question, 1, WEFT_FOREVER);
    size_t len = 0;
    while (count > 0) {
        count = weft_socket_read(socket, self->answer + len, sizeof self->answer - 1 - len, WEFT_FOREVER);
        if (count > 0) len += count;
    }
    weft_socket_close(socket);
    return count == 0 && len == 0 ? -EPROTO : (int)count;
}

static int fan_out(char *body, size_t capacity) {
    query queries[BACK_ENDS] = {{.back_end = 0}, {.back_end = 1}, {.back_end = 2}};
    weft_scope_options options = {
        .size = sizeof options, .policy = WEFT_SCOPE_FAIL_FAST, .deadline = weft_now() + 5 * SECOND};
    weft_scope *scope;
    int error = weft_scope_open(&scope, &options);
    if (error) return error;
    for (int i = 0; i < BACK_ENDS && !error; i++) error = weft_scope_fork(scope, ask_back_end, &queries[i]);
    if (error) weft_scope_cancel(scope);
    int result = weft_scope_close(scope);
    snprintf(body, capacity, "%s%s%s", queries[0].answer, queries[1].answer, queries[2].answer);
    return error ? error : result;
}

/* The front end */

typedef struct connection {
    weft_socket socket;
    http_parser parser;
    bool has_begun;
    char url[64], input[1024], date[32];
    size_t url_len, parsed, received;
    time_t dated_at;
} connection;

static int on_begin(http_parser *parser) {
    ((connection *)parser->data)->has_begun = true;
    return 0;
}

static int on_url(http_parser *parser, const char *part, size_t len) {
    connection *self = parser->data;
    /* No route is as long as the buffer, so the rest cannot matter. */
    size_t room = sizeof self->url - 1 - self->url_len, kept = len < room ? len : room;
    memcpy(self->url + self->url_len, part, kept);
    self->url[self->url_len += kept] = '\0';
    return 0;
}

static int on_complete(http_parser *parser) {
    http_parser_pause(parser, 1);
    return 0;
}

static const http_parser_settings callbacks = {
    .on_message_begin = on_begin, .on_url = on_url, .on_message_complete = on_complete};

/* Returns 200 once it has a request, another status to refuse one, or 0 if there is nothing to answer. */
static int read_request(connection *self) {
    int64_t deadline = weft_now() + idle_limit;
    self->has_begun = false;
    self->url_len = 0;
    for (;;) {
        if (self->parsed == self->received) {
            int64_t left = time_until(deadline);
            intptr_t count =
                left ? weft_socket_read(self->socket, self->input, sizeof self->input, left) : -ETIMEDOUT;
            if (count <= 0) return count == -ETIMEDOUT && self->has_begun ? HTTP_STATUS_REQUEST_TIMEOUT : 0;
            self->parsed = 0;
            self->received = count;
        }
        self->parsed += http_parser_execute(&self->parser, &callbacks, self->input + self->parsed,
                                            self->received - self->parsed);
        switch (HTTP_PARSER_ERRNO(&self->parser)) {
        case HPE_OK:
            break;
        case HPE_PAUSED:
            http_parser_pause(&self->parser, 0);
            return HTTP_STATUS_OK;
        case HPE_HEADER_OVERFLOW:
            return HTTP_STATUS_REQUEST_HEADER_FIELDS_TOO_LARGE;
        default:
            return HTTP_STATUS_BAD_REQUEST;
        }
    }
}

static bool respond(connection *self, int status, const char *body, bool keep_alive) {
    time_t now = time(nullptr);
    if (now != self->dated_at) {
        self->dated_at = now;
        strftime(self->date, sizeof self->date, "%a, %d %b %Y %T GMT", gmtime_r(&now, &(struct tm){}));
    }
    const char *persistence = !keep_alive                    ? "Connection: close\r\n"
                              : self->parser.http_minor == 0 ? "Connection: keep-alive\r\n"
                                                             : "";
    char text[384];
    int len =
        snprintf(text, sizeof text,
                 "HTTP/1.1 %d %s\r\nDate: %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n%s\r\n%s",
                 status, http_status_str(status), self->date, strlen(body), persistence,
                 self->parser.method == HTTP_HEAD ? "" : body);
    return weft_socket_write(self->socket, text, len, idle_limit) == len && keep_alive;
}

/* Returns whether the connection goes on. */
static bool route(connection *self) {
    bool keep_alive = http_should_keep_alive(&self->parser) && !self->parser.upgrade;
    self->url[strcspn(self->url, "?")] = '\0';
    if (self->parser.method != HTTP_GET && self->parser.method != HTTP_HEAD)
        return respond(self, HTTP_STATUS_NOT_IMPLEMENTED, "", keep_alive);
    if (strcmp(self->url, "/") == 0) return respond(self, HTTP_STATUS_OK, "Hello, world!\n", keep_alive);
    if (strcmp(self->url, "/fanout") != 0) return respond(self, HTTP_STATUS_NOT_FOUND, "", keep_alive);
    char body[128];
    int error = fan_out(body, sizeof body);
    return respond(self, error ? HTTP_STATUS_BAD_GATEWAY : HTTP_STATUS_OK,
                   error ? weft_strerror(error) : body, keep_alive);
}

/* Closing with input unread resets the connection, which can take the last answer with it. */
static void drain(connection *self) {
    int64_t deadline = weft_now() + SECOND, left;
    weft_socket_shutdown(self->socket, WEFT_WRITABLE);
    while ((left = time_until(deadline)) &&
           weft_socket_read(self->socket, self->input, sizeof self->input, left) > 0) {
    }
}

static int serve_http(void *socket) {
    connection self = {.socket = (uintptr_t)socket};
    http_parser_init(&self.parser, HTTP_REQUEST);
    self.parser.data = &self;
    bool goes_on = true;
    for (int status; goes_on && (status = read_request(&self));) {
        /* A stop cancels this thread. The shield lets it finish the answer first. */
        weft_shield_enter();
        goes_on = status == HTTP_STATUS_OK ? route(&self) : respond(&self, status, "", false);
        weft_shield_leave();
    }
    if (!goes_on) drain(&self);
    return weft_socket_close(self.socket);
}

int main(int argc, char **argv) {
    uint16_t port = argc > 1 ? (uint16_t)number(argv[1], 0, UINT16_MAX) : 8080;
    if (argc > 2) idle_limit = number(argv[2], 1, 3600) * SECOND;
    sigset_t signals = hold_stop_signals();
    allow_many_sockets();
    http_parser_set_max_header_size(MOST_HEADER_BYTES);

    service back_ends[BACK_ENDS];
    for (int i = 0; i < BACK_ENDS; i++) back_end_ports[i] = start_service(&back_ends[i], 0, serve_back_end);
    serve_until_signal(&signals, port, serve_http);
    for (int i = 0; i < BACK_ENDS; i++) stop_service(&back_ends[i]);
    return 0;
}
