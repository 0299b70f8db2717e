#pragma once

#include <absl/container/flat_hash_map.h>
#include <kj/async-io.h>

#include <functional>
#include <string>

#include "actors/net/rpc/frame_stream.h"
#include "actors/net/rpc/frames.h"
#include "messages/hadoop/records.pb.h"

namespace heddle::load {

namespace pb = hadoop::pb;

// Any fault, of the manager or of a connection, ends the run.
[[noreturn]] void fail(std::string_view what);

// The one thread on which all nodes and masters take turns.
class Loop final : private kj::TaskSet::ErrorHandler {
 public:
  kj::TimePoint now() { return kj::systemPreciseMonotonicClock().now(); }
  kj::Promise<void> pause(kj::Duration span) { return io.provider->getTimer().afterDelay(span); }
  template <class Step>
  void after(kj::Duration span, Step step) {
    tasks.add(pause(span).then(std::move(step)));
  }

  kj::AsyncIoContext io = kj::setupAsyncIo();
  kj::TaskSet tasks{*this};
  // Of the frames of all calls, and of their answers.
  int64_t bytes_sent = 0;
  int64_t bytes_received = 0;

 private:
  void taskFailed(kj::Exception&& failure) override { fail(failure.getDescription().cStr()); }
};

// A lasting connection in Hadoop's RPC, with any number of calls in flight.
class Channel {
 public:
  using Answered = std::function<void(std::string_view reply)>;

  // Calls may be made at once, and wait for the connection.
  Channel(Loop& loop, const std::string& address, std::string protocol, const std::string& user);
  Channel(Loop& loop, const std::string& address, std::string protocol, const pb::Token& token);

  void call(const char* method, const google::protobuf::MessageLite& request, Answered answered);

  template <class Reply>
  kj::Promise<Reply> ask(const char* method, const google::protobuf::MessageLite& request) {
    auto pair = kj::newPromiseAndFulfiller<Reply>();
    call(method, request,
         [fulfiller = std::make_shared<kj::Own<kj::PromiseFulfiller<Reply>>>(
              kj::mv(pair.fulfiller))](std::string_view bytes) {
           Reply reply;
           if (!hadoop::parse_into(reply, bytes)) fail("a reply is not its method's message");
           (*fulfiller)->fulfill(std::move(reply));
         });
    return kj::mv(pair.promise);
  }

 private:
  static constexpr size_t kMostReplyBytes = size_t{64} << 20;

  kj::Promise<void> connect(const std::string& address);
  kj::Promise<pb::SaslStep> exchange(const pb::SaslStep& step, std::string before = {});
  kj::Promise<void> begin(std::string before, const pb::ConnectionContext& context);
  kj::Promise<void> read_replies();
  void flush();

  Loop& loop_;
  const std::string protocol_;
  const std::string client_id_;
  ByteBudget budget_{kMostReplyBytes};
  std::optional<hadoop::FrameStream> stream_;
  bool open_ = false;
  std::string unsent_;
  int32_t next_call_ = 0;
  absl::flat_hash_map<uint32_t, Answered> waiting_;
};

}  // namespace heddle::load
