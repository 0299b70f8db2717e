#include "actors/net/sockets/io_threads.h"

#include <fcntl.h>
#include <kj/debug.h>
#include <unistd.h>

#include <array>

namespace heddle {
namespace {

void run_loop(const IoThreads::Work& work, int stop_reader) {
  kj::AsyncIoContext io = kj::setupAsyncIo();
  auto stop = io.lowLevelProvider->wrapInputFd(stop_reader);
  char signal_byte = 0;
  work(io).exclusiveJoin(stop->tryRead(&signal_byte, 1, 1).ignoreResult()).wait(io.waitScope);
  io.waitScope.cancelAllDetached();
}

}  // namespace

SignalsBlocked::SignalsBlocked() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

IoThreads::IoThreads(size_t count, const Work& work) {
  std::array<int, 2> ends{};
  KJ_SYSCALL(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK));
  stop_reader_ = kj::AutoCloseFd(ends[0]);
  stop_writer_ = kj::AutoCloseFd(ends[1]);

  const SignalsBlocked blocked;
  while (threads_.size() < count) threads_.emplace_back(run_loop, work, stop_reader_.get());
}

IoThreads::~IoThreads() {
  // Closing the pipe alone would not do while a forked child holds it, so each thread gets a byte.
  const std::string bytes(threads_.size(), 0);
  kj::FdOutputStream(stop_writer_.get()).write(bytes.data(), bytes.size());
}

kj::Exception connection_failure(const std::string& sentence) {
  return {kj::Exception::Type::DISCONNECTED, __FILE__, __LINE__, kj::heapString(sentence)};
}

std::string cause_of(const kj::Exception& failure) {
  const std::string_view description = failure.getDescription().cStr();
  const size_t call_end = description.rfind("): ");
  return std::string(call_end == description.npos ? description : description.substr(call_end + 3));
}

}  // namespace heddle
