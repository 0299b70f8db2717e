#include "actors/gateway/logs/log_source.h"

#include <algorithm>
#include <utility>

#include "policies/model/setting_text.h"

namespace heddle {

void PrintedLogs::add(std::string_view text) {
  constexpr std::string_view kLengthLine = "LogLength:";
  constexpr size_t kLongestLine = 4096;
  while (!text.empty()) {
    if (left_ > 0) {
      const std::string_view piece = text.substr(0, left_);
      readers_.take(piece);
      left_ -= piece.size();
      text.remove_prefix(piece.size());
      continue;
    }
    const size_t end = std::min(text.find('\n'), text.size());
    line_ += text.substr(0, std::min(end, kLongestLine - line_.size()));
    if (end == text.size()) return;
    text.remove_prefix(end + 1);
    const std::string line = std::exchange(line_, {});
    if (line.starts_with(kLengthLine))
      length_ = parse_integer(line.substr(kLengthLine.size())).value_or(0);
    if (line == "LogContents:") left_ = readers_.begin(length_);
  }
}

}  // namespace heddle
