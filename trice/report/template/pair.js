// A trial opens beside the other one of its pair. The address names it, so Back closes it.

const DIVERGENCES = { loop: "went into a loop", early_stop: "stopped early", different_path: "took another path" };
const HIDDEN = { instruction: "instruction", agent: "agent's message", output: "tool output" };
const OUTCOMES = { agent_error: "the agent crashed", timeout: "ran out of time", over_budget: "ran out of budget" };
const dialog = document.getElementById("trial");
let texts, isOpenedHere = false;

const outcome = (trial) =>
  h("span", { class: trial.passed ? "good" : "bad" }, `${trial.passed ? "✓" : "✗"} ${OUTCOMES[trial.outcome] ?? trial.outcome}`);
const addressOf = (trial) => `#${new URLSearchParams({ task: trial.task.id, condition: trial.condition.name, replicate: trial.replicate })}`;
const linkTo = (trial, ...children) => h("a", { href: addressOf(trial), click: (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return event.stopPropagation();
  event.preventDefault();
  openTrial(trial);
} }, children);

function openTrial(trial) {
  if (dialog.open) history.replaceState(null, "", addressOf(trial));
  else {
    history.pushState(null, "", addressOf(trial));
    isOpenedHere = true;
  }
  followAddress();
}

function closeTrial() {
  if (isOpenedHere) return history.back();
  history.replaceState(null, "", "#");
  followAddress();
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const trial = trials.find((each) =>
    each.task.id === wanted.get("task") && each.condition.name === wanted.get("condition") && `${each.replicate}` === wanted.get("replicate"));
  if (!trial) {
    isOpenedHere = false;
    return dialog.close();
  }
  dialog.replaceChildren(pairView(trial));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button").focus();
}

// A text is a string, or its start, the number of bytes left out, and its end.
function textOf(number) {
  const text = (texts ??= part("texts"))[number];
  return typeof text === "string" ? [text, 0, ""] : text;
}

function excerpt(number, isDiff = false) {
  const [start, leftOut, end] = textOf(number);
  const kind = (each) => (!isDiff ? null : /^(diff |index |@@|\+\+\+ |--- )/.test(each) ? "soft" : { "+": "added", "-": "removed" }[each[0]] ?? null);
  const lines = (piece) => piece && piece.replace(/\x1b\[[\d;]*m/g, "").replace(/\n$/, "").split("\n")
    .map((each) => h("span", { class: kind(each) }, each));
  if (!start && !leftOut) return h("p", { class: "soft" }, "Nothing.");
  return h("pre", { tabindex: 0 }, lines(start), leftOut > 0 && h("span", { class: "cut" }, `${whole(leftOut)} bytes are left out here`), lines(end));
}

function steps(trial, parted) {
  const [start, leftOut] = textOf(trial.steps);
  const lines = start.split("\n").slice(0, -1).map((each) => each.split("\t")), hasActions = lines.some(([number]) => number);
  const rows = lines.map(([number, input, cached, cost, action], i) => row([
    hasActions ? number : `${i + 1}`,
    action ? h("code", {}, action) : soft(hasActions ? "A call outside the main conversation" : "A call to the model"),
    [cost && h("b", {}, dollars(+cost)), input && h("small", {}, `${whole(+input)} tokens`), +input > 0 && h("small", {}, `${whole((100 * cached) / input)}% cached`)],
  ], { class: parted && +number === parted ? "parted" : null }));
  return [
    h("table", { class: "steps" }, h("tbody", {}, rows)),
    leftOut > 0 && h("p", { class: "cut" }, "The later steps are left out, to keep this page small."),
  ];
}

function contextOf({ task, condition }) {
  const [policy, size, recall, history, dropped = null] = task.contexts[condition.number] ?? [];
  return { policy, size, recall, history, dropped };
}

function facts(trial) {
  const { task, condition } = trial, { policy, size, recall, history } = contextOf(trial);
  return h("dl", {}, terms([
    ["Outcome", outcome(trial)],
    trial.cost !== null && ["Cost", `${costOf(trial)}${trial.isPartial ? "; some calls have no price" : ""}`],
    ["Input", `${trial.tokens ? counting(trial.tokens, "token") : "not counted"}${trial.calls ? ` in ${counting(trial.calls, "call")}` : ""}`],
    policy && policy !== "none" && ["Code given", `${policy}, ${counting(size, "byte")}${recall === null || !size ? "" : `, showing ${percent(recall)} of the places to fix`}`],
    history && history !== "off" && trial.calls > 0 &&
      ["Shortened", `${history} took ${counting(trial.shortened_bytes, "byte")} out of ${counting(trial.shortened_calls, "request")}`],
    isTable ? ["In the table", trial.place] : ["Files", h("code", {}, `trials/${task.id}/${condition.name}-${trial.replicate}/`)],
  ]));
}

function pairView(trial) {
  const pair = trial.pairs.find((each) => each.trice.condition === pickedVariant()) ?? trial.pairs[0];
  const both = pair ? [pair.baseline, pair.trice] : [trial];
  const others = pair ? pair.baseline.pairs.filter((each) => each !== pair) : [];
  const beside = (show) => h("div", { class: pair ? "beside" : null },
    both.map((side) => h("div", {}, h("p", { class: "side" }, side.condition.name), show(side))));
  const block = (title, number, show = (side) => excerpt(number(side))) => both.some((side) => number(side) !== null) &&
    [h("h3", {}, title), beside((side) => (number(side) === null ? h("p", { class: "soft" }, "Nothing.") : show(side)))];
  return h("div", {},
    h("div", { class: "between" },
      h("h2", { id: "trial-title" }, pairName(trial)),
      h("button", { class: "plain", click: closeTrial }, "Close")),
    others.length > 0 && h("p", { class: "others" }, soft("Compare the baseline with:"), others.map((each) => linkTo(each.trice, each.trice.condition.name))),
    beside(facts),
    pair && !isTable && [h("h3", {}, "Where the two runs parted"), divergence(pair)],
    block(both.every((side) => side.passed) ? "Warnings" : "What went wrong", (side) => side.reason),
    block("Each step, and what it cost", (side) => side.steps, (side) => steps(side, pair?.trice.parted)),
    block("What the agent changed", (side) => side.diff, (side) => excerpt(side.diff, true)),
    block("Changes that the tests never saw", (side) => side.discarded),
    block("Test output", (side) => side.log),
    block("Code that was not given to the agent, in bytes", (side) => contextOf(side).dropped));
}

// For a pair that only the baseline solved the results record more, which a bundle holds too.
function divergence({ task, replicate, trice }) {
  const found = trice.condition.divergences[`${task.id}/${replicate}`];
  const apart = found?.divergence, { policy, history } = contextOf(trice), step = apart ? apart.t_star ?? 0 : trice.parted;
  const where = step === null ? "That is unknown, since these results don't hold both conversations. A bundle leaves them out."
    : step ? `At step ${step}, ${trice.condition.name} ${DIVERGENCES[apart?.kind] ?? DIVERGENCES.different_path}.`
    : "Nowhere: both took the same steps.";
  const share = (distance) => `${whole(distance * 100)}%`;
  const floor = apart && `${share(apart.d_norm)} of their steps differ. ${found.floor === null
    ? "To tell that from chance, the baseline must run this task twice."
    : `That is ${found.above_floor ? "more" : "no more"} than the baseline's own runs differ by chance (at most ${share(found.floor)}).`}`;
  const parts = found?.hidden.map(([step, kind, size, shown]) => `${HIDDEN[kind]} of step ${step} (${whole(size)} to ${whole(shown)})`);
  const hiding = apart && history !== "off" && (found.hidden_parts
    ? `By then ${history} had hidden ${counting(found.hidden_size, "character")} of ${counting(found.hidden_parts, "message")}. The largest: ${parts.join(", ")}.`
    : `By then ${history} had hidden nothing.`);
  const recall = trice.pack_recall !== null && `The code given (${policy}) showed ${percent(trice.pack_recall)} of the places that the baseline changed.`;
  return h("p", { class: "divergence" }, [where, floor, hiding, recall].filter(Boolean).join(" "));
}
