#include <algorithm>
#include <memory>

#include "commands.h"
#include "console.h"
#include "flags.h"
#include "oncelook/named_models.h"

namespace oncelook::cli {
namespace {

struct ModelsFlags {
  std::vector<std::string> names;
  JsonFlag json;
};

Json model_to_json(const NamedModel& model) {
  Json files = Json::array();
  for (const RemoteFile& file : model.files) {
    files.push_back({{"address", file.address},
                     {"digest", file.digest},
                     {"path", (cache_folder() / file.file_name()).string()}});
  }
  return {{"name", model.name},
          {"description", model.description},
          {"cached", is_cached(model)},
          {"files", files}};
}

int run_models(const ModelsFlags& flags) {
  Json listed = Json::array();
  std::vector<std::vector<std::string>> rows = {{"name", "cached", "what"}};
  for (const NamedModel& model : named_models()) {
    if (!flags.names.empty()) {
      if (std::ranges::count(flags.names, model.name) == 0) continue;
      const std::filesystem::path file = fetch_model(model, download_display());
      flags.json.print(printable(file.string()) + '\n');
    }
    rows.push_back({model.name, is_cached(model) ? "yes" : "no", model.description});
    listed.push_back(model_to_json(model));
  }
  if (flags.names.empty()) {
    flags.json.print(fmt::format("{}\nThe cache is {}\n", format_table("lll", rows),
                                 printable(cache_folder().string())));
  }
  flags.json.write({{"cache", cache_folder().string()}, {"models", listed}});
  return kSuccess;
}

}  // namespace

Action models_command(CLI::App& command) {
  auto flags = std::make_shared<ModelsFlags>();
  std::vector<std::string> known;
  for (const NamedModel& model : named_models()) known.push_back(model.name);
  command.add_option("NAME", flags->names, "Download these, and print their paths")
      ->type_name("")
      ->check(one_of(known));
  flags->json.add_to(command);
  command.footer(R"(Examples:
  oncelook models
  oncelook models yolov4-tiny

ONCELOOK_CACHE sets the folder. ONCELOOK_MIRROR sets an address to download from.)");
  return [flags] { return run_models(*flags); };
}

}  // namespace oncelook::cli
