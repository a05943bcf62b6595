#include "oncelook/export.h"

#include "base/error.h"
#include "base/files.h"
#include "formats/onnx/read_onnx.h"
#include "formats/onnx/write_onnx.h"
#include "formats/onnx/written_head.h"
#include "formats/read_model.h"

namespace oncelook {

std::vector<std::string> export_onnx(const std::filesystem::path& model,
                                     const std::filesystem::path& output,
                                     const ExportOptions& options) {
  for (const auto& source : {model, options.model.weights, options.model.names}) {
    std::error_code absent;
    if (!equivalent(source, output, absent)) continue;
    fail(ErrorCode::bad_argument,
         "{}: the export would replace the file that it is made from. Choose another name.",
         output.string());
  }
  Model loaded = read_model(model, options.model, WeightsNeed::required);
  const auto* written = dynamic_cast<const onnx::WrittenHead*>(loaded.heads[0].get());
  if (written != nullptr && written->has_ending()) {
    loaded = read_onnx(model, options.model, OnnxEnding::drop);
  }
  write_file(output, write_onnx(loaded, options.raw));
  return loaded.assumptions;
}

}  // namespace oncelook
