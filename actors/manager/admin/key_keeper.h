#pragma once

#include "actors/manager/environment.h"

namespace heddle {

inline const Address kKeyKeeper(ActorKind::admin, "keys");

// Returns bytes that nobody can guess, or in a simulation any bytes.
using SecretSource = std::function<std::string()>;
std::string random_secret();

// A wire::TokenKeys for a new store.
Message first_keys(const SecretSource& secrets, Time now);

// Rolls the keys that sign Hadoop's tokens. A key is stored before it is published.
ActorFactory key_keeper(std::shared_ptr<Environment> environment, SecretSource secrets);

}  // namespace heddle
