#include "tools/cli/completion.h"

#include <fmt/core.h>

#include <map>

namespace heddle {
namespace {

constexpr std::string_view kCompletionOpening =
    R"sh(# Bash completion for heddle, as `heddle completion` prints it.
_heddle() {
  # By what has been typed: the subcommands and options that may follow. By that and an option, or
  # "-" for the first positional argument: the kind of its value.
  local -A members=() options=() kinds=()
)sh";

constexpr std::string_view kCompletionClosing = R"sh(
  local current=$2 typed=heddle word kind conf=() index
  for ((index = 1; index < COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]}
    if [[ $word == -- ]]; then
      compopt -o default 2>/dev/null
      ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$current")
      return 0
    fi
    [[ $word != --conf ]] || conf=(--conf "${COMP_WORDS[index + 1]}")
    [[ " ${members[$typed]-} " != *" $word "* ]] || typed+=" $word"
  done

  kind=${kinds["$typed $3"]-}
  if [[ -z $kind && $current != -* ]]; then kind=${kinds["$typed -"]-}; fi
  case $kind in
  *DIR) compopt -o dirnames 2>/dev/null ;;
  FILE* | PATH) compopt -o default 2>/dev/null ;;
  APP)
    mapfile -t COMPREPLY < <(timeout 2 "$1" apps "${conf[@]}" 2>/dev/null |
      grep -oE '^application_[0-9]+_[0-9]+' | grep -F -- "$current")
    ;;
  "")
    if [[ $current == -* ]]; then word=${options[$typed]-}; else word=${members[$typed]-${options[$typed]-}}; fi
    mapfile -t COMPREPLY < <(compgen -W "$word --help" -- "$current")
    ;;
  esac
  return 0
}
complete -F _heddle heddle
)sh";

std::string completion_of_options(const std::string& typed, const Subcommand& subcommand) {
  std::string names;
  std::string lines;
  bool has_positional = false;
  for (const auto& options : {own_options(subcommand), shared_options()}) {
    for (const Option& option : options) {
      if (option.is_positional()) {
        if (!has_positional) lines += fmt::format("  kinds['{} -']='{}'\n", typed, option.name);
        has_positional = true;
        continue;
      }
      for (const std::string& name : option.names()) {
        names += " " + name;
        if (option.value.empty()) continue;
        lines += fmt::format("  kinds['{} {}']='{}'\n", typed, name, option.value);
      }
    }
  }
  return fmt::format("  options['{}']='{}'\n{}", typed, names.substr(1), lines);
}

}  // namespace

std::string bash_completion(const std::vector<Subcommand>& subcommands) {
  std::string script(kCompletionOpening);
  script += "  options['heddle']='--version'\n";
  std::map<std::string, std::string> members;
  const auto add_member = [&](const std::string& typed, const std::string& word) {
    std::string& words = members[typed];
    if (!words.ends_with(" " + word)) words += " " + word;
  };
  for (const Subcommand& subcommand : subcommands) {
    if (subcommand.summary.empty()) continue;
    const size_t space = subcommand.name.find(' ');
    const std::string first_word = subcommand.name.substr(0, space);
    add_member("heddle", first_word);
    if (space != std::string::npos) {
      add_member("heddle " + first_word, subcommand.name.substr(space + 1));
    }
    script += completion_of_options("heddle " + subcommand.name, subcommand);
  }
  for (const auto& [typed, words] : members) {
    script += fmt::format("  members['{}']='{}'\n", typed, words.substr(1));
  }
  return script.append(kCompletionClosing);
}

}  // namespace heddle
