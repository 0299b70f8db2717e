// Makes the reference's tables of keys from their declarations. A page holds each between the lines
// <!-- keys: NAME --> and <!-- end -->.
//   write  brings the pages up to date
//   check  fails if a page is stale
//   list   prints the pattern of each key of the property files that Heddle honours
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "policies/config/keys/known_keys.h"
#include "policies/config/keys/queue_keys.h"
#include "policies/config/keys/unsupported_keys.h"

namespace heddle::keys {
namespace {

using Row = std::vector<std::string>;

std::string code(std::string_view text) { return text.empty() ? "" : fmt::format("`{}`", text); }

// A message's words as Markdown: those that look like keys, files or paths become code.
std::string as_markdown(std::string_view message) {
  std::vector<std::string> words = absl::StrSplit(std::string(message), ' ');
  for (std::string& word : words) {
    const size_t length = word.find_last_not_of(",;") + 1;
    if (has_any_of(word, "._/") && !has_any_of(word, "`"))
      word = code(word.substr(0, length)) + word.substr(length);
  }
  words[0][0] = absl::ascii_toupper(words[0][0]);
  return fmt::format("{}", fmt::join(words, " "));
}

// A column with nothing in it is left out.
std::string table(const Row& headings, const std::vector<Row>& rows) {
  std::vector<std::string> lines(rows.size() + 2, "|");
  for (size_t column = 0; column < headings.size(); ++column) {
    if (std::ranges::all_of(rows, [&](const Row& row) { return row[column].empty(); })) continue;
    lines[0] += fmt::format(" {} |", headings[column]);
    lines[1] += "---|";
    for (size_t row = 0; row < rows.size(); ++row)
      lines[row + 2] += rows[row][column].empty() ? " |" : fmt::format(" {} |", rows[row][column]);
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

template <class Value>
std::string default_cell(const Key<Value>& key) {
  if (!key.default_text.empty()) return std::string(key.default_text);
  if (key.form == Form::address) return fmt::format("HOST:{}", key.port);
  if constexpr (std::is_same_v<Value, Duration>) {
    return std::to_string(key.by_default / key.unit);
  } else if constexpr (Key<Value>::kIsText || Key<Value>::kIsList) {
    return code(key.by_default);
  } else {
    return fmt::format("{}", key.by_default);
  }
}

// Bounds that only keep a number within its type are left out.
std::string range_cell(const Range& range) {
  const bool has_most = range.most < INT32_MAX;
  std::string text;
  if (range.above > -kUnbounded) {
    text =
        fmt::format("above {}{}", range.above, has_most ? fmt::format(", to {}", range.most) : "");
  } else if (range.least > INT32_MIN) {
    text = has_most ? fmt::format("{} to {}", range.least, range.most)
                    : fmt::format("from {}", range.least);
  }
  return range.or_minus_one ? text + ", or -1" : text;
}

template <class Value>
Row row_of(const KnownKey& known, const Key<Value>& key) {
  std::string_view name = known.pattern;
  if (name.starts_with(known.section->prefix)) name.remove_prefix(known.section->prefix.size());
  if (known.origin == KnownKey::Origin::label)
    return {code(name), "", "", fmt::format("`{}` for one label's nodes", key.name)};
  if (known.origin == KnownKey::Origin::global)
    return {code(name), "", "",
            fmt::format("With no path: `{}` for each queue that sets none", key.name)};
  std::vector<std::string> words = split_list(key.words, ' ');
  std::ranges::transform(words, words.begin(), code);
  std::string meaning(key.meaning);
  if (key.form == Form::address && !key.default_text.empty())
    meaning += fmt::format(". A host alone means port {}", key.port);
  return {code(name), default_cell(key),
          words.empty() ? range_cell(key.range) : fmt::format("{}", fmt::join(words, ", ")),
          meaning};
}

// Keys with the same reason share a row.
std::vector<Row> unsupported_rows(std::span<const UnsupportedKey> keys, bool shows_values) {
  std::vector<Row> rows;
  for (const UnsupportedKey& key : keys) {
    const Row row{code((key.scope == Scope::queue ? "QUEUE." : "") + std::string(key.name)),
                  shows_values ? code(key.harmless) : "", as_markdown(key.because)};
    const auto same = std::ranges::find_if(
        rows, [&](const Row& other) { return other[1] == row[1] && other[2] == row[2]; });
    if (same == rows.end()) {
      rows.push_back(row);
    } else {
      (*same)[0] += ", " + row[0];
    }
  }
  return rows;
}

std::map<std::string, std::string> tables() {
  std::map<const Section*, std::vector<Row>> sections;
  using enum KnownKey::Origin;
  for (const KnownKey::Origin origin : {declared, label, global}) {
    for (const Scope scope : {Scope::site, Scope::queue, Scope::node_sizes, Scope::allocation_file,
                              Scope::executor_file}) {
      for (const KnownKey& known : known_keys(scope)) {
        if (known.use != KnownKey::Use::honoured || known.origin != origin) continue;
        sections[known.section].push_back(
            std::visit([&](const auto* key) { return row_of(known, *key); }, known.declaration));
      }
    }
  }
  std::map<std::string, std::string> made{
      {"swap", table({"When this is set", "To any value but", "Warning"},
                     unsupported_rows(swap_keys(), true))},
      {"refused",
       table({"Key", "Only allowed value", "Because"}, unsupported_rows(refused_keys(), true))},
      {"ignored", table({"Keys", "", "Because"}, unsupported_rows(ignored_keys(), false))}};
  for (const auto& [section, rows] : sections) {
    const char* const kind = section->scope == Scope::allocation_file ? "Element" : "Key";
    made[std::string(section->name)] = table({kind, "Default", "Range", "Meaning"}, rows);
  }
  return made;
}

// Takes each table that it places out of `unplaced`.
std::string with_tables(std::string page, std::map<std::string, std::string>& unplaced) {
  constexpr std::string_view kStart = "<!-- keys: ";
  for (size_t at = page.find(kStart); at != std::string::npos; at = page.find(kStart, at)) {
    at += kStart.size();
    const std::string name = page.substr(at, page.find(' ', at) - at);
    const size_t body = page.find('\n', at) + 1;
    const auto found = unplaced.extract(name);
    page.replace(body, page.find("<!-- end -->", body) - body,
                 found ? '\n' + found.mapped() + '\n' : "No section of keys has this name.\n");
  }
  return page;
}

int update_pages(bool writes) {
  std::map<std::string, std::string> unplaced = tables();
  bool is_stale = false;
  for (const char* name : {"configuration.md", "agent-configuration.md"}) {
    const std::string path = fmt::format("{}/docs/reference/{}", HEDDLE_SOURCE_DIR, name);
    std::ifstream file(path);
    const std::string old{std::istreambuf_iterator<char>(file), {}};
    const std::string page = with_tables(old, unplaced);
    if (page == old) continue;
    if (writes) {
      std::ofstream(path) << page;
    } else {
      fmt::print(stderr, "{} is stale; run build/tests/key_reference write\n", name);
      is_stale = true;
    }
  }
  for (const auto& [name, text] : unplaced)
    fmt::print(stderr, "no page has <!-- keys: {} -->\n", name);
  return is_stale || !unplaced.empty() ? 1 : 0;
}

int list_keys() {
  for (const Scope scope : {Scope::site, Scope::queue}) {
    for (const KnownKey& known : known_keys(scope)) {
      if (known.use != KnownKey::Use::honoured) continue;
      fmt::print("{}{}\n", scope == Scope::queue ? queue_prefix("root*") : "", known.pattern);
    }
  }
  return 0;
}

}  // namespace
}  // namespace heddle::keys

int main(int count, char** arguments) {
  const std::string_view verb = count == 2 ? arguments[1] : "";
  if (verb == "list") return heddle::keys::list_keys();
  if (verb == "write" || verb == "check") return heddle::keys::update_pages(verb == "write");
  fmt::print(stderr, "usage: key_reference write|check|list\n");
  return 2;
}
