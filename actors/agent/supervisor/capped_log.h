#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

namespace heddle {

// The supervisor writes a standard stream to the file `usual`, or to `beside_own` if the program
// writes its own logs and may use that name itself.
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

// Writes one stream. It keeps at least the last three quarters of `limit_bytes`, and passes that
// limit only by what is appended while it is full.
class CappedLog {
 public:
  // The bytes that the disk refused. Readers see the gap in the next segment's name, even if that
  // segment stays empty.
  struct Loss {
    uint64_t bytes = 0;
    int cause = 0;  // An errno.
  };

  // `folder` is a descriptor that outlives this.
  CappedLog(int folder, std::string stream, uint64_t limit_bytes);
  CappedLog(const CappedLog&) = delete;
  CappedLog& operator=(const CappedLog&) = delete;
  ~CappedLog();

  // Bytes that the disk refuses are dropped, and counted in loss(): a full disk must not stall the
  // program.
  void append(std::string_view bytes);
  const Loss& loss() const { return loss_; }
  // True if bytes were lost and not even an empty segment could be made, so that the log shows no
  // gap.
  bool hides_loss() const { return loss_.bytes != 0 && file_ < 0; }

  // While it is followed, the cap drops only what the follower has read.
  void set_followed(bool followed) { followed_ = followed; }
  void note_read(uint64_t offset);
  // True if the writer should pause until the follower has read more.
  bool is_full() const;

 private:
  struct Segment {
    uint64_t start = 0;
    uint64_t bytes = 0;
  };

  // How many of the oldest segments the cap drops before another begins.
  size_t surplus_segments() const;
  void drop_surplus();
  void begin_segment(uint64_t start);
  void create_last_segment();
  void lose(uint64_t bytes, int cause);

  const int folder_;
  const std::string stream_;
  const uint64_t segment_bytes_;
  std::deque<Segment> segments_;
  int file_ = -1;
  Loss loss_;
  bool followed_ = false;
  uint64_t read_until_ = 0;
};

// Returns -1 unless `name` is a regular file of the folder's owner, with no other hard link, so
// that no link can lead out of `folder`.
int open_log_file(int folder, const char* name, int access);

// Whether a program that opens a file of this name in its log folder means it for its standard
// output or error: "stdout", "AppMaster.stderr".
bool names_standard_stream(std::string_view name);

// Caps the files for which names_standard_stream() holds, by punching a hole at the start of any
// that is too long. Its writer notices nothing, and offsets keep their meaning.
void drop_heads_of_standard_streams(int folder, uint64_t limit_bytes);

}  // namespace heddle
