#include "actors/agent/localization/archives.h"

#include <fmt/core.h>
#include <kj/common.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <memory>

#include "actors/agent/isolation/folder_tree.h"
#include "actors/agent/localization/libarchive.h"

namespace heddle {
namespace {

constexpr size_t kArchiveReadBytes = size_t{256} << 10;

// Writes through a NewTree, not libarchive's disk writer. That changes the process's umask as it
// goes, and a container that another thread starts at that moment would inherit it.
class Unpacker {
 public:
  Unpacker(ArchiveFormat format, NewTree& tree) : tree_(tree) {
    if (format == ArchiveFormat::zip) {
      libarchive().read_support_format_zip_seekable(reader());
    } else {
      libarchive().read_support_format_tar(reader());
      libarchive().read_support_format_empty(reader());
    }
  }

  archive* reader() const { return archive_.get(); }

  // A warning says only that a name is not in this locale's encoding; its bytes are kept.
  int check(int result) const {
    if (result < ARCHIVE_WARN || result == ARCHIVE_RETRY) refuse_damaged();
    return result;
  }

  void unpack_all(const EntryFilter& is_wanted) {
    archive_entry* entry = nullptr;
    while (check(libarchive().read_next_header(reader(), &entry)) != ARCHIVE_EOF) {
      const char* const stored_path = libarchive().entry_pathname(entry);
      const std::string path = stored_path != nullptr ? stored_path : "";
      if (!is_wanted || is_wanted(path)) unpack(entry, path);
    }
  }

 private:
  [[noreturn]] void refuse_damaged() const {
    const char* cause = libarchive().error_string(reader());
    throw std::runtime_error(fmt::format("the archive is damaged ({})", cause ? cause : "cut off"));
  }

  void unpack(archive_entry* entry, const std::string& path) {
    const mode_t mode = libarchive().entry_perm(entry) & 0777;
    if (libarchive().entry_filetype(entry) == AE_IFDIR) {
      tree_.add_folder(path, mode);
    } else if (const char* original = libarchive().entry_hardlink(entry)) {
      tree_.add_hard_link(path, original);
    } else if (const char* target = libarchive().entry_symlink(entry)) {
      tree_.add_link(path, target);
    } else if (libarchive().entry_filetype(entry) == AE_IFREG) {
      tree_.count_bytes(libarchive().entry_size(entry));
      fill(tree_.add_file(path, mode).get(), entry, path);
    } else {
      throw std::runtime_error(fmt::format("{} is not a file, a folder or a link", path));
    }
  }

  void fill(int file, archive_entry* entry, const std::string& path) {
    int64_t size = libarchive().entry_size(entry);
    const void* block = nullptr;
    size_t length = 0;
    la_int64_t offset = 0;
    for (int result = 0; (result = libarchive().read_data_block(reader(), &block, &length,
                                                                &offset)) != ARCHIVE_EOF;) {
      // Here a warning is a wrong checksum or size.
      if (result != ARCHIVE_OK) refuse_damaged();
      const int64_t end = std::max(size, offset + static_cast<int64_t>(length));
      tree_.count_bytes(end - size);
      size = end;
      write_all_at(file, offset, {static_cast<const char*>(block), length}, path);
    }
    const timespec modified{libarchive().entry_mtime(entry), libarchive().entry_mtime_nsec(entry)};
    const std::array<timespec, 2> times{modified, modified};
    if (ftruncate(file, size) != 0 || futimens(file, times.data()) != 0) {
      throw_errno("cannot write", path);
    }
  }

  const std::unique_ptr<archive, int (*)(archive*)> archive_{libarchive().read_new(),
                                                             libarchive().read_free};
  NewTree& tree_;
};

}  // namespace

void unpack_shipped_files(std::span<const unsigned char> archive,
                          const std::filesystem::path& folder) {
  NewTree tree(folder, {"the task's folder", {kMaxUnpackedBytes, kMaxUnpackedEntries}});
  Unpacker unpacker(ArchiveFormat::tar, tree);
  unpacker.check(libarchive().read_open_memory(unpacker.reader(), archive.data(), archive.size()));
  unpacker.unpack_all({});
}

void unpack_archive(const std::filesystem::path& file, ArchiveFormat format,
                    const EntryFilter& is_wanted, NewTree& tree) {
  // In any other locale, libarchive drops a zip's names that are not ASCII.
  static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(format == ArchiveFormat::zip ? kUtf8 : nullptr);
  KJ_DEFER(uselocale(before));

  const kj::AutoCloseFd source = open_users_path(file);
  Unpacker unpacker(format, tree);
  if (format == ArchiveFormat::tar) libarchive().read_support_filter_gzip(unpacker.reader());
  unpacker.check(libarchive().read_open_fd(unpacker.reader(), source.get(), kArchiveReadBytes));
  unpacker.unpack_all(is_wanted);
}

}  // namespace heddle
