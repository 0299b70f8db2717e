#pragma once

#include "actors/manager/addresses.h"
#include "actors/manager/live_keys.h"

namespace heddle {

inline const Address kKeyRoller(ActorKind::admin, "keys");

// Returns bytes that nobody can guess, or in a simulation any bytes.
using SecretSource = std::function<std::string()>;
std::string random_secret();

// A wire::TokenKeys for a new store.
Message first_keys(const SecretSource& secrets, Time now);

// How long each kind of key signs tokens.
struct KeySchedule {
  Duration master_key_life;
  Duration container_key_life;
  Duration node_key_life;
  Duration node_expiry;  // A new key is announced for longer than a live node can be silent.
};

// Rolls the keys that sign Hadoop's tokens. A key is stored before it is published.
ActorFactory key_roller(LiveSource<Message> keys, const KeySchedule& schedule,
                        SecretSource secrets);

}  // namespace heddle
