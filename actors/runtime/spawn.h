#pragma once

#include <spawn.h>

#include <functional>
#include <string>
#include <vector>

namespace heddle {

enum class ChildSignals { unblocked, blocked };

// With a null pointer last, as exec takes them.
std::vector<char*> pointers_to(std::vector<std::string>& strings);

// Starts a program in a session of its own, with every signal at its default action. A `program`
// with no slash is looked for in this process's PATH. `arguments` begins with the name that `ps`
// shows. Throws std::system_error.
pid_t spawn_process(const std::string& program, std::vector<std::string> arguments,
                    char* const* environment, ChildSignals signals,
                    const std::function<void(posix_spawn_file_actions_t*)>& arrange_files);

}  // namespace heddle
