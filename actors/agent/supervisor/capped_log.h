#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// A program's standard streams go to the second name if it opens the first for itself.
struct LogNames {
  const char* usual;
  const char* beside_own;
};
inline constexpr LogNames kOutputLog{"stdout", "prelaunch.out"};
inline constexpr LogNames kErrorLog{"stderr", "prelaunch.err"};

// A log is a run of segment files, each named by the offset of its first byte: "stdout",
// "stdout.33554432". Dropping the oldest keeps the tail, and no offset ever changes its meaning.
std::string log_segment_name(std::string_view stream, uint64_t offset);
std::optional<uint64_t> log_segment_offset(std::string_view stream, std::string_view file_name);

// Writes one stream. It keeps at most `limit_bytes`, and at least the last three quarters of that.
class CappedLog {
 public:
  // `folder` is a descriptor that outlives this.
  CappedLog(int folder, std::string stream, uint64_t limit_bytes);
  CappedLog(const CappedLog&) = delete;
  CappedLog& operator=(const CappedLog&) = delete;
  ~CappedLog();

  // What the disk refuses is dropped, and still counted: a full disk must not stall the program.
  void append(std::string_view bytes);

 private:
  void begin_segment();

  const int folder_;
  const std::string stream_;
  const uint64_t segment_bytes_;
  std::deque<uint64_t> segments_;
  uint64_t offset_ = 0;
  int file_ = -1;
};

// Holds -1 unless that is a regular file of the folder's owner, with no other name, so that no link
// leads out of `folder`.
int open_log_file(int folder, const char* name, int access);

// Caps the files that a program writes by itself, in `folder` and a few levels below. The start of
// one that is too long becomes a hole, so its writer notices nothing and offsets keep their
// meaning.
void drop_heads_of_logs(int folder, uint64_t limit_bytes);

}  // namespace heddle
