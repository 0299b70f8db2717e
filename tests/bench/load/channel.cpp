#include "tests/bench/load/channel.h"

#include <fmt/core.h>

#include <cstdlib>

#include "actors/security/tokens/digest_md5.h"

namespace heddle::load {
namespace {

std::string new_client_id() {
  static int made = 0;
  return fmt::format("{:016}", ++made);
}

hadoop::ReplyFrame successful(std::string_view frame) {
  auto reply = hadoop::parse_reply_frame(frame);
  if (!reply) fail("an answer is not in Hadoop's RPC");
  if (reply->header.status() != pb::ReplyHeader::SUCCESS) {
    fail(fmt::format("a call was refused: {}: {}", reply->header.error_class(),
                     reply->header.error_message()));
  }
  return std::move(*reply);
}

}  // namespace

void fail(std::string_view what) {
  fmt::print(stderr, "hadoop_load: {}\n", what);
  std::_Exit(1);
}

Channel::Channel(Loop& loop, const std::string& address, std::string protocol,
                 const std::string& user)
    : loop_(loop), protocol_(std::move(protocol)), client_id_(new_client_id()) {
  pb::ConnectionContext context;
  context.set_protocol(protocol_);
  context.mutable_user()->set_effective(user);
  loop_.tasks.add(connect(address).then(
      [this, context] { return begin(hadoop::make_preamble(false), context); }));
}

Channel::Channel(Loop& loop, const std::string& address, std::string protocol,
                 const pb::Token& token)
    : loop_(loop), protocol_(std::move(protocol)), client_id_(new_client_id()) {
  const auto proof = std::make_shared<hadoop::TokenProof>(token.identifier(), token.password());
  auto negotiate = [this] {
    pb::SaslStep opening;
    opening.set_state(pb::SaslStep::NEGOTIATE);
    return exchange(opening, hadoop::make_preamble(true));
  };
  auto prove = [this, proof](pb::SaslStep offered) {
    if (offered.offers().empty()) fail("the manager takes no tokens");
    pb::SaslStep step;
    step.set_state(pb::SaslStep::INITIATE);
    step.set_token(proof->respond(offered.offers(0).challenge()));
    offered.mutable_offers(0)->clear_challenge();
    *step.add_offers() = offered.offers(0);
    return exchange(step).then([proof](const pb::SaslStep& last) { proof->check(last.token()); });
  };
  loop_.tasks.add(connect(address).then(kj::mv(negotiate)).then(kj::mv(prove)).then([this] {
    pb::ConnectionContext context;
    context.set_protocol(protocol_);
    return begin({}, context);
  }));
}

kj::Promise<void> Channel::connect(const std::string& address) {
  return loop_.io.provider->getNetwork()
      .parseAddress(address)
      .then([](kj::Own<kj::NetworkAddress> peer) {
        auto connecting = peer->connect();
        return connecting.attach(kj::mv(peer));
      })
      .then(
          [this](kj::Own<kj::AsyncIoStream> stream) { stream_.emplace(kj::mv(stream), budget_); });
}

kj::Promise<pb::SaslStep> Channel::exchange(const pb::SaslStep& step, std::string before) {
  before +=
      hadoop::make_frame({hadoop::call_header(hadoop::kSaslCall, ""), step.SerializeAsString()});
  return stream_->write(std::move(before))
      .then([this] { return stream_->read_frame(kMostReplyBytes); })
      .then([](std::string_view frame) {
        pb::SaslStep answer;
        if (!hadoop::parse_into(answer, successful(frame).body)) fail("SASL is malformed");
        return answer;
      });
}

kj::Promise<void> Channel::begin(std::string before, const pb::ConnectionContext& context) {
  before += hadoop::make_frame(
      {hadoop::call_header(hadoop::kContextCall, client_id_), context.SerializeAsString()});
  unsent_.insert(0, before);
  open_ = true;
  flush();
  return read_replies();
}

kj::Promise<void> Channel::read_replies() {
  return stream_->read_frame(kMostReplyBytes).then([this](std::string_view frame) {
    loop_.bytes_received += static_cast<int64_t>(hadoop::kFrameLengthBytes + frame.size());
    const hadoop::ReplyFrame reply = successful(frame);
    const auto call = waiting_.extract(reply.header.call_id());
    if (!call) fail("a reply answers no call");
    call.mapped()(reply.body);
    return read_replies();
  });
}

void Channel::call(const char* method, const google::protobuf::MessageLite& request,
                   Answered answered) {
  pb::MethodHeader header;
  header.set_method(method);
  header.set_protocol(protocol_);
  header.set_version(hadoop::kProtocolVersion);
  // Those of one turn share a write.
  if (open_ && unsent_.empty()) loop_.tasks.add(kj::evalLater([this] { flush(); }));
  unsent_ += hadoop::make_frame({hadoop::call_header(next_call_, client_id_),
                                 header.SerializeAsString(), request.SerializeAsString()});
  waiting_.emplace(next_call_++, std::move(answered));
}

void Channel::flush() {
  loop_.bytes_sent += std::ssize(unsent_);
  loop_.tasks.add(stream_->write(std::exchange(unsent_, {})));
}

}  // namespace heddle::load
