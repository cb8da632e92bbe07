// manual and completion. Both are made from the parser, so that neither can go stale.
#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "config/table.hpp"
#include "os/text.hpp"
#include "runner/catalogue.hpp"

namespace auxrig::cli {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view kManualStart = R"roff(.SH SYNOPSIS
.B auxrig
.I COMMAND
.RI [ OPTION ]...
.SH DESCRIPTION
.B auxrig
takes the kernel's trace drivers and
.BR perf (1)
through scripted scenarios, and says whether the decoded trace is exactly what the CPU executed.
Scenarios run on a virtual board, unless
.B \-\-local
or
.B \-\-ssh
names a real one.
The first run on a virtual board downloads a kernel and builds an emulator, which takes minutes.
.SH COMMANDS
)roff";

constexpr std::string_view kManualEnd = R"roff(.SH EXIT STATUS
.TP
0
Passed, or equal.
.TP
1
A failure, a difference, or a broken invariant.
.TP
2
Bad usage or unreadable input.
.TP
3
Could not run: no boot, a lost board, a missing tool.
.TP
4
Everything was skipped.
.SH FILES
.TP
.I auxrig\-runs/latest
The latest run that was given no
.BR \-\-out .
.TP
.I $XDG_CACHE_HOME/auxrig
Kernels, the emulator and saved boards.
.SH SEE ALSO
.BR perf\-record (1),
.BR perf\-script (1),
and the guides in
.I share/doc/auxrig
under the installation's prefix.
)roff";

// The tables that it reads are printed above it.
constexpr std::string_view kCompleter = R"bash(
_auxrig() {
  local cur=${COMP_WORDS[COMP_CWORD]} prev=${COMP_WORDS[COMP_CWORD - 1]} command=auxrig word
  if [[ $cur == = ]]; then cur=; elif [[ $prev == = ]]; then prev=${COMP_WORDS[COMP_CWORD - 2]}; fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ ${_auxrig_flags[$command $word]+known} ]] && command+=" $word"
  done
  local words=${_auxrig_words[$command]}
  if [[ ${_auxrig_words[$command $prev]+known} && $prev == -* ]]; then
    words=${_auxrig_words[$command $prev]}
  elif [[ $cur == -* ]]; then
    words=${_auxrig_flags[$command]}
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$cur")
}
complete -o default -F _auxrig auxrig
)bash";

struct Named {
  std::string name;  // as in "auxrig golden accept"
  const CLI::App* command;
};

std::vector<Named> every_command(const CLI::App& app) {
  std::vector<Named> all{{app.get_name(), &app}};
  for (const CLI::App* child : app.get_subcommands({})) {
    if (child->get_name().empty()) continue;  // a group of options
    for (const Named& inner : every_command(*child)) {
      all.push_back({app.get_name() + ' ' + inner.name, inner.command});
    }
  }
  return all;
}

std::vector<const CLI::Option*> shown_options(const CLI::App& command) {
  return command.get_options(
      [](const CLI::Option* option) { return !option->get_group().empty(); });
}

Words flags_of(const CLI::Option& option) {
  Words flags;
  for (const std::string& name : option.get_snames()) flags.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) flags.push_back("--" + name);
  return flags;
}

bool takes_value(const CLI::Option& option) { return option.get_items_expected_max() > 0; }

// CLI11 writes the type of an option with a fixed set of values as "TEXT:{a,b}".
Words choices_of(const CLI::Option& option) {
  const std::string type = option.get_type_name();
  const std::size_t open = type.find('{');
  if (open == std::string::npos) return {};
  const auto choices =
      split(std::string_view(type).substr(open + 1, type.find('}') - open - 1), ',');
  return {choices.begin(), choices.end()};
}

std::string value_name(const CLI::Option& option) {
  if (const Words choices = choices_of(option); !choices.empty()) {
    return fmt::format("{}", fmt::join(choices, "|"));
  }
  const std::string type = option.get_type_name();
  return type.starts_with("UINT") || type.starts_with("INT") ? "N" : type.substr(0, type.find(':'));
}

std::string roff(std::string_view text) {
  std::string escaped = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char letter : text) {
    escaped += letter == '\\'   ? "\\e"
               : letter == '-'  ? "\\-"
               : letter == '\n' ? " "
                                : std::string(1, letter);
  }
  return escaped;
}

void print_option(const CLI::Option& option) {
  const Words flags = flags_of(option);
  if (flags.empty()) {
    fmt::print(".TP\n\\fI{}\\fR\n", roff(option.get_name()));
  } else {
    fmt::print(".TP\n\\fB{}\\fR{}\n", roff(fmt::format("{}", fmt::join(flags, ", "))),
               takes_value(option) ? " \\fI" + roff(value_name(option)) + "\\fR" : "");
  }
  fmt::print("{}.\n", roff(option.get_description()));
  if (const std::string usual = option.get_default_str(); !usual.empty() && takes_value(option)) {
    fmt::print("The default is {}.\n", roff(usual));
  }
}

Exit print_manual(const CLI::App& app) {
  fmt::print(".TH AUXRIG 1 \"\" \"auxrig {}\"\n.nh\n.ad l\n.SH NAME\nauxrig \\- {}\n{}",
             AUXRIG_VERSION, "test Linux's hardware trace drivers and perf", kManualStart);
  for (const auto& [name, command] : every_command(app)) {
    if (command == &app) continue;
    fmt::print(".SS {}\n{}.\n", roff(name), roff(command->get_description()));
    for (const CLI::Option* option : shown_options(*command)) {
      if (option != command->get_help_ptr()) print_option(*option);
    }
  }
  fmt::print("{}", kManualEnd);
  return Exit::kPassed;
}

Words shipped(const char* kind) {
  Words names;
  for (const fs::path& file : config::toml_files(runner::fixtures_dir() / kind)) {
    const bool by_name = file.parent_path().filename() == "boards" || kind != std::string("boards");
    if (by_name) names.push_back(file.stem());
  }
  return names;
}

// With no words, bash offers files.
Words values_of(const CLI::Option& option) {
  const std::string name = option.get_name();
  if (name == "GLOB") return shipped("scenarios");
  if (name == "--board") return shipped("boards");
  if (name == "--kernel") return {"debian-6.1", "debian-6.12", "debian-latest"};
  return choices_of(option);
}

Exit print_completion(const CLI::App& app) {
  const auto print_entry = [](const char* table, const std::string& key, const Words& words) {
    fmt::print("_auxrig_{}[{}]={}\n", table, shell_line({key}),
               shell_line({fmt::format("{}", fmt::join(words, " "))}));
  };
  fmt::print(
      "# bash completion, from `auxrig completion`\ndeclare -gA _auxrig_flags _auxrig_words\n");
  for (const auto& [name, command] : every_command(app)) {
    Words flags;
    Words words;
    for (const CLI::App* child : command->get_subcommands({})) words.push_back(child->get_name());
    for (const CLI::Option* option : shown_options(*command)) {
      const Words values = values_of(*option);
      if (option->get_positional()) words.insert(words.end(), values.begin(), values.end());
      for (const std::string& flag : flags_of(*option)) {
        flags.push_back(flag);
        if (takes_value(*option)) print_entry("words", fmt::format("{} {}", name, flag), values);
      }
    }
    print_entry("flags", name, flags);
    print_entry("words", name, words);
  }
  fmt::print("{}", kCompleter);
  return Exit::kPassed;
}

}  // namespace

void add_manual_commands(CLI::App& app, Action& action) {
  app.add_subcommand("manual", "Print the man page")->callback([&] {
    action = [&] { return print_manual(app); };
  });
  app.add_subcommand("completion", "Print the completion script for bash")->callback([&] {
    action = [&] { return print_completion(app); };
  });
}

}  // namespace auxrig::cli
