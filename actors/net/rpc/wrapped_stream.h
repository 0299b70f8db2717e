#pragma once

#include <kj/async-io.h>

#include <memory>

#include "actors/net/authenticator.h"
#include "actors/net/rpc/frames.h"
#include "actors/net/sockets/byte_budget.h"
#include "policies/model/time.h"

namespace heddle::hadoop {

// Hadoop sends a whole request or reply as one packet, whatever buffer size was negotiated. So a
// packet that arrives needs the same limits as a frame.
struct PacketLimits {
  size_t most_bytes;
  ByteBudget& budget;
  kj::Timer& timer;
  Duration large_within;
};

// A stream whose bytes cross `inner` through the layer, in frames of SASL's WRAP state.
OwnStream wrapped(OwnStream inner, SaslSide side, std::unique_ptr<SecurityLayer> layer,
                  const PacketLimits& limits);

}  // namespace heddle::hadoop
