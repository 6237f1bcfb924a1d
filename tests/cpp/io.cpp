// Sockets, files and blocking calls.
#include "checks.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

template <class Body>
static int error_of(Body body) {
    try {
        body();
    } catch (const weft::error &failure) {
        return failure.code().value();
    }
    return 0;
}

TEST(a_connection_echoes_and_closes_itself) {
    auto listener = weft::socket::listen("127.0.0.1", 0);
    auto server = weft::spawn([&] {
        weft::socket peer = listener.accept();
        char buffer[64];
        while (std::size_t count = peer.read(buffer, sizeof buffer)) peer.write({buffer, count});
    });
    weft::socket client;
    CHECK(!client);
    client = weft::socket::connect("127.0.0.1", listener.port());
    CHECK(client.peer_address().to_string() == "127.0.0.1:" + std::to_string(listener.port()));
    client.set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
    CHECK_EQ(client.option(SOL_SOCKET, SO_KEEPALIVE), 1);
    CHECK_EQ(client.write_vectored({"one ", "two"}), 7);
    client.shutdown();
    std::string reply;
    for (char byte; client.read(&byte, 1);) reply += byte;
    CHECK(reply == "one two");
    server.join();
}

TEST(socket_failures_throw) {
    auto [near, far] = weft::socket::pair();
    char byte;
    CHECK_THROWS(weft::timed_out, near.read(&byte, 1, 1ms));
    CHECK_THROWS(weft::timed_out, near.write(std::string(8 * MIB, 'x'), 1ms));
    far.close();
    CHECK_THROWS(weft::closed, near.write("x"));
    CHECK_THROWS(weft::error, far.fd());
    CHECK_EQ(error_of([] { weft::socket::listen(std::string("127.0.0.1\0x", 11), 0); }), EINVAL);
}

TEST(datagrams_and_unix_sockets_arrive) {
    auto server = weft::socket::bind_udp("127.0.0.1", 0);
    auto client = weft::socket::connect_udp("127.0.0.1", server.port());
    client.send_to("ping", weft::address::resolve("127.0.0.1", server.port()).at(0));
    char buffer[8];
    weft::address from;
    CHECK_EQ(server.receive_from(buffer, sizeof buffer, from), 4);
    CHECK(from.to_string() == client.local_address().to_string());

    std::string name = "@weft-test-" + std::to_string(getpid());
    auto listener = weft::socket::listen_unix(name);
    auto copy = weft::socket::adopt(dup(weft::socket::connect_unix(name).fd()));
    listener.accept().write("x");
    CHECK_EQ(copy.wait(WEFT_READABLE), WEFT_READABLE);
    CHECK_EQ(weft::wait_fd(copy.fd(), WEFT_READABLE), WEFT_READABLE);
}

TEST(select_takes_sockets) {
    auto [near, far] = weft::socket::pair();
    CHECK_EQ(weft::select(weft::on_readable(near), weft::on_timeout(1ms)), 1);
    CHECK_EQ(weft::select(weft::on_readable(near), weft::on_writable(near)), 1);
    far.write("x");
    CHECK_EQ(weft::select(weft::on_readable(far), weft::on_readable(near)), 1);
}

TEST(files_and_blocking_calls_pass_on_results_and_errors) {
    weft::spawn([] {
        char path[] = "/tmp/weft-XXXXXX", text[8] = {};
        weft::file(mkstemp(path)).write("hello", 0);
        auto file = weft::file::open(path, O_RDONLY);
        CHECK_OK(unlink(path));
        CHECK_EQ(file.read(text, sizeof text, 1), 4);
        CHECK_STR(text, "ello");
        file.sync();
        file.close();
        CHECK(!file);
        CHECK_EQ(error_of([] { weft::file::open("/dev/full", O_WRONLY).write("x", 0); }), ENOSPC);
        CHECK_EQ(weft::blocking([] { return weft_carrier(); }), -1);
        CHECK_THROWS(weft::closed, weft::blocking([] { throw weft::closed(); }));
    }).join();
}
