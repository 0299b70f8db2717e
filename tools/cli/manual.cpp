#include "tools/cli/manual.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

namespace heddle {
namespace {

constexpr std::string_view kManualOpening = R"(.SH NAME
heddle \- share a cluster's machines between queues of jobs
.SH SYNOPSIS
.B heddle
.I SUBCOMMAND
.RI [ OPTIONS ]
.br
.B heddle
.RI [ SUBCOMMAND ]
.B \-\-help
.br
.B heddle \-\-version
.SH DESCRIPTION
Heddle is a cluster resource manager.
It reads Hadoop YARN's configuration files and speaks YARN's protocols.
This one program is the manager, the agent on each machine, and the client.
)";

constexpr std::string_view kManualClosing = R"(.SH EXIT STATUS
0 if done, 1 if refused or failed, and 2 for wrong usage.
Errors go to standard error.
.SH ENVIRONMENT
.TP
.B HADOOP_CONF_DIR
The configuration folder, unless
.B \-\-conf
names one.
.TP
.B HADOOP_USER_NAME
The user that a client says it is, in place of its account's name.
.TP
.B HADOOP_PROXY_USER
Another user to act as, if the proxy-user rules allow it.
.SH FILES
.TP
.I /etc/heddle
The installed configuration folder.
A program installed as
.I PREFIX/bin/heddle
prefers
.IR PREFIX/etc/heddle .
.SH SEE ALSO
The whole manual, in
.IR /usr/share/doc/heddle .
)";

// The leading \& keeps a period or a quote from starting a request.
std::string roff_text(std::string_view text) {
  return "\\&" + absl::StrReplaceAll(std::string(text),
                                     {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n", " "}});
}

std::string roff_usage(const Option& option) {
  if (option.is_positional()) return fmt::format("\\fI{}\\fR", roff_text(option.name));
  const std::string names = roff_text(absl::StrReplaceAll(option.name, {{",", ", "}}));
  if (option.value.empty()) return fmt::format("\\fB{}\\fR", names);
  return fmt::format("\\fB{}\\fR \\fI{}\\fR", names, roff_text(option.value));
}

std::string roff_options(const std::vector<Option>& options) {
  std::string text;
  for (const Option& option : options) {
    text += fmt::format(".TP\n{}\n{}.{}\n", roff_usage(option), roff_text(option.help),
                        option.repeats ? " May be repeated." : "");
  }
  return text;
}

std::string roff_subcommand(const Subcommand& subcommand) {
  const std::vector<Option> options = own_options(subcommand);
  std::string heading = "heddle " + subcommand.name;
  for (const Option& option : options) {
    if (option.is_positional()) {
      heading += option.required ? " " + option.name : " [" + option.name + "]";
    } else if (option.required) {
      heading += " " + option.name + " " + option.value;
    }
  }
  if (subcommand.takes_command) heading += " -- COMMAND...";
  return fmt::format(".SS {}\n{}.\n{}", roff_text(heading), roff_text(subcommand.summary),
                     roff_options(options));
}

}  // namespace

std::string manual_page(const std::vector<Subcommand>& subcommands, const std::string& version) {
  std::string page =
      fmt::format(".TH HEDDLE 1 \"\" \"heddle {}\"\n.ad l\n.nh\n{}", version, kManualOpening);
  page += ".SH OPTIONS\nThese may follow any subcommand.\n" + roff_options(shared_options());
  page += ".SH SUBCOMMANDS\n";
  for (const Subcommand& subcommand : subcommands) {
    if (!subcommand.summary.empty()) page += roff_subcommand(subcommand);
  }
  return page.append(kManualClosing);
}

}  // namespace heddle
