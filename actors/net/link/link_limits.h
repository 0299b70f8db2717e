#pragma once

#include <cstddef>
#include <cstdint>

#include "actors/net/sockets/connection_quota.h"
#include "policies/model/time.h"

namespace heddle {

// Raised only for a change that an older peer cannot live with. Added fields need none.
inline constexpr uint32_t kLinkVersion = 1;

struct LinkLimits {
  // A quiet peer is asked for a sign of life, and any batch must be acknowledged in time.
  Duration ping_after = std::chrono::seconds(5);
  Duration acknowledge_within = std::chrono::seconds(30);
  // How long the holder of a node's name has to answer when another process claims it.
  Duration defend_name_within = std::chrono::seconds(3);
  // Limits on the outbox. The archives of `run --ship` are limited by count and not by bytes,
  // since one archive's buffer is shared by all links.
  size_t queued_bytes = size_t{128} << 20;
  size_t queued_archives = 64;

  // The rest apply only to the manager. A peer has this long to negotiate, and again to join.
  Duration handshake_within = std::chrono::seconds(10);
  // Untrusted peers that have yet to show a certificate.
  ConnectionLimits untrusted{.total = 4096, .per_address = 64};
  size_t arriving_bytes = size_t{1} << 30;  // Of large frames, over all connections.
};

}  // namespace heddle
