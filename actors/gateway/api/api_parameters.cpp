#include "actors/gateway/api/api_parameters.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "actors/metrics/selection.h"
#include "actors/runtime/wire_values.h"
#include "policies/model/setting_text.h"

namespace heddle::api {
namespace {

constexpr int64_t kUsualLimit = 100;
constexpr int64_t kLargestLimit = 1000;

size_t position_among(std::span<const std::string> choices, const std::string& value,
                      std::string_view parameter) {
  const auto found = std::ranges::find(choices, value);
  if (found != choices.end()) return found - choices.begin();
  throw WebRefusal{400, fmt::format("{} is {}; give one of {}", parameter, in_quotes(value),
                                    absl::StrJoin(choices.begin(), choices.end(), ", "))};
}

}  // namespace

int64_t whole_number(const WebRequest& request, std::string_view name, int64_t least, int64_t most,
                     int64_t otherwise) {
  const std::string text = request.parameter(name);
  if (text.empty()) return otherwise;
  int64_t number = 0;
  if (absl::SimpleAtoi(text, &number) && number >= least && number <= most) return number;
  throw WebRefusal{
      400, fmt::format("{} is {}; give a whole number from {}{}", name, in_quotes(text), least,
                       most == INT64_MAX ? "" : fmt::format(" to {}", most))};
}

size_t choice(const WebRequest& request, std::string_view name,
              std::span<const char* const> choices) {
  const std::string value = request.parameter(name);
  return value.empty() ? 0
                       : position_among(std::vector<std::string>(choices.begin(), choices.end()),
                                        value, name);
}

void read_page(const WebRequest& request, wire::Selection::Builder out) {
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(request.parameter("search")), ' ', absl::SkipEmpty());
  if (words.size() > kMostSearchWords) {
    throw WebRefusal{400, fmt::format("a search has at most {} words", kMostSearchWords)};
  }
  to_wire(words, out.initWords(words.size()));
  out.setOffset(whole_number(request, "offset", 0, INT32_MAX, 0));
  out.setLimit(whole_number(request, "limit", 0, kLargestLimit, kUsualLimit));
}

void read_states(const WebRequest& request, std::span<const std::string> states,
                 wire::Selection::Builder out) {
  std::set<uint16_t> wanted;
  for (const std::string& state : request.parameter_list("state")) {
    wanted.insert(position_among(states, absl::AsciiStrToUpper(state), "state"));
  }
  auto list = out.initStates(wanted.size());
  for (unsigned index = 0; const uint16_t state : wanted) list.set(index++, state);
}

void read_order(const WebRequest& request, std::span<const SortName> names,
                const ResourceTypes& types, wire::Selection::Builder out) {
  std::string sort = request.parameter("sort");
  out.setDescending(sort.starts_with('-'));
  if (out.getDescending()) sort.erase(0, 1);
  std::vector<std::string> known;
  for (const SortName& each : names) known.emplace_back(each.name);
  out.setSort(names[sort.empty() ? 0 : position_among(known, sort, "sort")].key);

  known.clear();
  for (size_t type = 0; type < types.size(); ++type) known.push_back(types.name(type));
  const std::string resource = request.parameter("resource");
  out.setResource(known[resource.empty() ? 0 : position_among(known, resource, "resource")]);
}

WebAnswer answer_from_views(WebCalls& calls, const WebRequest& request,
                            const std::function<void(wire::Query::Builder)>& fill,
                            WriteFindings write) {
  return calls.ask_views(request, Message::make<wire::Query>(fill),
                         [&calls, write = std::move(write)](const Message& reply) {
                           ReportJson json(calls.settings()->plan().types);
                           write(json, reply.as<wire::Findings>());
                           return json.reply();
                         });
}

}  // namespace heddle::api
