#pragma once

#include <kj/io.h>
#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "policies/model/input_error.h"

// File operations for folders that containers can write to, where following a link would be unsafe.
namespace heddle {

// Refuses a symbolic link. On failure the result holds -1, and errno is set.
kj::AutoCloseFd open_subfolder(int parent, const std::string& name);
std::vector<std::string> names_in(int folder);
// Empty if it is a link, or not a folder.
std::vector<std::string> names_in(const std::filesystem::path& folder);

// Opens for reading a path that a user named. Its links are followed, but not those in /proc, which
// would lead to what the agent has open. Throws std::system_error.
kj::AutoCloseFd open_users_path(const std::filesystem::path& path);

// What remove_tree() does with a folder that belongs to one user but lies inside another user's.
// Sparing it keeps a user from having the agent delete someone else's files by moving them there.
enum class ForeignFolders { remove, spare };

// Removes read-only and very deep folders too, and stays on one file system. True if it is gone.
bool remove_tree(const std::filesystem::path& path,
                 ForeignFolders foreign = ForeignFolders::remove);

// Others may pass through it, but not list it.
inline constexpr mode_t kTraversableMode = 0711;

// Creates the folder, and any above it, for the agent's account. Throws InputError, naming `key`,
// if a file, a link or another account's folder is there, and std::system_error if it cannot be
// made.
void make_own_folder(const std::filesystem::path& path, mode_t mode, std::string_view key);
InputError unusable_folder(const std::filesystem::path& path, std::string_view cause,
                           std::string_view key);

// Throws std::system_error, naming `path`.
void write_all_at(int file, int64_t offset, std::string_view bytes,
                  const std::filesystem::path& path);

// A file in memory, to pass `what` to another program without its reaching a disk. Throws
// std::system_error.
kj::AutoCloseFd anonymous_file(std::string_view bytes, const char* what);

// Throws std::system_error with errno's cause: "`action` `path`: No space left on device".
[[noreturn]] void throw_errno(std::string_view action, const std::filesystem::path& path);

}  // namespace heddle
