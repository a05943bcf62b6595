#include "oncelook/export.h"

#include <memory>

#include "commands.h"
#include "console.h"
#include "flags.h"
#include "oncelook/results.h"

namespace oncelook::cli {
namespace {

struct ExportFlags {
  ModelFlags model;
  std::string output;
  bool raw = false;
};

int run_export(const ExportFlags& flags) {
  const std::filesystem::path model = flags.model.path();
  const std::filesystem::path output = flags.output;
  if (output.has_parent_path()) make_folder(output.parent_path());
  for (const std::string& note :
       export_onnx(model, output, {flags.model.options.model, flags.raw})) {
    print_note(note);
  }
  fmt::print("Wrote {}\n", printable(flags.output));
  return kSuccess;
}

}  // namespace

Action export_command(CLI::App& command) {
  auto flags = std::make_shared<ExportFlags>();
  flags->model.add_to(command);
  // The ending also keeps a slip from replacing a .weights file or a picture.
  const auto is_onnx = [](const std::string& file) {
    return CLI::detail::to_lower(file).ends_with(".onnx")
               ? std::string()
               : fmt::format("a name that ends in .onnx is needed, not '{}'.", file);
  };
  command.add_option("-o,--output", flags->output, "The file to write")
      ->group("Output")
      ->type_name("FILE.onnx")
      ->required()
      ->check(CLI::Validator(is_onnx, ""));
  command.add_flag("--raw", flags->raw, "End at the raw head maps, with no decode")
      ->group("Output");
  command.footer(R"(Examples:
  oncelook export -m yolov4-tiny.cfg -o yolov4-tiny.onnx
  oncelook export -m yolov8n.onnx --imgsz 640x384 --raw -o wide.onnx

The file takes RGB from 0 to 1, and gives boxes and scores in YOLOv8's layout.)");
  return [flags] { return run_export(*flags); };
}

}  // namespace oncelook::cli
