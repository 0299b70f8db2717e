#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "policies/model/input_error.h"

// Work inside folders that containers can write to, where no link may be followed.
namespace heddle {

// Holds -1, with errno set, on failure.
kj::AutoCloseFd open_subfolder(int parent, const std::string& name);
std::vector<std::string> names_in(int folder);

// Opens for reading a path that a user named. Its links are followed, but not those in /proc, which
// would lead to what the agent has open. Throws std::system_error.
kj::AutoCloseFd open_users_path(const std::filesystem::path& path);

// A folder of one account's, inside one of another account's than the agent's. Its owner may have
// had no say in its being there.
enum class StrangersFolders { remove, spare };

// Removes read-only and very deep folders too, and stays on one file system. True if it is gone.
bool remove_tree(const std::filesystem::path& path,
                 StrangersFolders strangers = StrangersFolders::remove);

// Others may pass through it, but not list it.
inline constexpr mode_t kPassageMode = 0711;

// Creates it, and any folder above it, for this account. Throws InputError, naming `key`, if
// something else has its place, and std::system_error if it cannot be made.
void make_own_folder(const std::filesystem::path& path, mode_t mode, std::string_view key);
InputError unusable_folder(const std::filesystem::path& path, std::string_view cause,
                           std::string_view key);

// Throws std::system_error, naming `path`.
void write_all_at(int file, int64_t offset, std::string_view bytes,
                  const std::filesystem::path& path);

// Throws std::system_error with errno's cause: "`action` `path`: No space left on device".
[[noreturn]] void throw_errno(std::string_view action, const std::filesystem::path& path);

}  // namespace heddle
