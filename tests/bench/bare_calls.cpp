// bare_calls CONNECTIONS CALLERS REQUEST_BYTES REPLY_BYTES SECONDS
//
// What KJ and the kernel take for calls that a server does nothing with. The callers share the
// connections, and each calls a second after its last answer, as the load's nodes and masters do.
// It prints the server's CPU for a call, in microseconds.
#include <fmt/core.h>
#include <kj/async-io.h>
#include <kj/debug.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <deque>
#include <string>
#include <vector>

namespace {

using Stream = kj::Own<kj::AsyncIoStream>;

struct Sizes {
  size_t request;
  size_t reply;
};

// Calls `take` for each whole message of that size.
template <class Take>
kj::Promise<void> read_for_ever(kj::AsyncIoStream& stream, std::string& buffer, size_t size,
                                size_t partial, Take take) {
  return stream.tryRead(buffer.data(), 1, buffer.size())
      .then([=, &stream, &buffer](size_t arrived) -> kj::Promise<void> {
        if (arrived == 0) return kj::READY_NOW;
        for (size_t whole = (partial + arrived) / size; whole > 0; --whole) take();
        return read_for_ever(stream, buffer, size, (partial + arrived) % size, take);
      });
}

// One end of every connection. Its messages are so short that no write ever waits.
class Side final : private kj::TaskSet::ErrorHandler {
 public:
  explicit Side(size_t sent_bytes) : sent_(sent_bytes, 'x') {}

  template <class Take>
  kj::AsyncIoStream& adopt(Stream stream, size_t received_bytes, Take take) {
    const int on = 1;
    stream->setsockopt(IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    kj::AsyncIoStream& own = *streams_.emplace_back(kj::mv(stream));
    tasks.add(read_for_ever(own, buffer_, received_bytes, 0, [&own, take] { take(own); }));
    return own;
  }
  void send(kj::AsyncIoStream& stream) { tasks.add(stream.write(sent_.data(), sent_.size())); }

 private:
  void taskFailed(kj::Exception&& failure) override { kj::throwFatalException(kj::mv(failure)); }

  const std::string sent_;
  std::string buffer_ = std::string(4096, '\0');
  std::deque<Stream> streams_;

 public:
  kj::TaskSet tasks{*this};
};

kj::Promise<void> accept_for_ever(kj::ConnectionReceiver& listener, Side& side,
                                  size_t request_bytes) {
  return listener.accept().then([=, &listener, &side](Stream stream) {
    side.adopt(kj::mv(stream), request_bytes, [&side](kj::AsyncIoStream& own) { side.send(own); });
    return accept_for_ever(listener, side, request_bytes);
  });
}

// Tells its port through the pipe, and then serves until its parent ends. It is a process of its
// own, so that neither end needs more descriptors than there are connections.
[[noreturn]] void serve(int pipe, Sizes sizes) {
  KJ_SYSCALL(prctl(PR_SET_PDEATHSIG, SIGKILL));
  kj::AsyncIoContext io = kj::setupAsyncIo();
  auto listener =
      io.provider->getNetwork().parseAddress("127.0.0.1", 0).wait(io.waitScope)->listen();
  const unsigned port = listener->getPort();
  KJ_SYSCALL(write(pipe, &port, sizeof(port)));
  Side side(sizes.reply);
  accept_for_ever(*listener, side, sizes.request).wait(io.waitScope);
  std::_Exit(1);
}

double micros_on(clockid_t clock) {
  timespec used{};
  KJ_SYSCALL(clock_gettime(clock, &used));
  return static_cast<double>(used.tv_sec) * 1e6 + static_cast<double>(used.tv_nsec) / 1e3;
}

}  // namespace

int main(int count, char** words) {
  KJ_REQUIRE(count == 6, "usage: bare_calls CONNECTIONS CALLERS REQUEST_BYTES REPLY_BYTES SECONDS");
  const int64_t connections = std::stoll(words[1]);
  const int64_t callers = std::stoll(words[2]);
  const Sizes sizes{std::stoul(words[3]), std::stoul(words[4])};
  std::array<int, 2> ends{};
  KJ_SYSCALL(pipe(ends.data()));
  pid_t server = 0;
  KJ_SYSCALL(server = fork());
  if (server == 0) serve(ends[1], sizes);
  close(ends[1]);
  unsigned port = 0;
  KJ_REQUIRE(read(ends[0], &port, sizeof(port)) == sizeof(port), "the server did not start");
  clockid_t clock{};
  KJ_REQUIRE(clock_getcpuclockid(server, &clock) == 0);
  kj::AsyncIoContext io = kj::setupAsyncIo();
  kj::Timer& timer = io.provider->getTimer();
  auto address = io.provider->getNetwork().parseAddress("127.0.0.1", port).wait(io.waitScope);

  Side side(sizes.request);
  int64_t answers = 0;
  const auto call_after = [&](kj::Duration pause, kj::AsyncIoStream& stream) {
    side.tasks.add(timer.afterDelay(pause).then([&side, &stream] { side.send(stream); }));
  };
  std::vector<kj::AsyncIoStream*> streams;
  while (std::ssize(streams) < connections) {
    streams.push_back(&side.adopt(address->connect().wait(io.waitScope), sizes.reply,
                                  [&](kj::AsyncIoStream& stream) {
                                    ++answers;
                                    call_after(1 * kj::SECONDS, stream);
                                  }));
  }
  timer.afterDelay(1 * kj::MILLISECONDS).wait(io.waitScope);
  for (int64_t caller = 0; caller < callers; ++caller) {
    call_after(kj::SECONDS * caller / callers, *streams[caller * connections / callers]);
  }
  const double before = micros_on(clock);
  timer.afterDelay(std::stoll(words[5]) * kj::SECONDS).wait(io.waitScope);
  fmt::print("{}\n", (micros_on(clock) - before) / static_cast<double>(answers));
  std::fflush(stdout);
  kill(server, SIGKILL);
  std::_Exit(0);  // Without closing ten thousand connections one by one.
}
