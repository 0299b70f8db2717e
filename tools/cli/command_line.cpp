#include "tools/cli/command_line.h"

#include <fmt/format.h>
#include <kj/exception.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "tools/cli/terminal.h"

namespace heddle {
namespace {

struct DeclaredSubcommand {
  const Subcommand* subcommand;
  CLI::App* parser;
  std::map<std::string, CLI::Option*> options;
};

CLI::Option* declare_option(CLI::App& parser, const Option& option) {
  if (!option.is_positional() && option.value.empty()) {
    return parser.add_flag(option.name, option.help)->disable_flag_override();
  }
  CLI::Option* declared = parser.add_option(option.name, CLI::callback_t{}, option.help);
  declared->type_name(option.value)->required(option.required);
  return option.repeats ? declared->take_all() : declared;
}

// Of a group, such as "fault".
CLI::App& group_parser(CLI::App& program, const std::string& group, const std::string& summary) {
  const auto known =
      program.get_subcommands([&](const CLI::App* app) { return app->get_name() == group; });
  CLI::App& parser =
      known.empty() ? *program.add_subcommand(group)->require_subcommand(0, 1) : *known[0];
  return summary.empty() ? parser : *parser.description(summary);
}

DeclaredSubcommand declare_subcommand(CLI::App& program, const Subcommand& subcommand) {
  const size_t space = subcommand.name.find(' ');
  const std::string last_word = subcommand.name.substr(space == std::string::npos ? 0 : space + 1);
  CLI::App& parent =
      space == std::string::npos
          ? program
          : group_parser(program, subcommand.name.substr(0, space), subcommand.group_summary);
  DeclaredSubcommand declared{&subcommand, parent.add_subcommand(last_word, subcommand.summary)};
  if (subcommand.summary.empty()) declared.parser->group("");
  if (subcommand.takes_command) {
    declared.parser->footer(
        "The program and its arguments come last, after two dashes:\n  heddle " + subcommand.name +
        " [OPTIONS] -- COMMAND...");
  }
  for (const auto& options : {own_options(subcommand), shared_options()}) {
    for (const Option& option : options) {
      declared.options[option.names().back()] = declare_option(*declared.parser, option);
    }
  }
  return declared;
}

class CommandLine {
 public:
  CommandLine(const std::vector<Subcommand>& subcommands, const std::string& version) {
    program_.set_version_flag("--version", "heddle " + version, "Print the version and exit");
    program_.require_subcommand(0, 1);
    for (const Subcommand& subcommand : subcommands) {
      declared_.push_back(declare_subcommand(program_, subcommand));
    }
  }

  int run(std::vector<std::string> words) {
    // The parser never sees the command, so nothing in it can be taken for an option or a list.
    const auto dashes = std::ranges::find(words, "--");
    std::vector<std::string> command(dashes == words.end() ? dashes : dashes + 1, words.end());
    std::vector<std::string> reversed(std::make_reverse_iterator(dashes), words.rend());
    try {
      program_.parse(reversed);
    } catch (const CLI::Success& help_or_version) {
      return program_.exit(help_or_version);
    } catch (const CLI::ExtrasError&) {
      throw UsageError(describe_unexpected());
    } catch (const CLI::ParseError& error) {
      throw UsageError(error.what());
    }

    const DeclaredSubcommand* chosen = chosen_subcommand();
    if (chosen == nullptr) throw UsageError("a subcommand is needed");
    if (chosen->subcommand->takes_command == command.empty()) {
      throw UsageError(command.empty() ? "the program to run is missing; put it after --"
                                       : "this subcommand takes nothing after --");
    }
    Arguments::Values values;
    for (const auto& [name, option] : chosen->options) values[name] = option->results();
    return chosen->subcommand->run(Arguments(std::move(values), std::move(command)));
  }

  // "heddle fault add", as far as it was understood.
  std::string typed_name() const {
    std::string name = "heddle";
    for (const CLI::App* app = &program_; !app->get_subcommands().empty();) {
      app = app->get_subcommands().front();
      name += " " + app->get_name();
    }
    return name;
  }

 private:
  const DeclaredSubcommand* chosen_subcommand() const {
    const auto found =
        std::ranges::find_if(declared_, [](const auto& each) { return each.parser->parsed(); });
    return found == declared_.end() ? nullptr : &*found;
  }

  std::string describe_unexpected() const {
    const std::string word = program_.remaining(true).at(0);
    const DeclaredSubcommand* chosen = chosen_subcommand();
    if (word.starts_with('-')) {
      return fmt::format("there is no option '{}'{}", word,
                         chosen == nullptr ? " here; options follow the subcommand" : "");
    }
    if (chosen == nullptr) return fmt::format("there is no subcommand '{}'", word);
    return fmt::format("'{}' was not expected{}", word,
                       chosen->subcommand->takes_command ? "; put the program after --" : "");
  }

  CLI::App program_{"Heddle shares a cluster's machines between queues of jobs.", "heddle"};
  std::vector<DeclaredSubcommand> declared_;
};

}  // namespace

int run_command_line(const std::vector<Subcommand>& subcommands, const std::string& version,
                     std::vector<std::string> words) {
  CommandLine command_line(subcommands, version);
  try {
    return command_line.run(std::move(words));
  } catch (const UsageError& error) {
    print_notice(fmt::format("{}\nSee '{} --help'.", error.what(), command_line.typed_name()));
    return kExitUsage;
  } catch (const ReaderGone&) {
    return kExitFailed;
  } catch (const kj::Exception& error) {
    print_notice(error.getDescription().cStr());
  } catch (const std::exception& error) {
    print_notice(error.what());
  }
  return kExitFailed;
}

}  // namespace heddle
