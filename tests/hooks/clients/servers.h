/* nginx, Redis and PostgreSQL, each on free ports of the loopback interface and in a folder of its own. */
#ifndef WEFT_TEST_SERVERS_H
#define WEFT_TEST_SERVERS_H

#include <sys/types.h>

typedef struct server {
    pid_t process;
    int port;
    int secure_port; /* nginx alone, with the certificate in folder/cert.pem */
    int fatal_signal;
    char folder[64];
} server;

/* These return once the server answers. It ends with the calling OS thread at the latest. */

/* /echo?id=X answers X. /slow?id=X&seconds=N sends a dot, waits, and then does the same. */
server start_nginx(void);
server start_redis(void);
/* The user and the database are both "postgres". */
server start_postgres(void);

/* Gives the server no time to finish its requests, and removes its folder. Its ports then refuse connections.
 */
void kill_server(const server *victim);

#endif
