#include "servers.h"

#include "sockets.h"

#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <libpq-fe.h>
#include <netinet/in.h>
#include <pwd.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { DESCRIPTORS = 16384 };

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/* The socket stays bound, so that only a server which asks for this very port can have it. */
static int reserve_port(void) {
    struct sockaddr_in address = loopback(0);
    socklen_t len = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on));
    CHECK_OK(bind(fd, (struct sockaddr *)&address, len) ||
             getsockname(fd, (struct sockaddr *)&address, &len));
    return ntohs(address.sin_port);
}

/* Root's servers run as nobody, as PostgreSQL demands. */
static const struct passwd *other_user(void) {
    if (geteuid() != 0) return NULL;
    const struct passwd *user = getpwnam("nobody");
    CHECK(user);
    return user;
}

static server prepare(int fatal_signal) {
    server new = {.port = reserve_port(), .fatal_signal = fatal_signal, .folder = "/tmp/weft-server-XXXXXX"};
    limit_descriptors(DESCRIPTORS);
    CHECK(mkdtemp(new.folder));
    const struct passwd *user = other_user();
    if (user) CHECK_OK(chown(new.folder, user->pw_uid, user->pw_gid));
    return new;
}

/* Starts a shell command in the server's folder, with its output in the file "log". */
__attribute__((format(printf, 2, 3))) static pid_t launch(const server *owner, const char *format, ...) {
    char command[2048];
    va_list arguments;
    va_start(arguments, format);
    CHECK_LT(vsnprintf(command, sizeof command, format, arguments), sizeof command);
    va_end(arguments);
    const struct passwd *user = other_user();
    pid_t child = fork();
    CHECK_GE(child, 0);
    if (child > 0) return child;
    if (user) CHECK(setgroups(0, NULL) == 0 && setgid(user->pw_gid) == 0 && setuid(user->pw_uid) == 0);
    CHECK_OK(prctl(PR_SET_PDEATHSIG, owner->fatal_signal) || chdir(owner->folder));
    int log = open("log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    CHECK(dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0);
    execle("/bin/sh", "sh", "-ec", command, NULL, (char *[]){"PATH=/usr/sbin:/usr/bin:/bin", NULL});
    FAIL("there is no shell");
}

static void check_alive(const server *starting) {
    os_sleep(5 * MS);
    if (waitpid(starting->process, NULL, WNOHANG) == 0) return;
    char path[128], log[4096] = "";
    snprintf(path, sizeof path, "%s/log", starting->folder);
    CHECK_GE(read(open(path, O_RDONLY), log, sizeof log - 1), 0);
    FAIL("a server did not start; .ci/packages lists what to install\n%s", log);
}

static void await_port(const server *starting, int port) {
    struct sockaddr_in address = loopback(port);
    for (int refused = 1; refused; check_alive(starting)) {
        int fd = socket(AF_INET, SOCK_STREAM, 0);
        refused = connect(fd, (struct sockaddr *)&address, sizeof address);
        CHECK_OK(close(fd));
    }
}

server start_nginx(void) {
    server new = prepare(SIGKILL);
    new.secure_port = reserve_port();
    new.process = launch(
        &new,
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=weft"
        " -addext subjectAltName=IP:" LOOPBACK " -keyout key.pem -out cert.pem\n"
        "echo 'load_module /usr/lib/nginx/modules/ngx_http_echo_module.so;"
        " daemon off; master_process off; pid pid; error_log stderr; events { worker_connections 4000; }"
        " http { access_log off; keepalive_requests 1000000; client_body_temp_path t; proxy_temp_path t;"
        "  fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;"
        "  server { listen " LOOPBACK ":%d backlog=4096; listen " LOOPBACK ":%d ssl backlog=4096;"
        "   ssl_certificate cert.pem; ssl_certificate_key key.pem;"
        "   location /echo { return 200 $arg_id; }"
        "   location /slow { echo -n .; echo_flush; echo_sleep $arg_seconds; echo -n $arg_id; } } }' >conf\n"
        "exec nginx -p \"$PWD\" -c conf -e stderr",
        new.port, new.secure_port);
    await_port(&new, new.port);
    await_port(&new, new.secure_port);
    return new;
}

server start_redis(void) {
    server new = prepare(SIGKILL);
    new.process = launch(&new, "exec redis-server --bind " LOOPBACK " --port %d --save '' --tcp-backlog 4096",
                         new.port);
    await_port(&new, new.port);
    return new;
}

server start_postgres(void) {
    glob_t found;
    if (glob("/usr/lib/postgresql/*/bin", 0, NULL, &found) != 0) FAIL("install postgresql");
    const char *programs = found.gl_pathv[found.gl_pathc - 1];
    /* SIGKILL would leave its shared memory behind. */
    server new = prepare(SIGQUIT);
    new.process = launch(&new,
                         "%s/initdb --no-sync --auth=trust --username=postgres data\n"
                         "exec %s/postgres -D data -F -h " LOOPBACK " -p %d -k '' -N 250 -B 16MB",
                         programs, programs, new.port);
    globfree(&found);
    char options[128];
    snprintf(options, sizeof options, "hostaddr=" LOOPBACK " port=%d user=postgres", new.port);
    while (PQping(options) != PQPING_OK) check_alive(&new);
    return new;
}

void kill_server(const server *victim) {
    CHECK_OK(kill(victim->process, victim->fatal_signal));
    CHECK_EQ(waitpid(victim->process, NULL, 0), victim->process);
    int status;
    CHECK_GE(waitpid(launch(victim, "rm -r %s", victim->folder), &status, 0), 1);
    CHECK_OK(status);
}
