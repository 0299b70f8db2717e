#include "actors/runtime/spawn.h"

#include <kj/common.h>

#include <csignal>
#include <system_error>

namespace heddle {

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

pid_t spawn_process(const std::string& program, std::vector<std::string> arguments,
                    char* const* environment, ChildSignals signals,
                    const std::function<void(posix_spawn_file_actions_t*)>& arrange_files) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  KJ_DEFER(posix_spawn_file_actions_destroy(&files));
  arrange_files(&files);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  KJ_DEFER(posix_spawnattr_destroy(&attributes));
  sigset_t set;
  sigfillset(&set);
  posix_spawnattr_setsigdefault(&attributes, &set);
  if (signals == ChildSignals::unblocked) sigemptyset(&set);
  posix_spawnattr_setsigmask(&attributes, &set);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  const std::vector<char*> pointers = pointers_to(arguments);
  pid_t pid = 0;
  const int error =
      posix_spawnp(&pid, program.c_str(), &files, &attributes, pointers.data(), environment);
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot start " + program);
  return pid;
}

}  // namespace heddle
