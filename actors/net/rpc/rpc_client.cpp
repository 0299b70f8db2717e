#include "actors/net/rpc/rpc_client.h"

#include <fmt/core.h>
#include <openssl/rand.h>

#include <algorithm>

#include "actors/net/rpc/frames.h"
#include "actors/net/rpc/token_sasl.h"
#include "actors/net/sockets/io_threads.h"

namespace heddle::hadoop {
namespace {

constexpr size_t kMostReplyBytes = size_t{16} << 20;
constexpr size_t kClientIdBytes = 16;
constexpr int32_t kOnlyCall = 0;

[[noreturn]] void fail_as_foreign() {
  kj::throwFatalException(connection_failure("the answer is not in Hadoop's RPC"));
}

class OutgoingCall {
 public:
  OutgoingCall(kj::Own<kj::AsyncIoStream> stream, RemoteCall call)
      : call_(std::move(call)), stream_(kj::mv(stream), budget_) {
    RAND_bytes(reinterpret_cast<unsigned char*>(client_id_.data()), kClientIdBytes);
  }

  kj::Promise<std::string> run() {
    if (call_.token_identifier.empty()) return exchange(make_preamble(false) + call_frames());
    pb::SaslStep opening;
    opening.set_state(pb::SaslStep::NEGOTIATE);
    return exchange(make_preamble(true) + sasl_frame(opening))
        .then([this](const std::string& offers) { return exchange(proof_frame(offers)); })
        .then([this](const std::string& outcome) {
          proof_->check(sasl_step(outcome, pb::SaslStep::SUCCESS).token());
          return exchange(call_frames());
        });
  }

 private:
  kj::Promise<std::string> exchange(std::string frames) {
    return stream_.write(std::move(frames))
        .then([this] { return stream_.read_frame(kMostReplyBytes); })
        .then([](std::string_view bytes) {
          const auto reply = parse_reply_frame(bytes);
          if (!reply) fail_as_foreign();
          if (reply->header.status() != pb::ReplyHeader::SUCCESS) {
            refuse(reply->header.error_class(), reply->header.error_message());
          }
          return std::string(reply->body);
        });
  }

  static std::string sasl_frame(const pb::SaslStep& step) {
    return make_frame({call_header(kSaslCall, ""), step.SerializeAsString()});
  }

  static pb::SaslStep sasl_step(const std::string& bytes, pb::SaslStep::State expected) {
    pb::SaslStep step;
    if (!parse_into(step, bytes)) fail_as_foreign();
    if (step.state() != expected) refuse(errors::kSasl, "the peer does not check tokens");
    return step;
  }

  std::string proof_frame(const std::string& offers) {
    const pb::SaslStep offered = sasl_step(offers, pb::SaslStep::NEGOTIATE);
    const auto offer = std::ranges::find_if(offered.offers(), [](const pb::SaslOffer& one) {
      return one.method() == kSaslMethod && one.mechanism() == kSaslMechanism;
    });
    if (offer == offered.offers().end()) refuse(errors::kSasl, "the peer takes no tokens");
    pb::SaslStep proof;
    proof.set_state(pb::SaslStep::INITIATE);
    proof.set_token(
        proof_.emplace(call_.token_identifier, call_.token_password).respond(offer->challenge()));
    *proof.add_offers() = *offer;
    proof.mutable_offers(0)->clear_challenge();
    return sasl_frame(proof);
  }

  std::string call_frames() const {
    pb::ConnectionContext context;
    context.set_protocol(call_.protocol);
    if (call_.token_identifier.empty()) context.mutable_user()->set_effective(call_.user);
    pb::MethodHeader method;
    method.set_method(call_.method);
    method.set_protocol(call_.protocol);
    method.set_version(kProtocolVersion);
    return make_frame({call_header(kContextCall, client_id_), context.SerializeAsString()}) +
           make_frame(
               {call_header(kOnlyCall, client_id_), method.SerializeAsString(), call_.request});
  }

  const RemoteCall call_;
  std::string client_id_ = std::string(kClientIdBytes, '\0');
  FrameBudget budget_{kMostReplyBytes};
  FrameStream stream_;
  std::optional<TokenProof> proof_;
};

}  // namespace

kj::Promise<std::string> call_remote(kj::AsyncIoProvider& io, const Endpoint& peer,
                                     RemoteCall call) {
  auto giving_up = fail_after<std::string>(
      io.getTimer(), call.answer_within,
      fmt::format("no answer came within {:g} seconds", to_seconds(call.answer_within)));
  return kj::evalNow([&] { return io.getNetwork().parseAddress(peer.to_string()); })
      .then([](kj::Own<kj::NetworkAddress> address) {
        auto connecting = address->connect();
        return connecting.attach(kj::mv(address));
      })
      .then([call = std::move(call)](kj::Own<kj::AsyncIoStream> stream) mutable {
        auto outgoing = kj::heap<OutgoingCall>(kj::mv(stream), std::move(call));
        auto running = outgoing->run();
        return running.attach(kj::mv(outgoing));
      })
      .exclusiveJoin(kj::mv(giving_up));
}

}  // namespace heddle::hadoop
