#pragma once

#include <kj/async-io.h>

#include <functional>
#include <random>

#include "actors/net/link/manager_accounts.h"
#include "actors/net/sockets/endpoint.h"
#include "actors/net/tls/link_tls.h"
#include "actors/runtime/host.h"

namespace heddle {

// Keeps an agent connected to one manager, and logs why when it is not.
class ManagerDialer {
 public:
  // The connection lasts as long as the promise.
  using Use = std::function<kj::Promise<void>(kj::Own<kj::AsyncIoStream>)>;
  using OnUnsafe = std::function<void(const std::string& reason)>;

  // `tls` and `accounts` may be null.
  ManagerDialer(Host& host, kj::AsyncIoProvider& io, Endpoint manager, LinkTls* tls,
                const ManagerAccounts* accounts)
      : host_(host), io_(io), manager_(std::move(manager)), tls_(tls), accounts_(accounts) {}

  // Connects, and reconnects, for ever. If a connection without TLS leads off loopback, `on_unsafe`
  // is called instead of `use`.
  kj::Promise<void> run(Use use, OnUnsafe on_unsafe);

  void note_link();
  // Logs the cause, unless it is the same as the last one.
  void note_failure(const std::string& cause);

 private:
  kj::Promise<void> dial();
  kj::Promise<void> resolve();
  kj::Promise<kj::Own<kj::AsyncIoStream>> secure(kj::Own<kj::AsyncIoStream> socket);
  kj::Duration next_pause();

  Host& host_;
  kj::AsyncIoProvider& io_;
  kj::Timer& timer_ = io_.getTimer();
  const Endpoint manager_;
  LinkTls* const tls_;
  const ManagerAccounts* const accounts_;
  Use use_;
  OnUnsafe on_unsafe_;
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
