#include "actors/net/rpc/sasl.h"

#include <fmt/core.h>

#include <algorithm>

#include "actors/net/rpc/frames.h"
#include "actors/net/rpc/remote_error.h"
#include "messages/hadoop/rpc.pb.h"

namespace heddle::hadoop {
namespace {

constexpr int kMostSaslRounds = 16;

pb::SaslStep sasl_step(pb::SaslStep::State state) {
  pb::SaslStep step;
  step.set_state(state);
  return step;
}

void describe_offer(const Offer& offer, pb::SaslOffer& out) {
  out.set_method(offer.method);
  out.set_mechanism(offer.mechanism);
  if (offer.mechanism.empty()) return;
  out.set_service(offer.service);
  out.set_server(offer.server);
}

// What both sides of a negotiation do.
class Negotiation {
 protected:
  Negotiation(FrameStream& frames, SaslSide side, const PacketLimits& limits)
      : frames_(frames), side_(side), limits_(limits) {}

  kj::Promise<void> send(const pb::SaslStep& step, const std::string& before = {}) {
    return frames_.write(before + sasl_frame(side_, step));
  }

  // Sends a step, and gives the other side's next.
  kj::Promise<pb::SaslStep> round(const pb::SaslStep& step, const std::string& before = {}) {
    if (++rounds_ > kMostSaslRounds) refuse(errors::kSasl, "SASL has taken too many rounds");
    return send(step, before).then([this] { return receive(); });
  }

  kj::Promise<pb::SaslStep> receive() {
    return frames_.read_frame(kHandshakeFrameBytes).then([this](std::string_view frame) {
      return read_sasl_frame(side_, frame);
    });
  }

  void wrap_in(std::unique_ptr<SecurityLayer> layer) {
    if (layer) frames_.attach(wrapped(frames_.detach(), side_, std::move(layer), limits_));
  }

 private:
  FrameStream& frames_;
  const SaslSide side_;
  const PacketLimits limits_;
  int rounds_ = 0;
};

class ServerNegotiation : private Negotiation {
 public:
  ServerNegotiation(FrameStream& frames, const PacketLimits& limits)
      : Negotiation(frames, SaslSide::server, limits) {}

  kj::Promise<PrincipalPtr> run(const Authenticator& authenticator, const Peer& peer) {
    return receive().then([this, &authenticator, &peer](const pb::SaslStep& opening) {
      require_state(opening, pb::SaslStep::NEGOTIATE);
      offers_ = authenticator.offers(peer, {});
      // Success at once tells a client that holds some token to give its name instead.
      if (offers_.empty()) return answer({.done = true});
      pb::SaslStep offered = sasl_step(pb::SaslStep::NEGOTIATE);
      for (const Offer& offer : offers_) {
        pb::SaslOffer& out = *offered.add_offers();
        describe_offer(offer, out);
        if (!offer.challenge.empty()) out.set_challenge(offer.challenge);
      }
      return round(offered).then([this](const pb::SaslStep& choice) { return begin(choice); });
    });
  }

 private:
  kj::Promise<PrincipalPtr> begin(const pb::SaslStep& choice) {
    require_state(choice, pb::SaslStep::INITIATE);
    // A client that names none of the offers is held to the first.
    const std::string method = choice.offers().empty() ? "" : choice.offers(0).method();
    const auto chosen = std::ranges::find(offers_, method, &Offer::method);
    exchange_ = std::move(chosen == offers_.end() ? offers_.front() : *chosen).exchange;
    if (!exchange_) return PrincipalPtr();  // The client awaits no answer to this choice.
    return take(choice);
  }

  kj::Promise<PrincipalPtr> take(const pb::SaslStep& given) {
    return exchange_->step(given.token()).then([this](Exchange::Step step) {
      return answer(std::move(step));
    });
  }

  kj::Promise<PrincipalPtr> answer(Exchange::Step step) {
    pb::SaslStep out = sasl_step(step.done ? pb::SaslStep::SUCCESS : pb::SaslStep::CHALLENGE);
    // Java's client would feed even an empty token to a mechanism that has finished.
    if (!step.done || !step.token.empty()) out.set_token(step.token);
    if (step.done) {
      return send(out).then([this, step = std::move(step)]() mutable {
        wrap_in(std::move(step.layer));
        return step.proved;
      });
    }
    return round(out).then([this](const pb::SaslStep& response) {
      require_state(response, pb::SaslStep::RESPONSE);
      return take(response);
    });
  }

  std::vector<Offer> offers_;
  std::unique_ptr<Exchange> exchange_;
};

class ClientNegotiation : private Negotiation {
 public:
  ClientNegotiation(FrameStream& frames, const ClientCredentials& credentials,
                    const PacketLimits& limits)
      : Negotiation(frames, SaslSide::client, limits), credentials_(credentials) {}

  kj::Promise<void> run(const std::string& preamble) {
    return round(sasl_step(pb::SaslStep::NEGOTIATE), preamble)
        .then([this](const pb::SaslStep& offered) { return choose(offered); });
  }

 private:
  kj::Promise<void> choose(const pb::SaslStep& offered) {
    if (offered.state() != pb::SaslStep::NEGOTIATE) refuse_server();
    for (const pb::SaslOffer& each : offered.offers()) {
      const Offer offer{each.method(), each.mechanism(), each.service(), each.server()};
      exchange_ = credentials_.take(offer);
      if (!exchange_) continue;
      pb::SaslStep choice = sasl_step(pb::SaslStep::INITIATE);
      describe_offer(offer, *choice.add_offers());
      return respond(choice, each.challenge());
    }
    refuse(errors::kSasl, fmt::format("the peer takes no {}", credentials_.name()));
  }

  kj::Promise<void> respond(pb::SaslStep out, const std::string& challenge) {
    return exchange_->step(challenge)
        .then([this, out = std::move(out)](Exchange::Step step) mutable {
          last_ = std::move(step);
          out.set_token(last_.token);
          return round(out);
        })
        .then([this](const pb::SaslStep& answer) {
          if (answer.state() == pb::SaslStep::SUCCESS) return finish(answer);
          if (answer.state() != pb::SaslStep::CHALLENGE || last_.done) refuse_server();
          return respond(sasl_step(pb::SaslStep::RESPONSE), answer.token());
        });
  }

  // The server's word is not enough: our own side must be done too, which proves the server.
  kj::Promise<void> finish(const pb::SaslStep& success) {
    auto last = last_.done ? std::move(last_) : exchange_->step(success.token());
    return last.then([this](Exchange::Step step) {
      if (!step.done) refuse_server();
      wrap_in(std::move(step.layer));
    });
  }

  [[noreturn]] void refuse_server() const {
    refuse(errors::kSasl, fmt::format("the peer does not check {}", credentials_.name()));
  }

  const ClientCredentials& credentials_;
  std::unique_ptr<Exchange> exchange_;
  Exchange::Step last_;
};

}  // namespace

kj::Promise<PrincipalPtr> accept_sasl(FrameStream& frames, const Authenticator& authenticator,
                                      const Peer& peer, const PacketLimits& limits) {
  auto negotiation = kj::heap<ServerNegotiation>(frames, limits);
  auto running = negotiation->run(authenticator, peer);
  return running.attach(kj::mv(negotiation));
}

kj::Promise<void> initiate_sasl(FrameStream& frames, const ClientCredentials& credentials,
                                const std::string& preamble, const PacketLimits& limits) {
  auto negotiation = kj::heap<ClientNegotiation>(frames, credentials, limits);
  auto running = negotiation->run(preamble);
  return running.attach(kj::mv(negotiation));
}

}  // namespace heddle::hadoop
