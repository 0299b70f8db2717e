#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "actors/net/sockets/endpoint.h"

namespace heddle {

// Where a master says that its pages are.
struct TrackingUrl {
  bool https = false;
  Endpoint server;
  std::string path;  // Empty, or from its slash.
  std::string query;

  // With no scheme it is HTTP, as in YARN. None for any other scheme, a user's name, or a byte that
  // does not belong in a URL.
  static std::optional<TrackingUrl> parse(std::string_view text);

  // The path and query of the page that is at `rest` (empty, or from its slash) below this one.
  std::string target(std::string_view rest, std::string_view more_query) const;
  std::string origin() const;
};

// Whether a path or query is printable ASCII, and so can change nothing else in a request's line.
bool is_url_text(std::string_view text);
// Whether a server could take the path, under any of its spellings, to lead up a level.
bool leads_upward(std::string_view path);

}  // namespace heddle
