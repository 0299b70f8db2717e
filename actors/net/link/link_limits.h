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
  // Limits on the outbox. Shipments are limited by count and not by bytes, since one shipment's
  // buffer is shared by all links.
  size_t queued_bytes = size_t{128} << 20;
  size_t queued_shipments = 64;

  // The rest apply only to the manager. A peer has this long for each of its first byte, its
  // handshake and its join.
  Duration greet_within = std::chrono::seconds(10);
  // Peers outside the trusted networks that have yet to show a certificate.
  ConnectionLimits strangers{.total = 4096, .per_address = 64};
  // Each I/O thread starts one handshake at a time, and serves its links for this long in between.
  Duration handshake_spacing = std::chrono::milliseconds(1);
  size_t waiting_handshakes = 16'384;
  // How long a handshake may wait for its turn. It is enough for a large cluster's agents to
  // connect all at once, since a refusal costs both sides a new connection, and less than an agent
  // waits, so that no work is done for one that has given up.
  Duration turn_within = std::chrono::seconds(60);
  size_t arriving_bytes = size_t{1} << 30;  // Of large frames, over all connections.
};

}  // namespace heddle
