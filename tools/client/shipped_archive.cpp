#include "tools/client/shipped_archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <cstring>
#include <filesystem>
#include <map>
#include <memory>

#include "policies/admission/submission_limits.h"
#include "policies/model/input_error.h"

namespace heddle {
namespace {

namespace fs = std::filesystem;

using Archive = std::unique_ptr<archive, decltype(&archive_free)>;

constexpr size_t kTarEndBytes = 1024;

[[noreturn]] void refuse_shipping(const fs::path& path, std::string_view cause) {
  throw InputError(fmt::format("cannot ship {}: {}", path.string(), cause));
}

fs::path without_final_slash(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

fs::path place_of(const fs::path& typed) {
  fs::path normal = without_final_slash(typed);
  if (normal.is_relative() && *normal.begin() != "..") return normal;
  return without_final_slash(fs::absolute(typed)).filename();
}

class Packer {
 public:
  Packer() {
    archive_write_set_format_gnutar(tar_.get());  // GNU tar stores long names as raw bytes.
    archive_write_set_bytes_per_block(tar_.get(), 0);
    const auto append = [](archive*, void* bytes, const void* data, size_t size) -> la_ssize_t {
      static_cast<std::string*>(bytes)->append(static_cast<const char*>(data), size);
      return size;
    };
    archive_write_open(tar_.get(), &bytes_, nullptr, append, nullptr);
  }

  void add_tree(const fs::path& typed) {
    std::error_code error;
    if (!fs::exists(fs::status(typed, error))) refuse_shipping(typed, error.message());
    const Archive disk(archive_read_disk_new(), archive_free);
    archive_read_disk_set_symlink_logical(disk.get());
    archive_read_disk_set_behavior(disk.get(), ARCHIVE_READDISK_NO_XATTR | ARCHIVE_READDISK_NO_ACL |
                                                   ARCHIVE_READDISK_NO_FFLAGS);
    archive_read_disk_open(disk.get(), typed.c_str());
    archive_entry* entry = nullptr;
    for (int status; (status = archive_read_next_header(disk.get(), &entry)) != ARCHIVE_EOF;) {
      if (status != ARCHIVE_OK) refuse_shipping(typed, cause_in(*disk));
      archive_read_disk_descend(disk.get());
      const fs::path source = archive_entry_pathname(entry);
      add_entry(*disk, entry, source,
                without_final_slash(place_of(typed) / source.lexically_relative(typed)));
    }
  }

  std::string finish() {
    archive_write_close(tar_.get());
    return std::move(bytes_);
  }

 private:
  static std::string cause_in(archive& disk) {
    const char* const text = archive_error_string(&disk);
    return fmt::format("{} ({})", std::strerror(archive_errno(&disk)), text == nullptr ? "" : text);
  }

  void add_entry(archive& disk, archive_entry* entry, const fs::path& source,
                 const fs::path& place) {
    const mode_t type = archive_entry_filetype(entry);
    if (type != AE_IFREG && type != AE_IFDIR) {
      refuse_shipping(source, type == AE_IFLNK ? "the link is broken, or leads in a circle"
                                               : "it is neither a file nor a folder");
    }
    if (place == "." || !is_first_at(place, source)) return;

    std::string content;
    if (type == AE_IFREG) {
      require_room(source, archive_entry_size(entry));
      content.resize(archive_entry_size(entry));
      if (!content.empty() && archive_read_data(&disk, content.data(), content.size()) < 0) {
        refuse_shipping(source, cause_in(disk));
      }
    }
    archive_entry_copy_pathname(entry, place.c_str());
    archive_write_header(tar_.get(), entry);
    archive_write_data(tar_.get(), content.data(), content.size());
    archive_write_finish_entry(tar_.get());
    require_room(source, 0);
  }

  bool is_first_at(const fs::path& place, const fs::path& source) {
    const auto [earlier, added] = sources_.emplace(place, source);
    if (!added && !fs::equivalent(earlier->second, source)) {
      refuse_shipping(source, fmt::format("{} is shipped as {} too; rename one of them",
                                          earlier->second.string(), place.string()));
    }
    return added;
  }

  void require_room(const fs::path& source, size_t more_bytes) const {
    if (bytes_.size() + more_bytes + kTarEndBytes <= kMaxShippedBytes) return;
    refuse_shipping(source, fmt::format("with it the shipped files pass the limit of {} MiB; put "
                                        "large inputs where every node can read them",
                                        kMaxShippedBytes >> 20));
  }

  std::string bytes_;
  Archive tar_{archive_write_new(), archive_free};
  std::map<fs::path, fs::path> sources_;
};

}  // namespace

std::string pack_shipped_files(const std::vector<std::string>& paths) {
  Packer packer;
  for (const std::string& path : paths) packer.add_tree(path);
  return packer.finish();
}

}  // namespace heddle
