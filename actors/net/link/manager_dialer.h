#pragma once

#include <kj/async-io.h>

#include <functional>
#include <random>

#include "actors/net/authenticator.h"
#include "actors/net/sockets/endpoint.h"
#include "actors/runtime/host.h"

namespace heddle {

// Keeps an agent connected to one manager, and logs why when it is not.
class ManagerDialer {
 public:
  // The connection lasts as long as the promise.
  using Use = std::function<kj::Promise<void>(OwnStream)>;
  using OnRefusal = std::function<void(const std::string& reason)>;

  ManagerDialer(Host& host, kj::AsyncIoProvider& io, Endpoint manager,
                const ClientCredentials& credentials)
      : host_(host), io_(io), manager_(std::move(manager)), credentials_(credentials) {}

  // Connects, and reconnects, for ever. If the handshake ends in a refusal that retrying cannot
  // cure, `on_refusal` is called instead of `use`.
  kj::Promise<void> run(Use use, OnRefusal on_refusal);

  void note_link();
  // Logs the cause, unless it is the same as the last one.
  void note_failure(const std::string& cause);

 private:
  kj::Promise<void> dial();
  kj::Promise<void> resolve();
  kj::Promise<OwnStream> secure(OwnStream socket);
  kj::Duration next_pause();

  Host& host_;
  kj::AsyncIoProvider& io_;
  kj::Timer& timer_ = io_.getTimer();
  const Endpoint manager_;
  const ClientCredentials& credentials_;
  Use use_;
  OnRefusal on_refusal_;
  kj::Own<kj::NetworkAddress> address_;
  kj::TimePoint resolved_at_ = timer_.now();
  // Of the attempt in progress.
  std::optional<kj::TimePoint> connected_at_;
  bool linked_ = false;
  kj::Duration backoff_ = 0 * kj::SECONDS;
  std::random_device random_;
  std::string last_failure_;
};

}  // namespace heddle
