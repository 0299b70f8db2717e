#pragma once

#include "actors/manager/environment.h"

namespace heddle {

inline const Address kSwap(ActorKind::admin, "swap");

// Longer than nodes are given to find a manager that has just started.
inline Duration swap_patience(const ManagerOptions& options) {
  return options.stock_recovery_wait * 3 / 2;
}

// Judges when one of YARN's applications has ended: once no node has run a container of it for
// `patience`. No single node can tell, as reducers elsewhere may still fetch its files. The first
// node that needs this actor spawns it.
ActorFactory swap_actor(Duration patience);

}  // namespace heddle
