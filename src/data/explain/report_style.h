#pragma once

#include <string_view>

namespace oncelook {

inline constexpr std::string_view kReportStyle = R"(
:root { color-scheme: light dark; --ink: #1c2430; --soft: #5b6675; --rule: #dde2e8; --paper: #fff;
  --panel: #f3f5f8; --blue: #1f6fd0; --red: #d9482b; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6eaf0; --soft: #9aa6b5; --rule: #343c48;
  --paper: #14181e; --panel: #1e242d; --blue: #5aa2f5; --red: #f0704f; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 1120px; margin: 0 auto; padding: 24px 16px 48px; }
h1 { font-size: 24px; margin: 0; overflow-wrap: anywhere; }
h2 { font-size: 18px; margin: 36px 0 4px; }
p, figcaption, dt { color: var(--soft); }
p { margin: 4px 0 12px; }
dl { display: flex; flex-wrap: wrap; gap: 8px; margin: 12px 0; }
dl div { flex: 1 0 96px; background: var(--panel); border-radius: 8px; padding: 10px 14px; }
dd { margin: 0; font-size: 24px; font-weight: 600; }
.scroll { overflow: auto; }
.long { max-height: 560px; }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 10px; text-align: right; border-bottom: 1px solid var(--rule); }
thead th { position: sticky; top: 0; background: var(--paper); white-space: nowrap; }
#classes th:first-child { text-align: left; overflow-wrap: anywhere; }
#figures { font-size: 13px; }
tbody th { font-weight: normal; }
.pair { display: grid; gap: 0 24px; grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)); }
svg text { fill: var(--ink); }
.chart { width: 100%; font-size: 13px; }
.rule { stroke: var(--rule); fill: none; }
polyline { fill: none; stroke: var(--blue); stroke-linejoin: round; }
polyline.mean { stroke-width: 3; }
polyline.one { stroke: var(--soft); stroke-opacity: 0.35; stroke-width: 1.3; }
polyline.named { stroke: var(--line); stroke-width: 1.8; }
.swatch { border-left: 14px solid var(--line); padding-left: 5px; margin-right: 10px; }
polyline.one:hover { stroke: var(--red); stroke-opacity: 1; stroke-width: 3; }
.spark { width: 100px; height: 24px; vertical-align: middle; background: var(--panel); fill: var(--blue); }
.matrix .right { fill: var(--blue); }
.matrix .wrong { fill: var(--red); }
figure { margin: 0 0 20px; overflow-wrap: anywhere; }
figure svg { display: block; width: 100%; max-height: 480px; background: var(--panel); }
figure rect { fill: none; stroke: currentColor; stroke-width: 2; vector-effect: non-scaling-stroke; pointer-events: all; }
figure svg text { fill: currentColor; stroke: #000; stroke-width: 0.22em; stroke-linejoin: round; paint-order: stroke; pointer-events: none; }
figure g:hover rect { stroke-width: 4; }
.found { color: #35d07f; }
.found rect { stroke-width: 1; }
.found:not(:hover) text { display: none; }
.missed { color: #ffd21f; }
.missed rect { stroke-dasharray: 6 3; }
.alarm { color: #ff5c5c; }
.confused { color: #6ad1ff; }
.key { background: #222; border-radius: 4px; padding: 1px 8px; white-space: nowrap; }
)";

}  // namespace oncelook
