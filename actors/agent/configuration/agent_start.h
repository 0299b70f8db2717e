#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "policies/config/files/properties.h"

// `heddle agent` reads and checks the configuration, and then becomes heddle-agent, which has none
// of the code that only the reading needs, nor the manager's, and so takes far less memory.
namespace heddle {

struct AgentStart {
  std::filesystem::path folder;  // The configuration's.
  Properties site;
  std::vector<std::string> warnings;
};

// The process keeps its pid and its command line. Throws InputError and std::system_error.
[[noreturn]] void become_agent(const AgentStart& start);

// For heddle-agent. None if it was started in any other way.
std::optional<AgentStart> take_agent_start();

}  // namespace heddle
