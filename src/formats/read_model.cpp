#include "formats/read_model.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "formats/darknet/read_darknet.h"
#include "formats/onnx/read_onnx.h"

namespace oncelook {
namespace {

// One word for a POSIX shell, so that a command in a message can be pasted as it is.
std::string shell_word(const std::string& text) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
  if (text.find_first_not_of(kPlain) == std::string::npos) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

}  // namespace

Model read_model(const std::filesystem::path& path, const ModelOptions& options, WeightsNeed need) {
  const std::string extension = to_lower(path.extension().string());
  if (extension == ".pt" || extension == ".pth") {
    fail(ErrorCode::unsupported,
         "{}: a PyTorch file holds Python objects, which only Python can run. Make an ONNX file "
         "of it, and give that as the model: yolo export model={} format=onnx",
         path.string(), shell_word(path.string()));
  }
  if (extension == ".onnx") {
    if (options.weights.empty()) return read_onnx(path, options);
    fail(ErrorCode::bad_argument, "{}: an ONNX file holds its own weights. Leave out --weights.",
         path.string());
  }
  if (options.bgr || options.white > 0 || !options.anchors.empty() || options.layout) {
    fail(ErrorCode::bad_argument,
         "{}: --colour, --white, --anchors and --layout are for ONNX files. A Darknet model's .cfg "
         "settles them.",
         path.string());
  }
  if (extension == ".cfg") return darknet::read_from_cfg(path, options, need);
  // The original Darknet calls its latest checkpoint NAME.backup.
  if (extension == ".weights" || extension == ".backup") {
    return darknet::read_from_weights(path, options);
  }
  const MappedFile readable(path);
  // Browsers save a .cfg as NAME.cfg.txt.
  if (to_lower(path.stem().extension().string()) == ".cfg" || !options.weights.empty()) {
    return darknet::read_from_cfg(path, options, need);
  }
  fail(ErrorCode::unsupported,
       "{}: a model is a .cfg, a .weights or an .onnx file, and this name ends in none of them.",
       path.string());
}

}  // namespace oncelook
