#include "actors/net/rpc/rpc_server.h"

#include <fmt/core.h>
#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <bitset>

#include "actors/net/rpc/frames.h"
#include "actors/net/sockets/io_threads.h"

namespace heddle::hadoop {
namespace {

constexpr Duration kLastWordsWait = std::chrono::seconds(5);
constexpr uint64_t kFramesBetweenYields = 64;
constexpr size_t kMostClientIdBytes = 64;
constexpr size_t kMostEntries = 400'000;
constexpr const char* kSimpleMethod = "SIMPLE";

constexpr std::string_view kAnswerToStrangers =
    "HTTP/1.1 404 Not Found\r\nContent-Type: text/plain\r\nConnection: close\r\n\r\n"
    "This port speaks Hadoop's RPC. For HTTP, see yarn.resourcemanager.webapp.address.\n";

pb::ReplyHeader reply_header(int32_t call_id, pb::ReplyHeader::Status status) {
  pb::ReplyHeader header;
  header.set_call_id(static_cast<uint32_t>(call_id));
  header.set_status(status);
  header.set_framing_version(kFramingVersion);
  return header;
}

pb::ReplyHeader::Detail detail_of(std::string_view java_class, bool fatal) {
  using Header = pb::ReplyHeader;
  if (java_class == errors::kVersionMismatch) {
    return fatal ? Header::FRAMING_VERSION : Header::PROTOCOL_VERSION;
  }
  if (java_class == errors::kRpcServer) return fatal ? Header::BAD_HEADER : Header::SERVER;
  if (java_class == errors::kNoSuchMethod) return Header::NO_SUCH_METHOD;
  if (java_class == errors::kNoSuchProtocol) return Header::NO_SUCH_PROTOCOL;
  return fatal ? Header::UNAUTHORIZED : Header::APPLICATION;
}

template <class Table>
auto entry_for(const Table& table, const std::string& name) {
  const auto entry = table.find(name);
  return entry != table.end() ? entry : table.find(kAnyName);
}

// Adds those of lists and unknown fields, down to the stream's limit. False if it is malformed.
// YARN has no groups, so one has no `type`, and runs to its `end_tag`.
bool count_entries(google::protobuf::io::CodedInputStream& input,
                   const google::protobuf::Descriptor* type, size_t& entries,
                   uint32_t end_tag = 0) {
  using Wire = google::protobuf::internal::WireFormatLite;
  // A single field counts if it comes again: protobuf keeps each one of a wrong kind or value.
  std::bitset<64> seen;
  const auto is_entry = [&seen](const google::protobuf::FieldDescriptor* field) {
    if (field == nullptr || field->is_repeated()) return true;
    const size_t place = static_cast<size_t>(field->index()) % seen.size();
    const bool again = seen[place];
    seen.set(place);
    return again;
  };
  while (const uint32_t tag = input.ReadTag()) {
    const Wire::WireType kind = Wire::GetTagWireType(tag);
    if (kind == Wire::WIRETYPE_END_GROUP) return tag == end_tag;
    const int number = Wire::GetTagFieldNumber(tag);
    const bool is_group = kind == Wire::WIRETYPE_START_GROUP;
    const auto* const field =
        type == nullptr || is_group ? nullptr : type->FindFieldByNumber(number);
    if (is_entry(field) && ++entries > kMostEntries) {
      refuse(errors::kRpcServer, fmt::format("the request has more than {} entries", kMostEntries));
    }
    if (is_group) {
      const uint32_t end = Wire::MakeTag(number, Wire::WIRETYPE_END_GROUP);
      if (!input.IncrementRecursionDepth() || !count_entries(input, nullptr, entries, end))
        return false;
      input.DecrementRecursionDepth();
      continue;
    }
    if (field == nullptr || field->message_type() == nullptr ||
        kind != Wire::WIRETYPE_LENGTH_DELIMITED) {
      if (!Wire::SkipField(&input, tag)) return false;
      continue;
    }
    int length = 0;
    if (!input.ReadVarintSizeAsInt(&length)) return false;
    const auto [outer_limit, depth_left] = input.IncrementRecursionDepthAndPushLimit(length);
    if (depth_left < 0 || !count_entries(input, field->message_type(), entries) ||
        !input.DecrementRecursionDepthAndPopLimit(outer_limit)) {
      return false;
    }
  }
  return end_tag == 0;
}

}  // namespace

class RpcServer::Connection final : private kj::TaskSet::ErrorHandler {
 public:
  Connection(RpcServer& server, kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
             Identity caller, std::optional<std::string> distrust, ConnectionQuota::Seat seat)
      : server_(server),
        timer_(timer),
        distrust_(std::move(distrust)),
        strangers_seat_(std::move(seat)),
        caller_(std::move(caller)),
        stream_(kj::mv(stream), server.budget_) {}

  kj::Promise<void> run() {
    return stream_.read_bytes(kPreambleBytes)
        .then([this](std::string_view bytes) { return begin(parse_preamble(bytes)); })
        .catch_([this](kj::Exception&& failure) { return end_with(failure); })
        .exclusiveJoin(until_overdue())
        .exclusiveJoin(kj::mv(write_failed_.promise));
  }

 private:
  enum class Stage : uint8_t { negotiating, challenged, introducing, calling };

  kj::Promise<void> begin(Preamble preamble) {
    if (preamble == Preamble::foreign) return say_last(std::string(kAnswerToStrangers));
    if (preamble == Preamble::other_version) {
      refuse(errors::kVersionMismatch,
             "Heddle speaks version 9 of Hadoop's RPC, that of Hadoop 2.2 and later");
    }
    stage_ = preamble == Preamble::sasl ? Stage::negotiating : Stage::introducing;
    return read_frames();
  }

  // A failure here ends the connection.
  kj::Promise<void> read_frames() {
    const size_t most_bytes =
        stage_ == Stage::calling ? limits_.frame_bytes : limits_.greeting_frame_bytes;
    return stream_.read_frame(most_bytes, timer_, limits_.large_frame_within)
        .then([this](std::string_view bytes) {
          const auto frame = parse_call_frame(bytes);
          if (!frame || frame->header.client_id().size() > kMostClientIdBytes) {
            refuse(errors::kRpcServer, "the frame is not a protobuf call");
          }
          take(*frame);
          stream_.release_frame();
          return room_for_another();
        })
        .then([this] { return read_frames(); });
  }

  kj::Promise<void> room_for_another() {
    if (calls_ >= limits_.calls_in_flight) {
      auto room = kj::newPromiseAndFulfiller<void>();
      room_ = kj::mv(room.fulfiller);
      return kj::mv(room.promise);
    }
    // KJ looks at other sockets only when nothing is ready, and a fast sender is always ready.
    if (++frames_ % kFramesBetweenYields == 0) return timer_.afterDelay(0 * kj::SECONDS);
    return kj::READY_NOW;
  }

  void take(const CallFrame& frame) {
    const int32_t id = frame.header.call_id();
    if (stage_ == Stage::calling && (id >= 0 || id == kPingCall)) {
      last_active_ = timer_.now();
      if (id >= 0) start_call(frame);
    } else if (stage_ == Stage::introducing && id == kContextCall) {
      introduce(frame.body);
    } else if (stage_ < Stage::introducing && id == kSaslCall) {
      negotiate(frame.body);
    } else {
      refuse(errors::kRpcServer, fmt::format("a frame with call id {} is out of turn", id));
    }
  }

  bool has_use_for_token() const {
    const bool is_bound_to_account = caller_.account && !caller_.account->privileged;
    return server_.needs_token_ || (server_.passwords_ && is_bound_to_account && !distrust_);
  }

  void negotiate(std::string_view body) {
    pb::SaslStep step;
    const auto expected =
        stage_ == Stage::negotiating ? pb::SaslStep::NEGOTIATE : pb::SaslStep::INITIATE;
    if (!parse_into(step, body) || step.state() != expected) {
      refuse(errors::kRpcServer, "a step of SASL is malformed or out of turn");
    }
    pb::SaslStep answer;
    answer.set_state(pb::SaslStep::SUCCESS);
    stage_ = Stage::introducing;
    if (challenge_ && !server_.needs_token_ && step.offers_size() > 0 &&
        step.offers(0).method() == kSimpleMethod) {
      challenge_.reset();
      return;  // It holds no token for this port, and awaits no answer.
    }
    if (challenge_) {
      auto proved = challenge_->check(step.token(), server_.passwords_);
      challenge_.reset();
      caller_.token = std::move(proved.identifier);
      answer.set_token(proved.confirmation);
    } else if (has_use_for_token()) {
      // Otherwise success at once tells a client that holds some token to give its name instead.
      stage_ = Stage::challenged;
      answer.set_state(pb::SaslStep::NEGOTIATE);
      pb::SaslOffer& offer = *answer.add_offers();
      offer.set_method(kSaslMethod);
      offer.set_mechanism(kSaslMechanism);
      offer.set_service("");
      offer.set_server(kSaslServerName);
      offer.set_challenge(challenge_.emplace().text());
      if (!server_.needs_token_) {
        pb::SaslOffer& simple = *answer.add_offers();
        simple.set_method(kSimpleMethod);
        simple.set_mechanism("");
      }
    }
    tasks_.add(stream_.write(
        make_frame({reply_header(kSaslCall, pb::ReplyHeader::SUCCESS).SerializeAsString(),
                    answer.SerializeAsString()})));
  }

  void introduce(std::string_view body) {
    pb::ConnectionContext context;
    if (!parse_into(context, body)) refuse(errors::kRpcServer, "the context is malformed");
    if (caller_.token.empty()) believe(context.user());
    stage_ = Stage::calling;
    strangers_seat_.reset();
    last_active_ = timer_.now();
  }

  void believe(const pb::ConnectionUser& user) {
    if (server_.needs_token_) {
      refuse(errors::kAccessControl,
             "this port serves only the holders of tokens, which the manager gives to masters");
    }
    if (distrust_) refuse(errors::kAccessControl, *distrust_);
    const auto is_name = [this](std::string_view name) {
      return !name.empty() && name.size() <= limits_.user_name_bytes &&
             std::ranges::none_of(name, [](unsigned char byte) { return std::iscntrl(byte) != 0; });
    };
    if (!is_name(user.effective()) || (user.has_real() && !is_name(user.real()))) {
      refuse(errors::kAccessControl,
             fmt::format("a user's name has 1 to {} bytes and no control characters; check "
                         "HADOOP_USER_NAME and HADOOP_PROXY_USER",
                         limits_.user_name_bytes));
    }
    caller_.user = user.has_real() ? user.real() : user.effective();
    if (user.has_real()) caller_.proxy_for = user.effective();
  }

  const Handler& handler_for(const pb::MethodHeader& call) const {
    const auto protocol = entry_for(server_.protocols_, call.protocol());
    if (protocol == server_.protocols_.end()) {
      refuse(errors::kNoSuchProtocol,
             fmt::format("this port does not serve {:.200}; check the address", call.protocol()));
    }
    if (call.version() != kProtocolVersion) {
      refuse(errors::kVersionMismatch,
             fmt::format("{} is served in version {} only", protocol->first, kProtocolVersion));
    }
    const auto method = entry_for(protocol->second, call.method());
    if (method == protocol->second.end()) {
      refuse(errors::kNoSuchMethod,
             fmt::format("Heddle has no method {:.200} in {}; "
                         "docs/reference/yarn-compatibility.md lists those that it has",
                         call.method(), protocol->first));
    }
    return method->second;
  }

  void start_call(const CallFrame& frame) {
    auto header = kj::heap(reply_header(frame.header.call_id(), pb::ReplyHeader::SUCCESS));
    header->set_client_id(frame.header.client_id());
    header->set_retry_count(frame.header.retry_count());
    ++calls_;
    auto reply =
        kj::evalNow([&] { return handler_for(frame.method)({caller_, frame.body, timer_}); })
            .then([this,
                   &header = *header](const std::string& body) { return send_reply(header, body); },
                  [this, &header = *header](kj::Exception&& failure) {
                    const auto error = remote_error_of(failure).value_or(
                        RemoteError{std::string(errors::kYarn), cause_of(failure)});
                    return stream_.write(error_frame(header, error, false));
                  });
    tasks_.add(reply.then([this, header = kj::mv(header)] { end_call(); }));
  }

  std::string error_frame(pb::ReplyHeader header, const RemoteError& error, bool fatal) const {
    header.set_status(fatal ? pb::ReplyHeader::FATAL : pb::ReplyHeader::ERROR);
    header.set_error_class(std::string(server_.port_ == RpcPort::node
                                           ? std::string_view(error.java_class)
                                           : error_for_manager_client(error.java_class)));
    header.set_error_message(error.message);
    header.set_detail(detail_of(error.java_class, fatal));
    return make_frame({header.SerializeAsString()});
  }

  kj::Promise<void> send_reply(const pb::ReplyHeader& header, const std::string& body) {
    if (!unread_.grow_for_reply(body.size())) {
      const RemoteError refusal{std::string(errors::kRetriable),
                                "too many large replies are still unread; try again"};
      return stream_.write(error_frame(header, refusal, false));
    }
    auto writing = stream_.write(make_frame({header.SerializeAsString(), body}));
    if (unread_.bytes() > ByteClaim::kFreeBytes) {
      writing = writing.exclusiveJoin(
          fail_after(timer_, limits_.large_frame_within, "a large reply goes unread"));
    }
    return writing.then([this, bytes = body.size()] { unread_.shrink(bytes); });
  }

  void end_call() {
    --calls_;
    last_active_ = timer_.now();
    if (room_.get() != nullptr) std::exchange(room_, {})->fulfill();
  }

  kj::Promise<void> end_with(const kj::Exception& failure) {
    const auto error = remote_error_of(failure);
    if (!error) return kj::READY_NOW;
    const int32_t id = stage_ == Stage::calling ? kNoCall : kSaslCall;
    return say_last(error_frame(reply_header(id, pb::ReplyHeader::FATAL), *error, true));
  }

  kj::Promise<void> say_last(std::string bytes) {
    return stream_.write(std::move(bytes))
        .then([this] { return stream_.hang_up(); })
        .exclusiveJoin(timer_.afterDelay(to_kj(kLastWordsWait)));
  }

  kj::Promise<void> until_overdue() {
    const Duration allowed = stage_ == Stage::calling ? limits_.idle : limits_.greet_within;
    const kj::TimePoint due = last_active_ + to_kj(allowed);
    if (timer_.now() >= due) return kj::READY_NOW;
    return timer_.atTime(due).then([this] { return until_overdue(); });
  }

  void taskFailed(kj::Exception&&) override { write_failed_.fulfiller->fulfill(); }

  RpcServer& server_;
  const RpcLimits& limits_ = server_.limits_;
  kj::Timer& timer_;
  const std::optional<std::string> distrust_;
  ConnectionQuota::Seat strangers_seat_;
  Identity caller_;
  ByteClaim unread_{server_.unread_};
  FrameStream stream_;
  Stage stage_ = Stage::negotiating;
  std::optional<TokenChallenge> challenge_;
  kj::TimePoint last_active_ = timer_.now();
  uint64_t frames_ = 0;
  size_t calls_ = 0;
  kj::Own<kj::PromiseFulfiller<void>> room_;
  kj::PromiseFulfillerPair<void> write_failed_ = kj::newPromiseAndFulfiller<void>();
  kj::TaskSet tasks_{*this};
};

void Call::require_few_entries(const google::protobuf::Descriptor& type) const {
  if (request.size() <= 2 * kMostEntries) return;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(request.data()),
                                               static_cast<int>(request.size()));
  size_t entries = 0;
  if (!count_entries(input, &type, entries)) {
    refuse(errors::kRpcServer, "the request is not this method's protobuf message");
  }
}

RpcServer::RpcServer(Protocols protocols, TokenPasswords passwords, RpcLimits limits, RpcPort port)
    : protocols_(std::move(protocols)),
      passwords_(std::move(passwords)),
      limits_(limits),
      port_(port),
      budget_{limits.arriving_bytes},
      unread_{limits.unread_bytes},
      strangers_(needs_token_ ? limits.unproved : limits.strangers) {
  // Protobuf would print a line for each of a caller's strings that is not UTF-8.
  google::protobuf::SetLogHandler(nullptr);
}

kj::Promise<void> RpcServer::serve(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                                   const std::string& peer, std::optional<std::string> distrust,
                                   std::optional<LocalAccount> account) {
  ConnectionQuota::Seat seat;
  if (distrust) {
    seat = strangers_.admit(peer);
    if (!seat) return kj::READY_NOW;
  }
  auto connection = kj::heap<Connection>(*this, kj::mv(stream), timer,
                                         Identity{.peer = peer, .account = std::move(account)},
                                         std::move(distrust), std::move(seat));
  auto running = connection->run();
  return running.attach(kj::mv(connection));
}

}  // namespace heddle::hadoop
