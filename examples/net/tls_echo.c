/*
 * A TLS echo server on OpenSSL, with a thread per connection.
 *
 *     tls_echo CERTIFICATE.pem KEY.pem [PORT]
 *
 * OpenSSL keeps its error queue per OS thread. Across a wait, other threads use this OS thread's queue, and
 * this thread may come back on another. So OpenSSL gets the non-blocking descriptor and never waits itself,
 * and each step clears the queue, makes one call and reads the queue, with no wait among the three.
 */
#include "common.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

constexpr int64_t IDLE_LIMIT = 30 * SECOND;

static SSL_CTX *context;

typedef enum operation { HANDSHAKE, READ, WRITE, GOODBYE } operation;

static int call(SSL *tls, operation what, char *buffer, int len) {
    switch (what) {
    case HANDSHAKE:
        return SSL_accept(tls);
    case READ:
        return SSL_read(tls, buffer, len);
    case WRITE:
        return SSL_write(tls, buffer, len);
    default:
        return SSL_shutdown(tls) >= 0 ? 1 : -1;
    }
}

/* Returns a positive result, 0 if the peer has said goodbye, or -1. */
static int complete(weft_socket socket, SSL *tls, operation what, char *buffer, int len) {
    for (int64_t deadline = weft_now() + IDLE_LIMIT;;) {
        ERR_clear_error();
        int result = call(tls, what, buffer, len);
        if (result > 0) return result;
        int error = SSL_get_error(tls, result);
        if (error == SSL_ERROR_ZERO_RETURN) return 0;
        if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
            const char *reason = ERR_reason_error_string(ERR_get_error());
            fprintf(stderr, "TLS: %s\n", reason ? reason : "the connection broke");
            return -1;
        }
        /* Only here can the thread move. */
        int events = error == SSL_ERROR_WANT_READ ? WEFT_READABLE : WEFT_WRITABLE;
        if (weft_socket_wait(socket, events, time_until(deadline)) < 0) return -1;
    }
}

static int serve_tls(void *arg) {
    weft_socket socket = (uintptr_t)arg;
    SSL *tls = SSL_new(context);
    if (tls && SSL_set_fd(tls, weft_socket_fd(socket)) && complete(socket, tls, HANDSHAKE, nullptr, 0) > 0) {
        char buffer[4096];
        int count;
        while ((count = complete(socket, tls, READ, buffer, sizeof buffer)) > 0) {
            if (complete(socket, tls, WRITE, buffer, count) <= 0 || weft_cancelled()) break;
            /* These reads and writes are not weft's, so a peer that never pauses would keep the carrier. */
            weft_checkpoint();
        }
        if (count == 0) complete(socket, tls, GOODBYE, nullptr, 0);
    }
    SSL_free(tls);
    return weft_socket_close(socket);
}

int main(int argc, char **argv) {
    if (argc < 3) return fputs("usage: tls_echo CERTIFICATE.pem KEY.pem [PORT]\n", stderr), 2;
    uint16_t port = argc > 3 ? (uint16_t)number(argv[3], 0, UINT16_MAX) : 8443;
    sigset_t signals = hold_stop_signals();
    /* OpenSSL's writes, unlike weft's, raise it. */
    signal(SIGPIPE, SIG_IGN);
    allow_many_sockets();

    context = SSL_CTX_new(TLS_server_method());
    if (!context || SSL_CTX_use_certificate_chain_file(context, argv[1]) != 1 ||
        SSL_CTX_use_PrivateKey_file(context, argv[2], SSL_FILETYPE_PEM) != 1) {
        ERR_print_errors_fp(stderr);
        return 1;
    }
    serve_until_signal(&signals, port, serve_tls);
    SSL_CTX_free(context);
    return 0;
}
