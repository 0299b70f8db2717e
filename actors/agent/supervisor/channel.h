#pragma once

#include <span>
#include <string_view>

// The two ends of the socket that kChannelDescriptor describes.
namespace heddle {

// For the agent. False if the supervisor has gone.
bool send_container(int channel, std::string_view name, std::span<const int> descriptors);

// For a supervisor that has no child left. Lets go of its run files, and waits for those of another
// container, whose name it writes to `name`. False if there is none.
bool receive_container(std::span<char> name);

}  // namespace heddle
