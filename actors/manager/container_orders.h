#pragma once

#include <span>
#include <string>

#include "messages/internal/manager.capnp.h"
#include "messages/message.h"
#include "policies/model/ids.h"

// Messages about containers that both applications and nodes write.
namespace heddle {

struct StopReason {
  int32_t exit_status = 0;
  std::string diagnostics;
};

StopReason lost_with(std::string_view node);

void write_stop(ApplicationId application, ContainerId id, const StopReason& reason,
                wire::Stop::Builder out);
Message forget_message(std::span<const ContainerId> containers);

}  // namespace heddle
