#include "formats/darknet/read_darknet.h"

#include "formats/darknet/official.h"
#include "formats/darknet/weights.h"
#include "formats/name_classes.h"

namespace oncelook::darknet {
namespace {

using std::filesystem::path;

Cfg read_cfg(const path& file) {
  return parse_cfg(read_text(file, kMaxCfgBytes), file.string());
}

// Darknet's training writes NAME_best.weights, NAME_1000.weights and the like for NAME.cfg.
path find_cfg_of_checkpoint(const path& weights) {
  const std::string stem = weights.stem().string();
  const size_t cut = stem.rfind('_');
  if (cut == std::string::npos) return {};
  const std::string suffix = stem.substr(cut + 1);
  if (suffix != "best" && suffix != "final" && suffix != "last" && suffix != "ema" &&
      suffix.find_first_not_of("0123456789") != std::string::npos) {
    return {};
  }
  return find_beside(weights.parent_path() / (stem.substr(0, cut) + ".weights"), ".cfg");
}

// `files` are the model's own, beside which its names may lie.
Model with_names(Network network, const ModelOptions& options, std::vector<path> files) {
  files.push_back(network.tree_file);
  path names = options.names;
  for (const path& file : files) {
    if (names.empty() && !file.empty()) names = find_beside(file, ".names");
  }
  name_classes(network.model, network.classes, names);
  return std::move(network.model);
}

Network build_with_weights(const Cfg& cfg, const WeightsFile& weights, const ModelOptions& options,
                           const path& folder) {
  Network network = build_network(cfg, options, weights.layout(), folder);
  weights.fill(network, cfg.file);
  return network;
}

Model read_pair(const path& cfg_file, const path& weights_file, const ModelOptions& options) {
  const Cfg cfg = read_cfg(cfg_file);
  return with_names(
      build_with_weights(cfg, WeightsFile(weights_file), options, cfg_file.parent_path()), options,
      {cfg_file, weights_file});
}

Model read_official(const path& file, const ModelOptions& options) {
  const WeightsFile weights(file);
  for (const OfficialNetwork& official : official_networks()) {
    if (!weights.holds(official.floats)) continue;
    const Cfg cfg = parse_cfg(official.cfg(), fmt::format("the built-in {}", official.name));
    Network network = build_with_weights(cfg, weights, options, file.parent_path());
    network.model.assumptions.push_back(fmt::format(
        "No .cfg was found. The weights have the length of {}, so its layers and anchors are "
        "assumed.",
        official.name));
    return with_names(std::move(network), options, {file});
  }
  const std::string remedy =
      fmt::format("Put {}.cfg beside it, or give the .cfg with -m and this file with --weights.",
                  file.stem().string());
  fail(ErrorCode::bad_model,
       "{}: there is no .cfg for it, and no official network has weights of {} bytes. {}",
       file.string(), weights.bytes(), weights.disguise().empty() ? remedy : weights.disguise());
}

}  // namespace

Model read_from_cfg(const path& file, const ModelOptions& options, WeightsNeed need) {
  const auto weights = options.weights.empty() ? find_beside(file, ".weights") : options.weights;
  if (!weights.empty()) return read_pair(file, weights, options);
  // A fault in the .cfg is worth knowing before the weights are fetched.
  Network network = build_network(read_cfg(file), options, {}, file.parent_path());
  if (need == WeightsNeed::required) {
    fail(ErrorCode::io, "{}: its weights are needed. Put {}.weights beside it, or give --weights.",
         file.string(), file.stem().string());
  }
  return with_names(std::move(network), options, {file});
}

Model read_from_weights(const path& file, const ModelOptions& options) {
  if (!options.weights.empty()) {
    fail(ErrorCode::bad_argument,
         "{}: the model is already a weights file. With --weights, give the .cfg as the model.",
         file.string());
  }
  auto cfg = find_beside(file, ".cfg");
  if (cfg.empty()) cfg = find_cfg_of_checkpoint(file);
  return cfg.empty() ? read_official(file, options) : read_pair(cfg, file, options);
}

}  // namespace oncelook::darknet
