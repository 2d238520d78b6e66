// Why the bill changed, and what it was spent on.

function causes(variant) {
  if (!variant.causes) return null;
  const [title, sentence, rows, total] = variant.causes;
  const most = Math.max(...rows.map(([, , , effect]) => Math.abs(effect)));
  const effectOf = (effect, amount) => h("span", { class: amount === "none" ? "soft" : `effect ${effect > 0 ? "bad" : "good"}` },
    amount !== "none" && h("i", { style: `--share:${Math.abs(effect) / most}` }), amount);
  const lede = "Each line changes one more thing from the baseline's figure to the variant's, so the effects add up to the whole difference.";
  return section("causes", title, h("b", { class: "finding" }, sentence),
    table(`${title}: ${variant.name}`, ["", baseline.name, variant.name, "Effect"], [
      ...rows.map(([name, before, after, effect, amount]) => [name, before, after, effectOf(effect, amount)]),
      [h("b", {}, "In all"), "", "", h("b", {}, total)],
    ]),
    h("p", { class: "key" }, lede, " A trial is one go at a task, and a token is a piece of a word."));
}

function cacheSplit(variant) {
  const { found, usage, cost } = variant;
  const kinds = [["fresh_input", "Fresh input"], ["cache_read", "Cache read"], ["cache_write", "Cache write"], ["output", "Output"]];
  const sum = (amounts) => kinds.reduce((total, [kind]) => total + amounts[kind], 0);
  if (!usage || !ROLES.some((role) => sum(usage[role]))) return null;
  function split(title, amounts, unit) {
    const most = Math.max(...ROLES.map((role) => sum(amounts[role]))) || 1;
    const bars = chart(`${title}: ${variant.name}`, (width) => [88, sides(variant).map(([role, name], i) => {
      let x = 0;
      return [
        label(0, 10 + 44 * i, shortened(name, 24), "start"),
        label(width, 10 + 44 * i, unit(sum(amounts[role])), "end", "strong"),
        kinds.map(([kind]) => {
          const length = (width * amounts[role][kind]) / most;
          return s("rect", { x: (x += length) - length, y: 20 + 44 * i, width: length, height: 17, fill: colour(kind) });
        }),
      ];
    })], kinds);
    return h("div", {}, h("h3", {}, title), bars,
      table(title, ["", baseline.name, variant.name], kinds.map(([kind, name]) => [name, ...ROLES.map((role) => unit(amounts[role][kind]))])));
  }
  const lede = "An agent sends its whole conversation with every call. The provider keeps a copy, the cache: reading from it is cheap, " +
    "while fresh input and writing to it cost far more. So fewer tokens can still cost more. Output is what the model writes.";
  const unpriced = !cost && !isTable && h("p", { class: "key" }, "No pair has a price for all its calls, so there is no split in dollars.");
  return section("cache", `${cost ? "Cost" : "Tokens"}, split by cache`, lede,
    h("div", { class: cost ? "beside" : null, style: "column-gap:36px" },
      cost && split(`Cost, over ${counting(found.priced_pairs, "pair")}`, cost, dollars),
      split(`Tokens, over ${counting(found.pairs - found.uncounted_pairs, "pair")}`, usage, whole)),
    unpriced);
}
