#include "policies/config/files/folder.h"

#include <fmt/core.h>
#include <iconv.h>

#include <cstdlib>
#include <cstring>
#include <fstream>

#include "policies/model/input_error.h"

namespace heddle {

std::filesystem::path Folder::resolve(std::string_view name) const {
  if (name.starts_with("file:")) name.remove_prefix(name.starts_with("file://") ? 7 : 5);
  return (path_ / name).lexically_normal();
}

const std::optional<std::string>* Folder::drafted(std::string_view name) const {
  static const std::optional<std::string> kAbsent;
  if (draft_ == nullptr) return nullptr;
  const std::filesystem::path here = std::filesystem::current_path();
  const std::filesystem::path full = (here / resolve(name)).lexically_normal();
  const std::filesystem::path within = full.lexically_relative((here / path_).lexically_normal());
  const bool outside = within.empty() || *within.begin() == "..";
  if (draft_->surveying) {
    if (outside) draft_->outside_files.insert(full);
    return nullptr;
  }
  if (draft_->outside_files.contains(full)) {
    draft_->outside_files_used.insert(full);
    return nullptr;
  }
  const std::string key = outside ? full : within;
  const auto found = draft_->files.find(key);
  if (found != draft_->files.end()) return &found->second;
  draft_->wanted.insert(key);
  return &kAbsent;
}

const char* Folder::environment_variable(const std::string& name) {
  if (draft_ != nullptr && draft_->surveying) draft_->variables.insert(name);
  return draft_ == nullptr || draft_->variables.contains(name) ? std::getenv(name.c_str())
                                                               : nullptr;
}

bool Folder::has(std::string_view name) const {
  if (stand_ins_.contains(std::string(name))) return true;
  if (const auto* file = drafted(name)) return file->has_value();
  if (path_.empty() && resolve(name).is_relative()) return false;
  // A broken link, or a file behind a closed folder, is there; reading it says what is wrong.
  std::error_code ignored;
  return std::filesystem::symlink_status(resolve(name), ignored).type() !=
         std::filesystem::file_type::not_found;
}

void Folder::charge(size_t bytes) {
  if (bytes > bytes_left_) {
    throw InputError(fmt::format(
        "the configuration is larger than {} MiB, counting its includes, entities and variables",
        kMostBytes >> 20));
  }
  bytes_left_ -= bytes;
}

std::string Folder::bytes(std::string_view name) {
  if (files_left_ == 0) {
    throw InputError(fmt::format("the configuration includes more than {} files", kMostFiles));
  }
  --files_left_;
  if (const auto found = stand_ins_.find(std::string(name)); found != stand_ins_.end()) {
    charge(found->second.size());
    return found->second;
  }
  if (const auto* file = drafted(name)) {
    if (!*file) throw InputError(fmt::format("it cannot be read: {}", std::strerror(ENOENT)));
    charge((*file)->size());
    return **file;
  }
  // This refuses a pipe or a device too, which reading could wait on for ever.
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(resolve(name), error);
  if (error == std::errc::not_supported) throw InputError("it is not a regular file");
  if (error) throw InputError("it cannot be read: " + error.message());
  charge(size);
  std::string content(size, '\0');
  std::ifstream stream(resolve(name), std::ios::binary);
  if (!stream) throw InputError(fmt::format("it cannot be read: {}", std::strerror(errno)));
  if (!stream.read(content.data(), static_cast<std::streamsize>(size))) {
    throw InputError("it changed while it was read; try again");
  }
  return content;
}

std::string Folder::text(std::string_view name) {
  std::string content = bytes(name);
  const bool wide = content.starts_with("\xFF\xFE") || content.starts_with("\xFE\xFF");
  std::string decoded(content.size() * 2, '\0');
  char* input = content.data();
  char* output = decoded.data();
  size_t input_left = content.size();
  size_t output_left = decoded.size();
  iconv_t converter = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  decoded.resize(decoded.size() - output_left);
  if (input_left > 0 || decoded.find('\0') != std::string::npos) {
    throw InputError("it is not UTF-8 text; save it as UTF-8");
  }
  return decoded.starts_with("\xEF\xBB\xBF") ? decoded.substr(3) : decoded;
}

}  // namespace heddle
