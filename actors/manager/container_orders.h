#pragma once

#include <span>

#include "actors/runtime/actor.h"
#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "policies/model/exit_status.h"
#include "policies/model/ids.h"

// Messages about containers that both applications and nodes write.
namespace heddle {

void write_stop(ApplicationId application, ContainerId id, const StopReason& reason,
                wire::Stop::Builder out);
Message forget_message(std::span<const ContainerId> containers);

// The application answers with a wire::ApplicationEnded, and only if it has ended. False if it has
// no actor, which also means that it has ended.
bool ask_whether_ended(Context& node, ApplicationId id);

}  // namespace heddle
