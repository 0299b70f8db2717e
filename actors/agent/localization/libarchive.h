#pragma once

#include <archive.h>
#include <archive_entry.h>

namespace heddle {

// The functions of libarchive that the agent uses. The library brings nine others with it, ICU
// among them, so it is not loaded until a node has an archive to unpack.
class Libarchive {
  struct Symbol {
    explicit Symbol(const char* name);
    template <class Function>
    explicit operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }

    void* address;
  };

 public:
  decltype(&archive_entry_filetype) entry_filetype{Symbol("archive_entry_filetype")};
  decltype(&archive_entry_hardlink) entry_hardlink{Symbol("archive_entry_hardlink")};
  decltype(&archive_entry_mtime) entry_mtime{Symbol("archive_entry_mtime")};
  decltype(&archive_entry_mtime_nsec) entry_mtime_nsec{Symbol("archive_entry_mtime_nsec")};
  decltype(&archive_entry_pathname) entry_pathname{Symbol("archive_entry_pathname")};
  decltype(&archive_entry_perm) entry_perm{Symbol("archive_entry_perm")};
  decltype(&archive_entry_size) entry_size{Symbol("archive_entry_size")};
  decltype(&archive_entry_symlink) entry_symlink{Symbol("archive_entry_symlink")};
  decltype(&archive_error_string) error_string{Symbol("archive_error_string")};
  decltype(&archive_read_data_block) read_data_block{Symbol("archive_read_data_block")};
  decltype(&archive_read_free) read_free{Symbol("archive_read_free")};
  decltype(&archive_read_new) read_new{Symbol("archive_read_new")};
  decltype(&archive_read_next_header) read_next_header{Symbol("archive_read_next_header")};
  decltype(&archive_read_open_fd) read_open_fd{Symbol("archive_read_open_fd")};
  decltype(&archive_read_open_memory) read_open_memory{Symbol("archive_read_open_memory")};
  decltype(&archive_read_support_filter_gzip) read_support_filter_gzip{
      Symbol("archive_read_support_filter_gzip")};
  decltype(&archive_read_support_format_empty) read_support_format_empty{
      Symbol("archive_read_support_format_empty")};
  decltype(&archive_read_support_format_tar) read_support_format_tar{
      Symbol("archive_read_support_format_tar")};
  decltype(&archive_read_support_format_zip_seekable) read_support_format_zip_seekable{
      Symbol("archive_read_support_format_zip_seekable")};
};

// Throws std::runtime_error if the library cannot be loaded.
const Libarchive& libarchive();

}  // namespace heddle
