#pragma once

#include "actors/runtime/actor.h"
#include "policies/model/time.h"
#include "policies/node/foreign_work.h"

namespace heddle {

// Reports a node's foreign applications to the swap actor, which is spawned on first use. It
// answers with a wire::ApplicationEnded for each that no node has run a container of for
// `patience`. No single node can tell, as reducers elsewhere may still fetch its files.
void ask_which_have_ended(Context& node, const ForeignWork& work, Duration patience);

}  // namespace heddle
