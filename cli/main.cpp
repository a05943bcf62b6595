#include <exception>
#include <map>
#include <new>

#include "commands.h"
#include "console.h"
#include "oncelook/detector.h"

namespace oncelook::cli {
namespace {

struct Command {
  const char* name;
  const char* summary;
  Action (*declare)(CLI::App&);
};

constexpr Command kCommands[] = {
    {"detect", "Find, track and count objects in pictures and video", detect_command},
    {"bench", "Time a model from pixels to boxes", bench_command},
    {"info", "Show a model's layers and totals", info_command},
    {"export", "Write a model as ONNX", export_command},
    {"check", "Report what is wrong with a data set", check_command},
    {"convert", "Rewrite a data set as VOC, COCO or YOLO", convert_command},
    {"anchors", "Cluster a data set's boxes", anchors_command},
    {"eval", "Score a model or a results file", eval_command},
    {"models", "List the named models, or download some", models_command},
};

std::string no_such_command(std::string_view word) {
  std::string names;
  for (const Command& command : kCommands) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", command.name);
  }
  return fmt::format("'{}' is not a command. Start with one of {}.", word, names);
}

int run_program(int argc, char** argv) {
  CLI::App app("Runs YOLO object detectors straight from Darknet and ONNX files.", "oncelook");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.set_version_flag("--version", std::string("oncelook ") + version());
  app.require_subcommand(0, 1);
  app.footer("`oncelook COMMAND --help` gives a command's flags, with examples.");
  std::map<const CLI::App*, Action> actions;
  for (const Command& command : kCommands) {
    CLI::App* parser = app.add_subcommand(command.name, command.summary);
    parser->group("Commands")->footer("");
    actions[parser] = command.declare(*parser);
  }
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) {
      fmt::print(stderr, "{}", app.help());
      return kBadUsage;
    }
    const int status = actions.at(app.get_subcommands().front())();
    flush_standard_output();
    return status;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    const bool unknown_command = chosen.empty() && argc > 1 && argv[1][0] != '-';
    print_error(unknown_command ? no_such_command(argv[1]) : error.what());
    fmt::print(stderr, "See `oncelook {}--help`.\n",
               chosen.empty() ? "" : chosen.front()->get_name() + " ");
    return kBadUsage;
  }
}

}  // namespace
}  // namespace oncelook::cli

int main(int argc, char** argv) {
  using namespace oncelook::cli;
  try {
    return run_program(argc, argv);
  } catch (const std::bad_alloc&) {
    print_error("There is not enough memory.");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kBadInput;
}
