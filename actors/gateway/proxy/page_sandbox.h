#pragma once

#include <array>

#include "actors/net/http/web_request.h"
#include "policies/model/ids.h"

namespace heddle {

// The proxy serves an application's pages from the manager's address, where their scripts could use
// the viewer's rights. So the browser is told to sandbox them in an opaque origin. That also cuts
// them off from their own data and from storage, which a script put into each page repairs: it adds
// the application's page key to the page's requests, and only an answer to a request with that key
// may be read across origins. No other site, and no other application, can read a page to learn its
// key.
class PageSandbox {
 public:
  static constexpr const char* kScriptPath = "/static/sandbox.js";
  static const char* script();

  PageSandbox();

  // The query without the page key, and whether that key was this application's.
  std::pair<std::string, bool> take_key(ApplicationId application, const std::string& query) const;
  std::string with_key(ApplicationId application, std::string url) const;

  // Puts the script into the start of a page, ahead of the page's own.
  void add_script(ApplicationId application, std::string& html) const;
  static void confine(WebReply& reply, bool readable);

 private:
  std::string key_of(ApplicationId application) const;

  std::array<unsigned char, 32> secret_{};
};

}  // namespace heddle
