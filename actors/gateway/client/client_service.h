#pragma once

#include <kj/async-io.h>

#include "actors/gateway/manager_calls.h"
#include "actors/net/sockets/byte_budget.h"
#include "actors/net/sockets/connection_quota.h"

namespace heddle {

struct ClientLimits {
  Duration idle = std::chrono::seconds(60);
  int calls_per_connection = 16;
  size_t bytes_in_flight = size_t{512} << 20;  // Of all requests together.
  // Budgets for large frames, over all connections: requests that are still arriving, and replies
  // that are still unread.
  size_t arriving_bytes = size_t{512} << 20;
  size_t unread_bytes = size_t{256} << 20;
  Duration large_frame_within = std::chrono::seconds(60);
  ConnectionLimits strangers{.total = 128, .per_address = 16};
};

// The client link: turns each call of wire::Manager into a request to the manager's actors, and
// always answers it, with a retriable refusal if they do not.
class ClientService {
 public:
  explicit ClientService(ManagerCalls& calls, const ClientLimits& limits = {});

  // Call it on any I/O thread. If `refusal` is set, every call is refused with that sentence.
  kj::Promise<void> serve(kj::Own<kj::AsyncIoStream> stream, kj::Timer& timer,
                          const std::string& peer, std::optional<std::string> refusal,
                          std::optional<LocalAccount> account = {});

 private:
  class Connection;

  ManagerCalls& manager_;
  const ClientLimits limits_;
  std::atomic<size_t> bytes_in_flight_ = 0;
  ByteBudget arriving_{limits_.arriving_bytes};
  ByteBudget unread_{limits_.unread_bytes};
  ConnectionQuota strangers_{limits_.strangers};
};

}  // namespace heddle
