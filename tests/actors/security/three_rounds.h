#pragma once

#include <fmt/core.h>

#include <functional>

#include "actors/net/authenticator.h"
#include "actors/net/rpc/remote_error.h"
#include "actors/security/principal.h"

// A mechanism with the shape of GSSAPI, and no secrecy. The client speaks first, its second token
// is empty, each side checks the other, and the traffic is then wrapped.
namespace heddle::three_rounds {

inline constexpr const char* kMethod = "Rounds";

// A packet is its number, and then the bytes reversed.
class Layer final : public SecurityLayer {
 public:
  std::string wrap(std::string_view plain) override {
    return fmt::format("{:08}", sent_++) + std::string(plain.rbegin(), plain.rend());
  }
  std::string unwrap(std::string_view packet) override {
    if (!packet.starts_with(fmt::format("{:08}", received_++))) {
      hadoop::refuse(hadoop::errors::kSasl, "the packet was changed or repeated");
    }
    return {packet.rbegin(), packet.rend() - 8};
  }

 private:
  int sent_ = 0;
  int received_ = 0;
};

// Stands for the KDC, which the server asks about each name.
using CheckName = std::function<kj::Promise<void>(const std::string& name)>;

class ServerSide final : public Exchange {
 public:
  ServerSide(Principal caller, CheckName check)
      : caller_(std::move(caller)), check_(std::move(check)) {}

  kj::Promise<Step> step(std::string token) override {
    if (++round_ == 1) {
      caller_.user.name = token;
      return check_(token).then([token] { return Step{.token = "hello " + token}; });
    }
    if (token != (round_ == 2 ? "" : "agreed")) hadoop::refuse(hadoop::errors::kSasl, "no proof");
    if (round_ == 2) return Step{.token = "wrap?"};
    return Step{.done = true,
                .proved = std::make_shared<const Principal>(caller_),
                .layer = std::make_unique<Layer>()};
  }

 private:
  Principal caller_;
  const CheckName check_;
  int round_ = 0;
};

class ClientSide final : public Exchange {
 public:
  explicit ClientSide(std::string name) : name_(std::move(name)) {}

  kj::Promise<Step> step(std::string token) override {
    if (++round_ == 1) return kj::evalLater([this] { return Step{.token = name_}; });
    if (token != (round_ == 2 ? "hello " + name_ : "wrap?")) {
      hadoop::refuse(hadoop::errors::kSasl, "the server is an impostor");
    }
    if (round_ == 2) return Step{};
    return Step{.token = "agreed", .done = true, .layer = std::make_unique<Layer>()};
  }

 private:
  const std::string name_;
  int round_ = 0;
};

// It trusts no address. Over HTTP it sets a cookie, and needs no proof for /open.
class Server : public Authenticator {
 public:
  CheckName check = [](const std::string& name) -> kj::Promise<void> {
    if (name != "mallory") return kj::READY_NOW;
    return hadoop::remote_failure(hadoop::errors::kAccessControl, "mallory is unknown");
  };

  kj::Promise<Peer> inspect(kj::AsyncIoStream&, const std::string& address) const override {
    return Peer{std::make_shared<const Principal>(Principal{.address = address}), "prove yourself"};
  }
  std::vector<Offer> offers(const Peer& peer, const Claim& claim) const override {
    std::vector<Offer> offered;
    if (claim.path == "/open") return offered;
    offered.push_back({.method = kMethod,
                       .mechanism = "THREE",
                       .service = "rm",
                       .server = "host",
                       .exchange = std::make_unique<ServerSide>(*peer.principal, check)});
    return offered;
  }
  PrincipalPtr identify(const Peer& peer, const Claim&) const override {
    if (peer.refusal) hadoop::refuse(hadoop::errors::kAccessControl, *peer.refusal);
    return peer.principal;
  }
  std::optional<std::string> cookie_for(const Peer& peer, const Claim&) const override {
    return peer.refusal ? std::nullopt : std::optional("signed-" + peer.principal->user.name);
  }
};

class Client final : public ClientCredentials {
 public:
  explicit Client(std::string name) : name_(std::move(name)) {}

  std::string_view name() const override { return "rounds"; }
  bool uses_sasl() const override { return true; }
  std::unique_ptr<Exchange> take(const Offer& offer) const override {
    return offer.method == kMethod ? std::make_unique<ClientSide>(name_) : nullptr;
  }
  Claim claim() const override { return {.user = "root"}; }  // It must count for nothing.

 private:
  const std::string name_;
};

inline CredentialsPtr credentials(std::string name) {
  return std::make_shared<Client>(std::move(name));
}

// Bytes that repeat rarely, so that pieces out of order would show.
inline std::string varied_bytes(size_t count) {
  std::string bytes;
  while (bytes.size() < count) bytes += std::to_string(bytes.size());
  return bytes;
}

}  // namespace heddle::three_rounds
