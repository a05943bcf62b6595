#include <memory>

#include "commands.h"
#include "console.h"
#include "data_flags.h"
#include "flags.h"

namespace oncelook::cli {
namespace {

struct ConvertFlags {
  DataFlags data;
  std::string format;
  std::string output;
  bool link = false;
};

int run_convert(const ConvertFlags& flags) {
  const Dataset dataset = flags.data.read_sound();
  ConvertOptions options{.link_pictures = flags.link};
  if (flags.format != "yolo")
    options.format = flags.format == "voc" ? LabelFormat::voc : LabelFormat::coco;
  for (const std::string& note : write_dataset(dataset, flags.output, options)) print_note(note);
  for (const Split& split : dataset.splits) {
    fmt::print("{}: {}\n", printable(split.name), counted(std::ssize(split.samples), "picture"));
  }
  fmt::print("Saved in {}\n", printable(flags.output));
  return kSuccess;
}

}  // namespace

Action convert_command(CLI::App& command) {
  auto flags = std::make_shared<ConvertFlags>();
  flags->data.add_to(command, SplitChoice::every);
  command.add_option("--to", flags->format, "The format of the new labels")
      ->group("Output")
      ->type_name("voc|coco|yolo")
      ->required()
      ->check(one_of({"voc", "coco", "yolo"}));
  command.add_option("-o,--output", flags->output, "A new or empty folder")
      ->group("Output")
      ->type_name("DIR")
      ->required();
  command.add_flag("--link", flags->link, "Link to the pictures instead of copying them")
      ->group("Output");
  command.footer(R"(Examples:
  oncelook convert --data VOC2007 --to yolo -o voc-as-yolo
  oncelook convert --data data.yaml --split val --to coco -o val-as-coco --link)");
  return [flags] { return run_convert(*flags); };
}

}  // namespace oncelook::cli
