// The charts. Each is drawn at its real width, so that its text keeps its size on a phone.

const s = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const line = (x1, y1, x2, y2, kind) => s("line", { x1, y1, x2, y2, class: kind });
const label = (x, y, text, anchor, kind = null) =>
  s("text", { x, y, "text-anchor": anchor, "dominant-baseline": "middle", class: kind }, text);
const colour = (name) => `var(--${name})`;
const scale = (from, to, start, end) => (value) => start + ((value - from) / (to - from || 1)) * (end - start);
const extent = (values) => values.reduce(([a, b], v) => [Math.min(a, v), Math.max(b, v)], [Infinity, -Infinity]);
const key = (entries) =>
  h("p", { class: "key" }, entries.map(([name, text]) =>
    h("span", {}, h("i", { style: `background:${colour(name)}` }), text)));

// `draw` takes a width, and returns the height and the marks. `keys` say what the colours mean.
function chart(title, draw, keys = []) {
  const holder = h("div", { class: "chart" });
  let drawnAt = 0;
  holder.drawAt = (width) => {
    if (!width || width === drawnAt) return;
    const [height, ...marks] = draw((drawnAt = width));
    holder.replaceChildren(s("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, marks));
  };
  new ResizeObserver(() => holder.drawAt(holder.clientWidth)).observe(holder);
  return [holder, h("div", { class: "between" }, key(keys), saveButton("Save as SVG", title, "svg", () => svgOf(title, draw, keys)))];
}

// Of `values` in order of preference, those that stand at least `gap` apart.
function spaced(values, place, gap) {
  const taken = [];
  for (const v of values) if (taken.every((t) => Math.abs(place(t) - place(v)) >= gap)) taken.push(v);
  return taken;
}

function evenTicks(most) {
  const unit = 10 ** Math.floor(Math.log10(most / 4 || 1));
  const step = Math.max(unit * [1, 2, 5, 10].find((n) => n * unit * 5 >= most), 1);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, i) => i * step);
}

const leastWorth = () => `${+(summary.min_saving * 100).toFixed(4)}%`;

// A log axis of savings, with the cheaper end on the left. It holds zero, `min_saving` and every
// one of `savings`. An interval that goes more than `reach` past them runs off its edge, and
// leaves the rest readable.
function savingAxis(savings, intervals, reach) {
  const exact = (saving) => Math.log(Math.max(1 - saving, 1e-12));
  const clamp = (value, from, to) => Math.min(Math.max(value, from), to);
  const [least, most] = extent([0, summary.min_saving, ...savings].map((v) => clamp(exact(v), -5, 5)));
  const ends = intervals.filter(hasEnds).flatMap(({ low, high }) => [low, high]);
  const [low, high] = extent([least, most, ...ends.map((v) => clamp(exact(v), least - reach, most + reach))]);
  const pad = (high - low) * 0.05 + 0.02, shown = (saving) => exact(saving) >= low - pad && exact(saving) <= high + pad;
  return (left, right) => {
    const place = scale(low - pad, high + pad, left, right);
    const x = (saving) => place(clamp(exact(saving), low - pad, high + pad));
    const ticks = [0, 0.5, -1, 0.9, -9, 0.75, 0.99, -3, 0.25, -0.5, -0.25, 0.95, 0.8, 0.6, 0.4, 0.1, -0.1, 0.2, -0.2, 0.05, -0.05, -99];
    const kept = spaced(ticks.filter(shown), x, 74);
    return {
      x,
      labels: (y, less) => kept.map((v) => label(x(v), y, v ? `${whole(Math.abs(v) * 100)}% ${v < 0 ? "more" : less}` : "no change", "middle")),
      grid: (top, bottom) => [
        kept.map((v) => line(x(v), top, x(v), bottom, v ? "grid" : "zero")),
        line(x(summary.min_saving), top, x(summary.min_saving), bottom, "target"),
      ],
      interval: (interval, y, fill) => [
        hasEnds(interval) && [
          s("line", { x1: x(interval.low), x2: x(interval.high), y1: y, y2: y, stroke: fill, "stroke-width": 2.5, class: "interval" }),
          [[interval.low, -7], [interval.high, 7]].map(([end, back]) =>
            !shown(end) && s("path", { d: `M${x(end) - back / 2} ${y}l${back} -5v10z`, fill })),
        ],
        s("path", { d: `M${x(interval.estimate) - 4} ${y}l4-7 4 7-4 7z`, fill, class: "estimate" }),
      ],
    };
  };
}

function forestPlot(variant) {
  const { found, saving: overall, less, amount } = variant, pairs = measured(variant);
  if (!pairs.length || !overall) return null;
  const unit = found.scope === "tasks" ? "task" : "repository";
  const unitOf = ({ task }) => (unit === "task" ? task.id : task.cluster);
  const own = new Map(pairs.map((pair) => [unitOf(pair), []]));
  for (const pair of pairs) own.get(unitOf(pair)).push(pair);
  const total = (listed, role) => listed.reduce((sum, pair) => sum + amount(pair[role]), 0);
  const rows = [...own].map(([name, listed]) => ({
    name,
    listed,
    saving: 1 - total(listed, "trice") / total(listed, "baseline"),
    range: extent(listed.map((pair) => pair.saving)),
    regressed: listed.some((pair) => pair.regressed),
  })).sort((a, b) => a.regressed - b.regressed || b.saving - a.saving);
  const named = rows.length <= 60, step = named ? (rows.length > 25 ? 13 : 22) : 360 / rows.length;
  const axisAt = savingAxis(rows.flatMap((r) => r.range), [overall], 1);
  const title = `${variant.priced ? "Bill" : "Input tokens"} by ${unit}`;
  const keys = rows.some((r) => r.regressed) ? [["trice", "Nothing broke"], ["bad", "Failed where the baseline passed, so listed last"]] : [];
  const plot = chart(`${title}: ${variant.name}`, (width) => {
    const longest = Math.max(6, ...(named ? rows.map((r) => r.name.length) : []));
    const left = Math.min(longest * 6.8 + 14, width * 0.3), top = 24;
    const bottom = top + rows.length * step + 36, letters = Math.floor((left - 8) / 6.6);
    const axis = axisAt(left, width - 84), { x } = axis, y = bottom - 16;
    const figure = (saving) => (saving < -9 ? `${brief(1 - saving)}×` : change(saving, less));
    return [
      bottom + 24,
      axis.grid(top, bottom),
      axis.labels(bottom + 13, less),
      label(Math.min(Math.max(x(summary.min_saving), 90), width - 90), 11, `${leastWorth()} ${less} is worth adopting`, "middle", "goal"),
      rows.map(({ name, listed, saving, range, regressed }, i) => {
        const at = top + (i + 0.5) * step;
        return s("g", { class: "unit" },
          s("title", {}, `${name}: ${change(saving, less)}, ${counting(listed.length, "pair")}`),
          s("line", { x1: x(range[0]), x2: x(range[1]), y1: at, y2: at, class: "range", opacity: named ? 1 : 0.35 }),
          s("circle", { cx: x(saving), cy: at, r: named ? 4.5 : 2, fill: colour(regressed ? "bad" : "trice") }),
          named && label(0, at, shortened(name, letters), "start", regressed ? "broken" : null),
          named && label(width, at, figure(saving), "end"));
      }),
      line(0, bottom - 32, width, bottom - 32, "grid"),
      label(0, y, "In all", "start", "strong"),
      axis.interval(overall, y, colour("ink")),
      label(width, y, figure(overall.estimate), "end", "strong"),
    ];
  }, keys);
  const lede = `A dot is one ${unit} against the baseline, and its line spans the repeats. The diamond is the whole, with its 95% interval; ` +
    "an arrowhead means that it goes on past the edge. Half and double are equally far from the middle.";
  return section("forest", title, lede, plot);
}

function pairPlot(variant) {
  // A trial at a price of zero has no place on a log axis.
  const { amount, priced, name } = variant, pairs = measured(variant).filter((pair) => amount(pair.trice));
  if (!pairs.length) return null;
  const kinds = [["trice", "Both solved"], ["baseline", "Neither solved"], ["good", `Only ${name} solved`], ["bad", `Only ${baseline.name} solved`]];
  const kind = (pair) => (pair.regressed ? 3 : pair.improved ? 2 : pair.trice.passed ? 0 : 1);
  const [least, most] = extent(pairs.flatMap((pair) => ROLES.map((role) => Math.log10(amount(pair[role])))));
  const low = least - 0.12, high = most + 0.12, [unit, mark] = priced ? [dollars, "$"] : [whole, ""];
  const title = `${priced ? "Cost" : "Input tokens"} of each pair`;
  const present = kinds.filter((_, i) => pairs.some((pair) => kind(pair) === i));
  const plot = chart(title, (width) => {
    const decades = Array.from({ length: 24 }, (_, i) => i - 9), tick = (v) => mark + brief(10 ** v);
    const ticks = [1, 3, 2, 5, 1.5, 7].flatMap((n) => decades.map((d) => d + Math.log10(n))).filter((v) => v >= low && v <= high);
    const left = Math.max(42, ...ticks.map((v) => tick(v).length * 7.5 + 6)), bottom = 262;
    const x = scale(low, high, left, width - 6), y = scale(low, high, bottom, 20), gap = -Math.log10(1 - summary.min_saving);
    return [
      bottom + 40,
      spaced(ticks, y, 44).map((v) => [
        line(x(v), y(low), x(v), y(high), "grid"),
        line(x(low), y(v), x(high), y(v), "grid"),
        label(x(v), bottom + 12, tick(v), "middle"),
        label(left - 6, y(v), tick(v), "end"),
      ]),
      line(x(low), y(low), x(high), y(high), "zero"),
      gap < high - low && line(x(low + gap), y(low), x(high), y(high - gap), "target"),
      label(0, 6, shortened(name, 28), "start", "strong"),
      label(width - 6, bottom + 31, shortened(baseline.name, 28), "end", "strong"),
      [...pairs].sort((a, b) => kind(a) - kind(b)).map((pair) =>
        s("circle", {
          cx: x(Math.log10(amount(pair.baseline))),
          cy: y(Math.log10(amount(pair.trice))),
          r: pairs.length > 200 ? 2.4 : 4.5,
          fill: colour(kinds[kind(pair)][0]),
          opacity: pairs.length > 200 ? 0.55 : 0.85,
          cursor: "pointer",
          click: () => openTrial(pair.trice),
        }, s("title", {}, `${pairName(pair)}: ${unit(amount(pair.baseline))} to ${unit(amount(pair.trice))}`))),
    ];
  }, present);
  const lede = `A dot is a pair: one trial of each side on the same task. Below the solid line ${name} ${priced ? "cost less" : "used fewer"}; ` +
    `below the dashed one it saved over ${leastWorth()}. Click a dot to open it.`;
  return section("pairs", title, lede, plot);
}

function growthPlot(variant) {
  const { growth } = variant, calls = growth && Math.max(...ROLES.map((role) => growth[role].length));
  if (!calls) return null;
  const ticks = evenTicks(Math.max(...ROLES.flatMap((role) => growth[role].map((at) => at[3]))));
  const plot = chart("Input tokens of each call in turn", (width) => {
    const left = 42, bottom = 262, x = scale(0.7, calls + 0.3, left, width - 6), y = scale(0, ticks.at(-1), bottom, 20);
    const path = (c, column) => growth[c].map((at, i) => `${x(i + 1)},${y(at[column])}`);
    return [
      bottom + 40,
      ticks.map((v) => [line(left, y(v), width - 6, y(v), v ? "grid" : "zero"), label(left - 6, y(v), brief(v), "end")]),
      spaced([1, ...evenTicks(calls)].filter((n) => n && n <= calls), x, 20).map((n) => label(x(n), bottom + 12, `${n}`, "middle")),
      label(0, 6, "Input tokens", "start", "strong"),
      label(width - 6, bottom + 31, "Call", "end", "strong"),
      sides(variant).map(([c, name]) => [
        s("polygon", { points: [...path(c, 1), ...path(c, 3).reverse()].join(" "), fill: colour(c), opacity: 0.15 }),
        s("polyline", { points: path(c, 2).join(" "), fill: "none", stroke: colour(c), "stroke-width": 2 }),
        growth[c].map(([reached, , median], i) =>
          s("circle", { cx: x(i + 1), cy: y(median), r: calls > 40 ? 1.5 : 3, fill: colour(c) },
            s("title", {}, `${name}, call ${i + 1}: ${whole(median)} over ${counting(reached, "trial")}`))),
      ]),
    ];
  }, sides(variant));
  const lede = "Each call carries the conversation so far. The line is the typical trial, and the band holds the middle half of those that got so far.";
  return section("growth", "How the calls grow", lede, plot);
}
