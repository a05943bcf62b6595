#include <fmt/format.h>

#include <algorithm>

#include "data/explain/charts.h"
#include "data/explain/gallery.h"
#include "data/explain/markup.h"
#include "data/explain/report_style.h"
#include "data/scoring/review.h"
#include "oncelook/draw.h"
#include "oncelook/evaluation.h"

namespace oncelook {
namespace {

constexpr int kMostColouredCurves = 10;
constexpr size_t kMostCurves = 200;

std::string headline_figures(const Evaluation& scores) {
  std::string html = "<dl>";
  const auto add = [&](std::string_view name, double value) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", name, figure_text(value));
  };
  add("mAP", scores.map);
  add("mAP50", scores.map50);
  add("Precision", scores.precision);
  add("Recall", scores.recall);
  add("Best F1", scores.f1);
  add("at --conf", scores.best_confidence);
  std::string names;
  std::string values;
  for (size_t i = 0; i < kCocoFigures.size(); ++i) {
    names += fmt::format("<th>{}</th>", kCocoFigures[i]);
    values += fmt::format("<td>{}</td>", figure_text(scores.coco[i]));
  }
  return html +
         fmt::format(R"(</dl><div class="scroll"><table id="figures"><thead><tr>{}<th>VOC07</th>)"
                     "<th>VOC12</th></tr></thead><tbody><tr>{}<td>{}</td><td>{}</td></tr></tbody></"
                     "table></div>",
                     names, values, figure_text(scores.voc07), figure_text(scores.voc12));
}

std::string precision_chart(const Evaluation& scores, std::span<const std::string> names) {
  const auto scored =
      std::ranges::count_if(scores.classes, [](const ClassScore& one) { return one.labels > 0; });
  std::vector<double> mean;
  std::vector<ChartLine> lines;
  std::string legend;
  for (size_t i = 0; i < scores.classes.size(); ++i) {
    const std::vector<double>& curve = scores.classes[i].curve;
    if (curve.empty()) continue;
    mean.resize(curve.size());
    for (size_t point = 0; point < curve.size(); ++point)
      mean[point] += curve[point] / static_cast<double>(scored);
    if (scored <= kMostColouredCurves) {
      const Color colour = class_color(static_cast<int>(lines.size()) + 1);
      lines.push_back({names[i], curve, "named",
                       fmt::format("rgb({},{},{})", colour.red, colour.green, colour.blue)});
      legend += fmt::format(R"(<span class="swatch" style="--line:{}">{}</span> )",
                            lines.back().colour, escape_markup(names[i]));
    } else if (lines.size() < kMostCurves) {
      lines.push_back({names[i], curve, "one"});
    }
  }
  lines.push_back({"The mean of the classes", mean, "mean"});
  return line_chart("Recall", "Precision", lines) + "<p>" + legend + "</p>";
}

std::string class_rows(const Evaluation& scores, std::span<const std::string> names) {
  std::vector<size_t> order;
  for (size_t i = 0; i < names.size(); ++i) order.push_back(i);
  std::ranges::stable_sort(order, {}, [&](size_t i) {
    return std::pair(scores.classes[i].labels == 0, scores.classes[i].ap);
  });
  std::string html;
  for (const size_t i : order) {
    const ClassScore& one = scores.classes[i];
    html += fmt::format(
        "<tr><th>{}</th><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td><td>{}</td></tr>\n",
        escape_markup(names[i]), one.labels, figure_text(one.ap), figure_text(one.ap50),
        figure_text(one.precision), figure_text(one.recall),
        one.curve.empty() ? "" : spark_line(one.curve));
  }
  return html;
}

Confusions count_confusions(std::span<const std::vector<Pairing>> reviews) {
  Confusions counts;
  for (const std::vector<Pairing>& review : reviews) {
    for (const auto [label, detection] : review) {
      ++counts[{label != nullptr ? label->class_id : kBackground,
                detection != nullptr ? detection->class_id : kBackground}];
    }
  }
  return counts;
}

// The page runs no script and may load nothing, whatever a name holds.
constexpr std::string_view kReportPage = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style></head><body>
<h1>{title}</h1>
<p>Split: {split}. Pictures: {pictures}. Detections: {detections}. mAP is by the {metric} protocol.
Precision, recall and everything below the curves are at IoU 0.5 and the confidence of best F1.</p>
{figures}
<div class="pair"><section id="precision"><h2>Precision and recall</h2>
<p>At IoU 0.5. The thick line is the mean; point at another for its class.</p>{precision}</section>
<section id="f1"><h2>F1 by confidence</h2><p>The mean over the classes.</p>{f1}</section></div>
<section id="classes"><h2>Classes</h2><p>The weakest first. A class without labels is in no mean.</p>
<div class="scroll long"><table><thead><tr><th>Class</th><th>Labels</th><th>AP</th><th>AP50</th>
<th>Precision</th><th>Recall</th><th>Curve</th></tr></thead><tbody>{classes}</tbody></table></div></section>
<section id="confusion"><h2>Confusion matrix</h2>
<p>A row is what is labelled, a column what was detected. The last column holds the misses and the
last row the false alarms. Point at a cell for its count.</p><div class="scroll">{confusion}</div></section>
<section id="worst"><h2>The worst pictures</h2>
<p><span class="key missed">missed (dashed)</span> <span class="key alarm">false alarm</span>
<span class="key confused">wrong class</span> <span class="key found">found (thin)</span>
A confident false alarm is often a missing label.</p><div class="pair">{worst}</div></section>
</body></html>
)";

}  // namespace

std::string figure_text(double figure) {
  return figure == kNotApplicable ? "n/a" : fmt::format("{:.3f}", figure);
}

std::string evaluation_report(const std::string& title, const Dataset& dataset, const Split& split,
                              std::span<const Prediction> predictions,
                              const Evaluation& evaluation) {
  const auto reviews = review_pictures(split, predictions, evaluation.best_confidence);
  std::vector<double> f1 = evaluation.f1_curve;
  for (double& value : f1) value = std::max(value, 0.0);
  const std::array f1_line = {ChartLine{"The mean F1", f1, "mean"}};
  return fmt::format(
      fmt::runtime(kReportPage), fmt::arg("title", escape_markup(title)),
      fmt::arg("style", kReportStyle), fmt::arg("split", escape_markup(split.name)),
      fmt::arg("pictures", split.samples.size()), fmt::arg("detections", predictions.size()),
      fmt::arg("metric", std::array{"COCO", "VOC07", "VOC12"}[static_cast<int>(evaluation.metric)]),
      fmt::arg("figures", headline_figures(evaluation)),
      fmt::arg("precision", precision_chart(evaluation, dataset.names)),
      fmt::arg("f1", line_chart("Confidence", "F1", f1_line)),
      fmt::arg("classes", class_rows(evaluation, dataset.names)),
      fmt::arg("confusion", confusion_chart(count_confusions(reviews), dataset.names)),
      fmt::arg("worst", worst_pictures(split, reviews, dataset.names)));
}

}  // namespace oncelook
