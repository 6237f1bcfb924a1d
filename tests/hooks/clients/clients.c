/* Unmodified client libraries against real servers. */
#include "fixtures.h"
#include "requests.h"

#include <pthread.h>
#include <signal.h>

enum { MOST_CLIENTS = 1000, FEW_OS_THREADS = 8, TURNS = 5 };

static server host;
static weft_thread clients[MOST_CLIENTS];
static int client_count;

/* With no spares, only parking lets all the clients wait at once. */
static void start_clients(int count, weft_fn body) {
    weft_runtime *runtime = NEW_RUNTIME(.carriers = test_carriers(), .flags = WEFT_RUNTIME_NO_SPARES);
    client_count = count;
    for (int i = 0; i < count; i++) clients[i] = SPAWN(body, AS_POINTER(i), .runtime = runtime);
}

static void check_all_parked(void) {
    for (int i = 0; i < client_count; i++) AWAIT(is(clients[i], "parked"));
    /* Helpers that have looked up names retire. */
    AWAIT(os_thread_count() <= FEW_OS_THREADS);
}

static void check_own_answers(void) {
    for (int i = 0; i < client_count; i++) CHECK_EQ(join(clients[i]), i);
}

/* Kills the server once `all_wait`. Each client must get the error that one on an OS thread gets. */
static intptr_t error_of_a_kill(int count, weft_fn body, bool (*all_wait)(int count)) {
    pthread_t witness;
    void *error;
    start_clients(count, body);
    CHECK_OK(pthread_create(&witness, NULL, body, AS_POINTER(count)));
    AWAIT(all_wait(count + 1));
    kill_server(&host);
    CHECK_OK(pthread_join(witness, &error));
    for (int i = 0; i < count; i++) CHECK_EQ(join(clients[i]), error);
    return (intptr_t)error;
}

/* libcurl */

static bool is_secure;
static page pages[MOST_CLIENTS];

static void start_web(bool secure) {
    is_secure = secure;
    memset(pages, 0, sizeof pages);
    CHECK_OK(curl_global_init(CURL_GLOBAL_DEFAULT));
    host = start_nginx();
}

static void *fetch_own_id(void *index) {
    int id = (intptr_t)index;
    CURL *curl = new_transfer(&host, is_secure, "/echo?", id, &pages[id]);
    /* Handshakes that fail fill OpenSSL's error queue, which the other threads on the carrier must not mind.
     */
    if (is_secure && id % 4 == 0) {
        CURL *wary = curl_easy_duphandle(curl);
        CHECK_OK(curl_easy_setopt(wary, CURLOPT_CAINFO, NULL));
        CHECK_EQ(curl_easy_perform(wary), CURLE_PEER_FAILED_VERIFICATION);
        curl_easy_cleanup(wary);
    }
    for (int turn = 0; turn < TURNS; turn++) {
        pages[id].length = 0;
        CHECK_OK(curl_easy_perform(curl));
        CHECK_EQ(atoi(pages[id].text), id);
    }
    curl_easy_cleanup(curl);
    return AS_POINTER(atoi(pages[id].text));
}

static void fetch_at_once(bool secure, int count) {
    start_web(secure);
    CHECK_OK(kill(host.process, SIGSTOP));
    start_clients(count, fetch_own_id);
    check_all_parked();
    CHECK_OK(kill(host.process, SIGCONT));
    check_own_answers();
    kill_server(&host);
}

TEST_ON(curl_fetches_over_http, CARRIERS_1 | CARRIERS_2) { fetch_at_once(false, 1000); }
TEST_ON(curl_fetches_over_https, CARRIERS_1 | CARRIERS_2) { fetch_at_once(true, 100); }

static void *fetch_for_ever(void *index) {
    CURL *curl = new_transfer(&host, is_secure, "/slow?seconds=3600&", 0, &pages[(intptr_t)index]);
    CURLcode error = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    return AS_POINTER(error);
}

static bool all_pages_have_begun(int count) {
    while (count > 0 && pages[count - 1].length > 0) count--;
    return count == 0;
}

TEST_ON(curl_reports_a_killed_server, CARRIERS_2) {
    start_web(false);
    CHECK_EQ(error_of_a_kill(50, fetch_for_ever, all_pages_have_begun), CURLE_PARTIAL_FILE);
    CHECK_EQ(join(spawn(fetch_for_ever, NULL)), CURLE_COULDNT_CONNECT);
    start_web(true);
    CHECK_NE(error_of_a_kill(50, fetch_for_ever, all_pages_have_begun), CURLE_OK);
}

TEST_ON(curl_gives_up_in_a_cancelled_thread, CARRIERS_2) {
    start_web(true);
    start_clients(1, fetch_for_ever);
    AWAIT(all_pages_have_begun(1));
    CHECK_NE(cancel_and_join(clients[0]), CURLE_OK);
    kill_server(&host);
}

/* hiredis */

/* Returns the library's error, or else the index. */
static void *pop_own_id(void *index) {
    int id = (intptr_t)index;
    redisContext *redis = open_redis(&host);
    for (int turn = 0; turn < TURNS; turn++)
        check_reply(redisCommand(redis, "ECHO %d", id + turn), id + turn);
    redisReply *reply = redisCommand(redis, "BLPOP list%d 0", id);
    if (reply) check_reply(reply, id);
    void *result = reply ? index : AS_POINTER(-redis->err);
    redisFree(redis);
    return result;
}

static redisContext *redis_control;

static void start_store(void) {
    host = start_redis();
    redis_control = open_redis(&host);
}

static bool all_pop(int count) {
    char line[64];
    snprintf(line, sizeof line, "\nblocked_clients:%d\r", count);
    redisReply *reply = redisCommand(redis_control, "INFO clients");
    bool all = strstr(reply->str, line);
    freeReplyObject(reply);
    return all;
}

TEST_ON(hiredis_waits_for_lists, CARRIERS_1 | CARRIERS_2) {
    start_store();
    start_clients(1000, pop_own_id);
    AWAIT(all_pop(1000));
    check_all_parked();
    for (int i = 1000; i-- > 0;) freeReplyObject(redisCommand(redis_control, "RPUSH list%d %d", i, i));
    check_own_answers();
    kill_server(&host);
}

TEST_ON(hiredis_reports_a_killed_server, CARRIERS_2) {
    start_store();
    CHECK_EQ(error_of_a_kill(50, pop_own_id, all_pop), -REDIS_ERR_EOF);
}

static void time_out_in_a_pop(void) {
    CHECK_OK(redisSetTimeout(redis_control, (struct timeval){0, 20000}));
    CHECK(!redisCommand(redis_control, "BLPOP nothing 0"));
    CHECK_EQ(errno, EAGAIN);
}

TEST_ON(hiredis_gives_up_at_a_cancel_and_at_its_timeout, CARRIERS_2) {
    start_store();
    start_clients(1, pop_own_id);
    AWAIT(all_pop(1));
    CHECK_EQ(cancel_and_join(clients[0]), -REDIS_ERR_IO);
    run_virtual(time_out_in_a_pop);
    kill_server(&host);
}

/* libpq */

static PGconn *postgres_control;

static void ignore_notice(void *arg, const char *text) { (void)arg, (void)text; }

static void start_database(void) {
    host = start_postgres();
    postgres_control = open_postgres(&host);
    CHECK_OK(ask_postgres(postgres_control, "SELECT pg_advisory_lock($1)", 1));
}

/* Returns the index, or -1 if the connection is lost, or -2 after another error. */
static void *select_own_id(void *index) {
    int id = (intptr_t)index;
    PGconn *connection = open_postgres(&host);
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    for (int turn = 0; turn < TURNS; turn++)
        CHECK_EQ(ask_postgres(connection, "SELECT $1::int FROM pg_sleep(0.001)", id + turn), id + turn);
    int answer = ask_postgres(connection, "SELECT $1::int FROM pg_advisory_lock_shared(1)", id);
    if (answer < 0 && !strstr(PQerrorMessage(connection), "server closed the connection")) answer = -2;
    PQfinish(connection);
    return AS_POINTER(answer);
}

static bool all_select(int count) {
    return ask_postgres(postgres_control, "SELECT (count(*) = $1)::int FROM pg_locks WHERE NOT granted",
                        count) == 1;
}

TEST_ON(libpq_waits_for_a_lock, CARRIERS_2) {
    start_database();
    start_clients(100, select_own_id);
    AWAIT(all_select(100));
    check_all_parked();
    PQfinish(postgres_control);
    check_own_answers();
    kill_server(&host);
}

TEST_ON(libpq_reports_a_killed_server, CARRIERS_2) {
    start_database();
    CHECK_EQ(error_of_a_kill(20, select_own_id, all_select), -1);
}

TEST_ON(libpq_gives_up_in_a_cancelled_thread, CARRIERS_2) {
    start_database();
    start_clients(1, select_own_id);
    AWAIT(all_select(1));
    CHECK_EQ(cancel_and_join(clients[0]), -2);
    kill_server(&host);
}
