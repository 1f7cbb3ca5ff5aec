"""The page's style sheet. It is Python because nothing else is shipped with a module."""

STYLE = """
:root {
  color-scheme: light dark;
  --paper: #fff; --ink: #1b2430; --faint: #566273; --rule: #dde2e9; --shade: #f4f6f9; --edge: #8793a4;
  --stays: #c5d4e6; --arrives: #17599c; --on-arrives: #fff; --leaves: #fbd9a0; --leaves-line: #d98a14;
  --changes: #e0d3f5; --changes-line: #8a63c9; --bad: #b0231c; --bad-shade: #fde9e7;
  --warn: #7d4c00; --warn-shade: #fdf1d8; --good: #1c6b3c; --good-shade: #e8f5ec;
}
@media screen and (prefers-color-scheme: dark) {
  :root {
    --paper: #14181e; --ink: #e4e9f0; --faint: #9eaaba; --rule: #2d3541; --shade: #1c222b; --edge: #6b7889;
    --stays: #3a4b61; --arrives: #86bdf5; --on-arrives: #0c1722; --leaves: #5e4210; --leaves-line: #d9992f;
    --changes: #43335f; --changes-line: #a587da; --bad: #ff948c; --bad-shade: #41201e;
    --warn: #f2c36b; --warn-shade: #382b11; --good: #7fd6a0; --good-shade: #16301f;
  }
}
* { box-sizing: border-box; margin: 0; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
body {
  max-width: 1280px; margin: auto; padding: 24px 28px 48px; background: var(--paper); color: var(--ink);
  font: 14px/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums; overflow-wrap: anywhere;
}
a { color: inherit; text-decoration-color: var(--edge); text-underline-offset: 2px; }
code { font: 12px ui-monospace, monospace; }
h1 { font-size: 26px; line-height: 1.25; margin: 2px 0 12px; }
h2 { font-size: 18px; margin: 26px 0 8px; }
h2, h3, .columns, .legend, .others { break-after: avoid; }
small, .about, .names, .others, .absent, .legend, th { color: var(--faint); font-size: 12px; font-weight: 400; }
:target:is(.host, .line) { outline: 2px solid var(--arrives); outline-offset: 2px; scroll-margin: 30vh; }

.verdict {
  padding: 8px 12px; border-left: 4px solid; background: var(--good-shade); color: var(--good); font-weight: 600;
}
.verdict::before { content: "✓ "; }
.verdict.bad { background: var(--bad-shade); color: var(--bad); }
.verdict.bad::before { content: "✕ "; }
.tiles { display: grid; grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); gap: 10px; margin-top: 10px; }
.tile { padding: 8px 12px; border: 1px solid var(--rule); border-radius: 6px; text-decoration: none; font-size: 12px; }
.tile > * { display: block; }
.tile b { font-size: 22px; line-height: 1.3; }
.tile.warn b, .risk { color: var(--warn); }

table { width: 100%; border-collapse: collapse; font-size: 13px; }
th, td { padding: 5px 14px 5px 0; border-bottom: 1px solid var(--rule); text-align: left; vertical-align: baseline; }
td { min-width: 4em; }
th, td > code { white-space: nowrap; }
#steps td:first-child { min-width: 0; white-space: nowrap; color: var(--faint); }
#blockers td:last-child { width: 60%; }
#failover table { table-layout: fixed; }
#failover th:first-child { width: 20%; }
#hosts > table { margin-bottom: 14px; }
tr, .host, .line { break-inside: avoid; }
.subject { font-weight: 600; }
.badge { padding: 0 6px; border: 1px solid; border-radius: 9px; font-size: 11px; font-weight: 600; }
.badge.warn { background: var(--warn-shade); color: var(--warn); }
.badge.good { background: var(--good-shade); color: var(--good); }
.badge.bad { background: var(--bad-shade); color: var(--bad); }
td .badge { white-space: nowrap; }
td > span > .badge { margin-left: 6px; }

.legend, .noted { display: flex; flex-wrap: wrap; gap: 1px 14px; padding: 0; list-style: none; }
.legend .scale { margin-left: auto; }
h3 {
  display: flex; flex-wrap: wrap; justify-content: space-between; align-items: baseline; gap: 0 16px;
  margin-top: 14px; padding: 4px 10px; background: var(--shade); border-bottom: 1px solid var(--edge); font-size: 14px;
}
.host, .columns { display: grid; grid-template-columns: 170px minmax(0, 1fr); gap: 0 22px; padding: 8px 10px; }
.paired .host, .columns { grid-template-columns: 170px repeat(2, minmax(0, 1fr)); }
.columns { padding-block: 5px 0; }
.columns, h5 {
  color: var(--faint); font-size: 11px; font-weight: 600; letter-spacing: .06em; text-transform: uppercase;
}
.host { border-bottom: 1px solid var(--rule); }
.columns + .host { padding-top: 2px; }
h4 { grid-row: span 2; font-size: 14px; }
h4 small { display: block; }
h5 { position: absolute; clip-path: inset(50%); }
.pane { position: relative; }
.host > .names { grid-column: 2 / -1; margin-top: 2px; }
.figures { display: flex; flex-wrap: wrap; align-items: baseline; gap: 2px 8px; margin-bottom: 3px; font-size: 12px; }
.figures > span:not(.badge) { color: var(--faint); }
.figures > :empty { display: none; }
.noted { margin-top: 4px; font-size: 12px; }
.noted bdi { font-weight: 600; }
.absent { margin-top: 21px; padding: 3px 8px; border: 1px dashed var(--edge); }

.bar { position: relative; display: flex; height: 26px; }
.limit { position: absolute; inset: 0 auto 0 0; }
.limit, .free { background: var(--shade); box-shadow: inset 0 0 0 1px var(--edge); }
.limit.over {
  z-index: 1; inset: -4px auto -4px 0; background: none; box-shadow: 3px 0 var(--bad); pointer-events: none;
}
.vm {
  position: relative; flex: none; display: flex; align-items: center; overflow: hidden;
  box-shadow: inset 0 0 0 .5px var(--edge), inset -1.5px 0 var(--paper);
}
.host .vm { container-type: inline-size; }
.vm bdi {
  margin: 0 3px; padding: 0 1px; overflow: hidden; border-radius: 2px; background-color: inherit;
  font-size: 11px; line-height: 15px; white-space: nowrap; text-overflow: ellipsis;
}
@container (width < 40px) { .vm bdi { display: none; } }
.key {
  display: inline-block; width: 16px; height: 11px; margin-right: 5px; vertical-align: -1px;
  box-shadow: inset 0 0 0 1px var(--edge);
}
.stays { background: var(--stays); }
.stopped { background: radial-gradient(var(--edge) 1px, transparent 1.2px) 0 0 / 5px 5px var(--paper); }
.other { background: repeating-linear-gradient(90deg, var(--edge) 0 1px, transparent 0 3px) var(--shade); }
.arrives { background: var(--arrives); color: var(--on-arrives); }
.leaves { background: repeating-linear-gradient(135deg, var(--leaves-line) 0 2px, transparent 0 6px) var(--leaves); }
.changes { background: repeating-linear-gradient(var(--changes-line) 0 1px, transparent 0 4px) var(--changes); }
.breaks { background: var(--bad-shade); box-shadow: inset 0 0 0 2px var(--bad); }
.blocked {
  background: repeating-linear-gradient(45deg, var(--bad) 0 1.5px, transparent 0 6px),
    repeating-linear-gradient(135deg, var(--bad) 0 1.5px, transparent 0 6px) var(--bad-shade);
}

.others { padding: 8px 10px 2px; }
.lines {
  display: grid; grid-template-columns: repeat(auto-fill, minmax(min(330px, 100%), 1fr)); gap: 0 22px; padding: 0 10px;
}
.line { font-size: 12px; }
.line summary {
  display: grid; grid-template-columns: minmax(0, 2fr) minmax(0, 4fr) 3.2em 1em; align-items: center; gap: 6px;
  padding: 1px 0; cursor: pointer; list-style: none;
}
.line summary:hover { background: var(--shade); }
.line .name { overflow: hidden; white-space: nowrap; text-overflow: ellipsis; }
.line summary b { font-weight: 400; text-align: right; white-space: nowrap; }
.line .bar { height: 12px; }
.line > .names { margin-bottom: 8px; }

.cards { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(280px, 100%), 1fr)); gap: 10px 26px; }
.card { display: grid; grid-template-columns: repeat(2, minmax(0, 1fr)); gap: 0 10px; break-inside: avoid; }
.card h4 { grid-area: 1 / 1 / 2 / 3; }
.card .badge { margin-left: 8px; white-space: nowrap; }
#load .legend { margin-bottom: 8px; }
figcaption { display: flex; justify-content: space-between; color: var(--faint); font-size: 11px; }
figcaption b { color: var(--ink); }
.card svg, .blank { display: block; width: 100%; height: 52px; background: var(--shade); overflow: visible; }
.blank { color: var(--faint); font-size: 11px; line-height: 52px; text-align: center; }
svg > * { fill: none; vector-effect: non-scaling-stroke; stroke-linejoin: round; }
svg > .before { fill: var(--stays); stroke: var(--edge); stroke-width: .5; }
svg > .after { stroke: var(--arrives); stroke-width: 1.75; }
svg > .mark { stroke: var(--bad); stroke-dasharray: 1 3; }
.stroke { display: inline-block; width: 16px; margin-right: 5px; vertical-align: middle; }
.stroke.before { height: 11px; background: var(--stays); box-shadow: inset 0 0 0 1px var(--edge); }
.stroke.after { height: 2px; background: var(--arrives); }

@media screen and (max-width: 760px) {
  body { padding: 14px; }
  .host, .paired .host { display: block; }
  .columns { display: none; }
  h5 { position: static; margin-top: 6px; clip-path: none; }
  .absent { margin-top: 0; }
  main > section:has(> table) { overflow-x: auto; }
  #steps table, #blockers table { min-width: 700px; }
}
@page { size: landscape; margin: 12mm; }
@media print {
  body { max-width: none; padding: 0; }
  a { text-decoration: none; }
  .lines { grid-template-columns: repeat(3, minmax(0, 1fr)); }
}
"""
