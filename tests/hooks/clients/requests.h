/* Requests through libcurl, hiredis and libpq, made as a program that knows nothing of weft would make them.
 */
#ifndef WEFT_TEST_REQUESTS_H
#define WEFT_TEST_REQUESTS_H

#include "harness.h"
#include "servers.h"

#include <curl/curl.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct page {
    _Atomic size_t length;
    char text[32];
} page;

static inline size_t append_to_page(char *bytes, size_t size, size_t count, void *erased) {
    page *body = erased;
    CHECK_LT(body->length + size * count, sizeof body->text);
    memcpy(body->text + body->length, bytes, size * count);
    body->text[body->length += size * count] = 0;
    return size * count;
}

/* Each transfer of the result appends to `body`. */
static inline CURL *new_transfer(const server *nginx, bool is_secure, const char *path, int id, page *body) {
    char url[128], certificate[128];
    snprintf(url, sizeof url, "%s://127.0.0.1:%d%sid=%d", is_secure ? "https" : "http",
             is_secure ? nginx->secure_port : nginx->port, path, id);
    snprintf(certificate, sizeof certificate, "%s/cert.pem", nginx->folder);
    CURL *curl = curl_easy_init();
    CHECK_OK(curl_easy_setopt(curl, CURLOPT_URL, url));
    CHECK_OK(curl_easy_setopt(curl, CURLOPT_PROXY, ""));
    CHECK_OK(curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L));
    CHECK_OK(curl_easy_setopt(curl, CURLOPT_CAINFO, certificate));
    CHECK_OK(curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_page));
    CHECK_OK(curl_easy_setopt(curl, CURLOPT_WRITEDATA, body));
    return curl;
}

static inline redisContext *open_redis(const server *redis) {
    redisContext *context = redisConnect("127.0.0.1", redis->port);
    CHECK(context);
    CHECK_STR(context->errstr, "");
    return context;
}

/* Checks that a reply is this number, as text, and frees it. Of a list, the last item counts. */
static inline void check_reply(redisReply *reply, int number) {
    CHECK(reply);
    const char *text = reply->elements ? reply->element[reply->elements - 1]->str : reply->str;
    CHECK(text);
    CHECK_EQ(atoi(text), number);
    freeReplyObject(reply);
}

static inline PGconn *open_postgres(const server *postgres) {
    char options[128];
    snprintf(options, sizeof options,
             "host=localhost port=%d user=postgres dbname=postgres sslmode=disable gssencmode=disable",
             postgres->port);
    PGconn *connection = PQconnectdb(options);
    if (PQstatus(connection) != CONNECTION_OK) FAIL("%s", PQerrorMessage(connection));
    return connection;
}

/* Runs `query` with `number` as $1. Returns its first value, or -1 if it fails. */
static inline int ask_postgres(PGconn *connection, const char *query, int number) {
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    PGresult *result = PQexecParams(connection, query, 1, NULL, (const char *[]){text}, NULL, NULL, 0);
    int value = PQresultStatus(result) == PGRES_TUPLES_OK ? atoi(PQgetvalue(result, 0, 0)) : -1;
    PQclear(result);
    return value;
}

#endif
