// One connection to a Hadoop RPC port, from the preamble through SASL to a submission's records,
// and the frames that our own client reads. The first byte chooses the Scene, and the second the
// size of the pieces in which the rest arrives.

#include "actors/net/rpc/frames.h"

#include <vector>

#include "actors/gateway/submission.h"
#include "actors/net/rpc/records.h"
#include "actors/net/rpc/rpc_server.h"
#include "actors/security/principal.h"
#include "actors/security/simple/simple_authenticator.h"
#include "actors/security/tokens/digest_md5.h"
#include "actors/security/tokens/token_authenticator.h"
#include "messages/hadoop/tokens.h"
#include "tests/fuzz/key_ring.h"
#include "tests/fuzz/property.h"

namespace heddle::fuzz {
namespace {

namespace pb = hadoop::pb;

enum class Scene : uint8_t {
  trusted,
  distrusted,
  token_port,
  token_proved,
  client_side,
  token_guessed,
  large_request,
  count
};

// What the peer has sent and been sent.
struct Traffic {
  std::string arrived;
  bool ended = false;
  kj::Own<kj::PromiseFulfiller<void>> reader;
  std::string answered;
};

class MemoryStream final : public kj::AsyncIoStream {
 public:
  explicit MemoryStream(Traffic& traffic) : traffic_(traffic) {}

  kj::Promise<size_t> tryRead(void* buffer, size_t least, size_t most) override {
    if (traffic_.arrived.size() < least && !traffic_.ended) {
      auto more = kj::newPromiseAndFulfiller<void>();
      traffic_.reader = kj::mv(more.fulfiller);
      return more.promise.then([=, this] { return tryRead(buffer, least, most); });
    }
    const size_t count = traffic_.arrived.copy(static_cast<char*>(buffer), most);
    traffic_.arrived.erase(0, count);
    return count;
  }
  kj::Promise<void> write(const void* buffer, size_t size) override {
    traffic_.answered.append(static_cast<const char*>(buffer), size);
    return kj::READY_NOW;
  }
  kj::Promise<void> write(kj::ArrayPtr<const kj::ArrayPtr<const kj::byte>> pieces) override {
    for (const auto piece : pieces) traffic_.answered.append(piece.begin(), piece.end());
    return kj::READY_NOW;
  }
  kj::Promise<void> whenWriteDisconnected() override { return kj::NEVER_DONE; }
  void shutdownWrite() override {}

 private:
  Traffic& traffic_;
};

std::string submit(const hadoop::Call& call) {
  static const ResourceTypes types = [] {
    ResourceTypes declared;
    declared.declare(kGpuName);
    declared.declare("scratch", "Gi");
    return declared;
  }();
  try {
    const pb::Submission submission = call.parse<pb::Submit>().submission();
    const Message message = hadoop::translate_submission(submission, types);
    require(static_cast<bool>(Message::from_bytes(message.type(), message.bytes())),
            "a translated submission can be stored and read");
  } catch (const kj::Exception& failure) {
    require(hadoop::remote_error_of(failure).has_value(), "a submission fails only by a refusal");
    throw;
  }
  return "accepted";
}

class Connection {
 public:
  explicit Connection(Scene scene)
      : authenticator_(authenticator_for(scene)), server_(protocols(), *authenticator_, limits()) {
    const char* const address = scene == Scene::distrusted ? "192.0.2.1" : "127.0.0.1";
    serving_ =
        server_.serve(kj::heap<MemoryStream>(traffic_), timer_, address).eagerlyEvaluate(nullptr);
  }

  void send(std::string_view bytes) {
    traffic_.arrived += bytes;
    if (traffic_.reader.get() != nullptr) traffic_.reader->fulfill();
    scope_.poll();
    // The server yields through its timer.
    while (timer_.nextEvent().orDefault(timer_.now() + kj::SECONDS) <= timer_.now()) {
      timer_.advanceTo(timer_.now());
      scope_.poll();
    }
  }

  void end() {
    traffic_.ended = true;
    send({});
    require(serving_.poll(scope_), "a connection ends when its peer does");
    serving_.wait(scope_);
  }

  // The bodies of the replies since the last call.
  std::vector<std::string> replies() {
    const std::string answered = std::exchange(traffic_.answered, {});
    std::vector<std::string> bodies;
    if (answered.starts_with("HTTP/1.1 404")) return bodies;
    for (std::string_view rest = answered; !rest.empty();) {
      const size_t length = hadoop::frame_length(rest);
      require(rest.size() >= hadoop::kFrameLengthBytes + length, "a reply is whole");
      const auto reply = hadoop::parse_reply_frame(rest.substr(hadoop::kFrameLengthBytes, length));
      require(reply.has_value(), "our own client can read every reply");
      require(reply->header.error_class() != hadoop::errors::kIo &&
                  reply->header.error_class() != hadoop::errors::kRetriable,
              "bad input is never told to try again");
      bodies.emplace_back(reply->body);
      rest.remove_prefix(hadoop::kFrameLengthBytes + length);
    }
    return bodies;
  }

  // Who asked what, for each call that reached a handler.
  std::vector<std::string> calls;

 private:
  hadoop::Protocols protocols() {
    const auto handler = [this](const hadoop::Call& call) -> kj::Promise<std::string> {
      require(call.caller.token.empty() ? is_plain_text(call.caller.user.name)
                                        : call.caller.user.name.empty(),
              "a caller has a token or a plain name, and not both");
      calls.push_back(call.caller.user.name + acting_user(call.caller).name +
                      std::string(call.request));
      return submit(call);
    };
    return {{"client", {{"submit", handler}}}};
  }

  static std::unique_ptr<Authenticator> authenticator_for(Scene scene) {
    if (scene < Scene::token_port) return std::make_unique<SimpleAuthenticator>();
    return std::make_unique<TokenAuthenticator>(
        [](std::string_view id) { return hadoop::master_password(id, key_ring()); });
  }

  static hadoop::RpcLimits limits() {
    hadoop::RpcLimits limits;
    limits.calls_in_flight = 2;
    return limits;
  }

  kj::EventLoop loop_;
  kj::WaitScope scope_{loop_};
  kj::TimerImpl timer_{kj::origin<kj::TimePoint>()};
  Traffic traffic_;
  const std::unique_ptr<Authenticator> authenticator_;
  hadoop::RpcServer server_;
  kj::Promise<void> serving_ = nullptr;
};

pb::SaslStep exchange_step(Connection& connection, pb::SaslStep::State state, std::string token) {
  pb::SaslStep step;
  step.set_state(state);
  step.set_token(std::move(token));
  connection.send(
      hadoop::make_frame({hadoop::call_header(hadoop::kSaslCall, ""), step.SerializeAsString()}));
  require(step.ParseFromString(connection.replies().at(0)), "a step of SASL is answered");
  return step;
}

// No mutation could answer a random challenge.
void prove_token(Connection& connection) {
  const pb::Token token = hadoop::master_token({}, key_ring().getCurrent());
  hadoop::TokenProof proof(token.identifier(), token.password());
  connection.send(hadoop::make_preamble(true));
  const pb::SaslStep offer = exchange_step(connection, pb::SaslStep::NEGOTIATE, "");
  proof.check(
      exchange_step(connection, pb::SaslStep::INITIATE, proof.respond(offer.offers(0).challenge()))
          .token());
}

// The response gets the challenge's nonce, without which its name would never be looked up.
void try_as_response(std::string_view bytes) {
  hadoop::TokenChallenge challenge;
  const std::string_view text = challenge.text();
  require(text.starts_with("nonce="), "a challenge begins with its nonce");
  try {
    challenge.check(std::string(text.substr(0, text.find(',') + 1)) + std::string(bytes),
                    [](std::string_view id) { return hadoop::master_password(id, key_ring()); });
    require(false, "a caller without the password is not believed");
  } catch (const kj::Exception& failure) {
    require(hadoop::remote_error_of(failure).has_value(), "SASL fails only by a refusal");
  }
}

// Only a large request has its entries counted before it is parsed, so an unknown field pads it.
void try_as_large_request(std::string_view bytes) {
  static const std::string kPadding = "\xFA\x7F\x80\x80\x40" + std::string(size_t{1} << 20, ' ');
  static std::string request = kPadding;
  request.replace(kPadding.size(), std::string::npos, bytes);
  kj::TimerImpl timer(kj::origin<kj::TimePoint>());
  try {
    hadoop::Call{Principal{}, request, timer}.require_few_entries(*pb::Submit::descriptor());
  } catch (const kj::Exception& failure) {
    require(hadoop::remote_error_of(failure).has_value(), "counting fails only by a refusal");
    pb::Submit submit;
    require(!hadoop::parse_into(submit, bytes), "counting refuses nothing that can be parsed");
  }
}

std::vector<std::string> calls_in(std::string_view bytes, Scene scene, size_t piece_bytes) {
  Connection connection(scene);
  if (scene == Scene::token_proved) prove_token(connection);
  for (size_t at = 0; at < bytes.size(); at += piece_bytes) {
    connection.send(bytes.substr(at, piece_bytes));
  }
  connection.end();
  connection.replies();
  return connection.calls;
}

// What a NodeManager may answer when the manager launches a master on it.
void try_as_client(std::string_view bytes) {
  const auto reply = hadoop::parse_reply_frame(bytes);
  if (!reply) return;
  const auto error = hadoop::remote_error_of(
      hadoop::remote_failure(reply->header.error_class(), reply->header.error_message()));
  require(error.has_value(), "a peer's error can be read back");
  pb::SaslStep step;
  if (!hadoop::parse_into(step, reply->body) || step.offers().empty()) return;
  try {
    hadoop::TokenProof proof("identifier", "password");
    proof.respond(step.offers(0).challenge());
    proof.check(step.token());
    require(false, "a server without the password is not believed");
  } catch (const kj::Exception& failure) {
    require(hadoop::remote_error_of(failure).has_value(), "SASL fails only by a refusal");
  }
}

}  // namespace

void try_input(std::string_view bytes) {
  google::protobuf::SetLogHandler(nullptr);
  if (bytes.size() < 2) return;
  const auto scene =
      static_cast<Scene>(static_cast<uint8_t>(bytes[0]) % static_cast<uint8_t>(Scene::count));
  const size_t piece_bytes = static_cast<uint8_t>(bytes[1]);
  bytes.remove_prefix(2);
  if (scene == Scene::client_side) return try_as_client(bytes);
  if (scene == Scene::token_guessed) return try_as_response(bytes);
  if (scene == Scene::large_request) return try_as_large_request(bytes);

  const auto calls = calls_in(bytes, scene, bytes.size());
  require(calls.empty() || scene == Scene::trusted || scene == Scene::token_proved,
          "a caller who is neither trusted nor proved reaches no handler");
  if (piece_bytes == 0) return;
  require(calls_in(bytes, scene, piece_bytes) == calls,
          "the calls do not depend on how the bytes are cut up");
}

}  // namespace heddle::fuzz
