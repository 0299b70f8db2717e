#include "actors/gateway/proxy/page_sandbox.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <kj/debug.h>
#include <kj/encoding.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

namespace heddle {
namespace {

constexpr std::string_view kKeyParameter = "heddle-page-key=";
constexpr size_t kPageKeyBytes = 16;

constexpr const char* kSandboxScript = R"(((base, key) => {
  const keyed = (target) => {
    const url = new URL(target, document.baseURI);
    if (url.host === location.host && url.pathname.startsWith(base)) {
      url.search += (url.search ? "&" : "") + "heddle-page-key=" + key;
    }
    return url.href;
  };
  const open = XMLHttpRequest.prototype.open;
  XMLHttpRequest.prototype.open = function (method, target, ...rest) {
    return open.call(this, method, keyed(target), ...rest);
  };
  const fetch = window.fetch;
  window.fetch = (target, options) =>
    fetch(target instanceof Request ? new Request(keyed(target.url), target) : keyed(target), options);

  // In an opaque origin these throw. The stand-ins last as long as the page.
  for (const name of ["localStorage", "sessionStorage"]) {
    const items = new Map();
    Object.defineProperty(window, name, {
      value: {
        getItem: (item) => items.get(String(item)) ?? null,
        setItem: (item, value) => void items.set(String(item), String(value)),
        removeItem: (item) => void items.delete(String(item)),
        clear: () => items.clear(),
        key: (index) => [...items.keys()][index] ?? null,
        get length() { return items.size; },
      },
    });
  }
  Object.defineProperty(document, "cookie", { get: () => "", set: () => {} });
})(document.currentScript.dataset.base, document.currentScript.dataset.key);
)";

}  // namespace

const char* PageSandbox::script() { return kSandboxScript; }

PageSandbox::PageSandbox() {
  KJ_ASSERT(RAND_bytes(secret_.data(), static_cast<int>(secret_.size())) == 1);
}

std::pair<std::string, bool> PageSandbox::take_key(ApplicationId application,
                                                   const std::string& query) const {
  const std::string wanted = std::string(kKeyParameter) + key_of(application);
  bool held = false;
  std::vector<std::string> pairs = absl::StrSplit(query, '&');
  std::erase_if(pairs, [&](const std::string& pair) {
    held |= pair.size() == wanted.size() &&
            CRYPTO_memcmp(pair.data(), wanted.data(), wanted.size()) == 0;
    return pair.starts_with(kKeyParameter);
  });
  return {absl::StrJoin(pairs, "&"), held};
}

std::string PageSandbox::with_key(ApplicationId application, std::string url) const {
  const size_t end = std::min(url.find('#'), url.size());
  const char joint = url.find('?') < end ? '&' : '?';
  return url.insert(end, fmt::format("{}{}{}", joint, kKeyParameter, key_of(application)));
}

void PageSandbox::add_script(ApplicationId application, std::string& html) const {
  // Anything before the doctype would change how the page is laid out.
  const size_t doctype_end = html.find('>', absl::AsciiStrToLower(html).find("<!doctype"));
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  const size_t start = html.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  html.insert(doctype_end == html.npos ? start : doctype_end + 1,
              fmt::format(R"(<script src="{}" data-base="/proxy/{}/" data-key="{}"></script>)",
                          kScriptPath, to_string(application), key_of(application)));
}

void PageSandbox::confine(WebReply& reply, bool readable) {
  reply.headers.emplace_back(
      "Content-Security-Policy",
      "sandbox allow-scripts allow-forms allow-modals allow-downloads allow-popups");
  if (readable) reply.headers.emplace_back("Access-Control-Allow-Origin", "*");
}

std::string PageSandbox::key_of(ApplicationId application) const {
  const std::string id = to_string(application);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  KJ_ASSERT(HMAC(EVP_sha256(), secret_.data(), static_cast<int>(secret_.size()),
                 reinterpret_cast<const unsigned char*>(id.data()), id.size(), digest.data(),
                 nullptr) != nullptr);
  return kj::encodeHex(kj::arrayPtr(digest.data(), kPageKeyBytes)).cStr();
}

}  // namespace heddle
