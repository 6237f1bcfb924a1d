// Sockets, files and blocking calls. Each object closes itself, and a failure throws.
//
//     weft::socket listener = weft::socket::listen("127.0.0.1", 8080);
//     weft::socket peer = listener.accept();
//     char buffer[4096];
//     while (std::size_t count = peer.read(buffer, sizeof buffer, 30s)) peer.write({buffer, count});
#pragma once

#include "detail/call.hpp"
#include "error.hpp"
#include "select.hpp"
#include "time.hpp"

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace weft {
namespace detail {

/// A C call would see only what comes before a NUL.
inline const char *c_text(const std::string &text) {
    if (text.find('\0') != std::string::npos) fail(-EINVAL);
    return text.c_str();
}

inline std::size_t count_of(std::intptr_t result) { return static_cast<std::size_t>(check(result)); }

/// Owns a handle, and closes it. Only `close` reports an error.
template <class Handle, Handle None, int (*Close)(Handle)>
class closing {
public:
    closing() noexcept = default;
    explicit closing(Handle handle) noexcept : handle_(handle) {}
    closing(closing &&other) noexcept : handle_(other.release()) {}

    closing &operator=(closing other) noexcept {
        std::swap(handle_, other.handle_);
        return *this;
    }

    ~closing() {
        if (*this) Close(handle_);
    }

    explicit operator bool() const noexcept { return handle_ != None; }
    Handle native_handle() const noexcept { return handle_; }
    [[nodiscard]] Handle release() noexcept { return std::exchange(handle_, None); }

private:
    Handle handle_ = None;
};

} // namespace detail

struct address {
    weft_address native{};

    /// The addresses of a name or a number, best first, and at most 64.
    static std::vector<address> resolve(const std::string &host, std::uint16_t port,
                                        timeout limit = forever) {
        std::vector<weft_address> found(64);
        found.resize(detail::count_of(
            weft_resolve(found.data(), found.size(), detail::c_text(host), port, limit.nanos())));
        std::vector<address> all;
        for (const weft_address &one : found) all.push_back({one});
        return all;
    }

    std::string to_string() const {
        std::string text(detail::count_of(weft_address_format(&native, nullptr, 0)), '\0');
        weft_address_format(&native, text.data(), text.size() + 1);
        return text;
    }
};

/// Any number of threads may use one at the same time, and that includes `close`.
class socket : public detail::closing<weft_socket, 0, weft_socket_close> {
public:
    using closing::closing;

    static socket listen(const std::string &host, std::uint16_t port) {
        return make(weft_tcp_listen, detail::c_text(host), port);
    }

    static socket connect(const std::string &host, std::uint16_t port, timeout limit = forever) {
        return make(weft_tcp_connect, detail::c_text(host), port, limit.nanos());
    }

    static socket bind_udp(const std::string &host, std::uint16_t port) {
        return make(weft_udp_bind, detail::c_text(host), port);
    }

    static socket connect_udp(const std::string &host, std::uint16_t port, timeout limit = forever) {
        return make(weft_udp_connect, detail::c_text(host), port, limit.nanos());
    }

    static socket listen_unix(const std::string &path) {
        return make(weft_unix_listen, detail::c_text(path));
    }

    static socket connect_unix(const std::string &path, timeout limit = forever) {
        return make(weft_unix_connect, detail::c_text(path), limit.nanos());
    }

    static socket adopt(int fd) { return make(weft_socket_adopt, fd); }

    static std::pair<socket, socket> pair() {
        weft_socket ends[2];
        check(weft_socket_pair(ends));
        return {socket(ends[0]), socket(ends[1])};
    }

    socket accept(timeout limit = forever) const {
        return make(
            [&](weft_socket *out) { return weft_socket_accept(native_handle(), out, limit.nanos()); });
    }

    /// 0 is the end of the stream.
    std::size_t read(void *buffer, std::size_t len, timeout limit = forever) const {
        return detail::count_of(weft_socket_read(native_handle(), buffer, len, limit.nanos()));
    }

    /// Writes it all, or throws. To know how much was sent before a failure, use `write_counted`.
    void write(std::string_view bytes, timeout limit = forever) const {
        clock::time_point deadline = limit.deadline();
        while (bytes.remove_prefix(write_counted(bytes, limit)), !bytes.empty())
            if ((limit = deadline).nanos() == 0) throw timed_out();
    }

    /// It throws only if nothing was sent, and returns less than all if it was stopped part-way.
    [[nodiscard]] std::size_t write_counted(std::string_view bytes, timeout limit = forever) const {
        return detail::count_of(
            weft_socket_write(native_handle(), bytes.data(), bytes.size(), limit.nanos()));
    }

    /// `write_counted` for several parts.
    [[nodiscard]] std::size_t write_vectored(const std::vector<std::string_view> &parts,
                                             timeout limit = forever) const {
        std::vector<weft_buffer> buffers;
        for (std::string_view part : parts) buffers.push_back({part.data(), part.size()});
        return detail::count_of(
            weft_socket_writev(native_handle(), buffers.data(), buffers.size(), limit.nanos()));
    }

    std::size_t receive_from(void *buffer, std::size_t len, address &from, timeout limit = forever) const {
        return detail::count_of(
            weft_socket_receive_from(native_handle(), buffer, len, &from.native, limit.nanos()));
    }

    void send_to(std::string_view datagram, const address &to, timeout limit = forever) const {
        check(weft_socket_send_to(native_handle(), datagram.data(), datagram.size(), &to.native,
                                  limit.nanos()));
    }

    /// `events` are WEFT_READABLE and WEFT_WRITABLE. Returns those that are ready.
    int wait(int events, timeout limit = forever) const {
        return check(weft_socket_wait(native_handle(), events, limit.nanos()));
    }

    void shutdown(int events = WEFT_WRITABLE) const { check(weft_socket_shutdown(native_handle(), events)); }

    /// The handle stays, and is stale: threads that wait on it, and later calls, fail with EBADF.
    void close() const { check(weft_socket_close(native_handle())); }

    int fd() const { return check(weft_socket_fd(native_handle())); }
    std::uint16_t port() const {
        return static_cast<std::uint16_t>(check(weft_socket_port(native_handle())));
    }
    address local_address() const { return ask(weft_socket_local_address); }
    address peer_address() const { return ask(weft_socket_peer_address); }

    template <class T>
    void set_option(int level, int name, const T &value) const {
        check(weft_socket_set_option(native_handle(), level, name, &value, sizeof value));
    }

    template <class T = int>
    T option(int level, int name) const {
        T value{};
        check(weft_socket_option(native_handle(), level, name, &value, sizeof value));
        return value;
    }

private:
    template <class Open, class... Args>
    static socket make(Open open, Args... args) {
        weft_socket handle = 0;
        check(open(&handle, args...));
        return socket(handle);
    }

    address ask(int (*call)(weft_socket, weft_address *)) const {
        address answer;
        check(call(native_handle(), &answer.native));
        return answer;
    }
};

class file : public detail::closing<int, -1, weft_file_close> {
public:
    using closing::closing;

    /// `flags` and `mode` are those of open(2).
    static file open(const std::string &path, int flags, std::uint32_t mode = 0666) {
        return file(check(weft_file_open(detail::c_text(path), flags, mode)));
    }

    std::size_t read(void *buffer, std::size_t len, std::int64_t offset) const {
        return detail::count_of(weft_file_read(native_handle(), buffer, len, offset));
    }

    /// Writes it all, or throws.
    void write(std::string_view bytes, std::int64_t offset) const {
        while (!bytes.empty()) {
            std::intptr_t count = weft_file_write(native_handle(), bytes.data(), bytes.size(), offset);
            bytes.remove_prefix(detail::count_of(count == 0 ? -EIO : count));
            offset += count;
        }
    }

    void sync() const { check(weft_file_sync(native_handle())); }
    void close() { check(weft_file_close(release())); }
};

inline int wait_fd(int fd, int events, timeout limit = forever) {
    return check(weft_wait_fd(fd, events, limit.nanos()));
}

/// Calls `body` on a helper OS thread, and passes on its result or its exception. As for a spawn, `body`
/// is moved or copied.
template <class Body>
auto blocking(Body &&body) {
    struct errand : detail::pooled {
        explicit errand(Body &&given) : body(std::forward<Body>(given)) {}

        std::decay_t<Body> body;
        detail::outcome<std::decay_t<std::invoke_result_t<std::decay_t<Body> &>>> result;
    };
    weft_fn entry = [](void *arg) -> void * {
        auto *own = static_cast<errand *>(arg);
        return own->result.capture(own->body), nullptr;
    };
    auto own = std::make_unique<errand>(std::forward<Body>(body));
    check(weft_blocking(entry, own.get(), nullptr));
    return own->result.take();
}

namespace detail {

struct polling {
    std::uint32_t kind;
    weft_socket handle;

    weft_case prepare(std::int64_t &) const noexcept {
        weft_case made = make_case(kind, nullptr, nullptr);
        made.handle = handle;
        return made;
    }

    void withdraw() noexcept {}

    template <class Handler>
    void finish(int result, Handler &handler) {
        check(result);
        handler();
    }
};

} // namespace detail

/// A case of select. If it is chosen because the socket has been closed, select throws.
template <class Handler = detail::no_handler>
auto on_readable(const socket &source, Handler handler = {}) {
    return detail::select_case<detail::polling, Handler>(
        std::move(handler), std::uint32_t{WEFT_CASE_READABLE}, source.native_handle());
}

template <class Handler = detail::no_handler>
auto on_writable(const socket &target, Handler handler = {}) {
    return detail::select_case<detail::polling, Handler>(
        std::move(handler), std::uint32_t{WEFT_CASE_WRITABLE}, target.native_handle());
}

} // namespace weft
