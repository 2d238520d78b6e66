// The page, from top to bottom.

function rounds() {
  if (!content.rounds.length) return null;
  const { found } = variants.find(({ name }) => name === summary.variant);
  const latest = {
    budget_ratio: content.budget_ratio,
    typical_saving: found.savings.typical?.estimate,
    regressions: found.pass_rate.regressions,
    evidence_recall: found.evidence_recall,
    evidence_root: content.evidence_root,
  };
  const lede = "The budget, which is the share of the code that the agent is given, moved after each round. This page is about the last; each earlier one has its own report under rounds/.";
  return section("rounds", "Rounds", lede, table("Rounds", ["Round", "Budget", "Typical input tokens", "Pairs broken", "Code to fix shown", "Fingerprint"],
    [...content.rounds, latest].map((round, i) => [
      `${i + 1}${round === latest ? " (this one)" : ""}`,
      percent(round.budget_ratio),
      change(round.typical_saving, "fewer"),
      whole(round.regressions),
      percent(round.evidence_recall),
      h("code", {}, round.evidence_root.slice(0, 12)),
    ])));
}

function leftOut() {
  const rows = [...Object.entries(summary.invalid_tasks), ...summary.ungraded.map((name) => [name, "It has no verdict."])];
  const list = h("div");
  if (!rows.length) return null;
  const more = paged(list, rows, 10, ([name, why]) => h("p", { class: "regression" }, h("code", {}, name), " ", soft(why)));
  return section("left-out", "Left out", "Tasks that proved unfit for the test, and trials that could not be graded.", list, more);
}

const shown = h("div", { id: "detail" }), contents = h("nav", { id: "contents", "aria-label": "Contents" });
const picker = h("select", { "aria-label": "The variant to show", change: () => showVariant(pickedVariant()) },
  variants.map(({ name }) => h("option", {}, name)));
const pickedVariant = () => variants[picker.selectedIndex];
const chosen = h("div", {},
  h("h2", { id: "picker" }, variants.length > 1 ? picker : variants[0].name, " against the baseline"),
  variants.length > 1 && h("p", { class: "printed" }, "The detail of one variant is printed. To print another's, pick it on the page."),
  shown);

function showVariant(variant) {
  picker.selectedIndex = variants.indexOf(variant);
  shown.replaceChildren();
  fill(shown, {}, detail(variant));
  contents.replaceChildren(soft("On this page:"), ...[...document.querySelectorAll("section:has(> h2)")].map((each) =>
    h("a", { href: `#${each.id}` }, each.firstChild.textContent)));
}

// On paper every fold is open, and the charts are drawn for the sheet and not for the window.
function preparePrinting() {
  const folded = [...document.querySelectorAll("details:not([open])")], charts = document.querySelectorAll(".chart");
  for (const each of folded) each.open = true;
  for (const each of charts) each.drawAt(each.closest(".beside") ? PAPER_WIDTH / 2 - 20 : PAPER_WIDTH);
  addEventListener("afterprint", () => {
    for (const each of folded) each.open = false;
    for (const each of charts) each.drawAt(each.clientWidth);
  }, { once: true });
}

document.title = `${content.name}: TRICE report`;
document.getElementById("lead").before(ranking((variant) => {
  showVariant(variant);
  chosen.scrollIntoView();
}));
fill(document.querySelector("main"), {}, [
  variants[0].causes && h("p", { id: "why" }, `${variants[0].causes[0]} with ${variants[0].name}. ${variants[0].causes[1]}`),
  notes(summary.notes),
  contents,
  chosen,
  rounds(),
  leftOut(),
  trials.length > 0 && trialTable(),
  section("words", "What the words mean", "", h("dl", {}, terms(summary.terms))),
  h("footer", {}, isTable
    ? ["Drawn by ", h("code", {}, "trice analyze"), " from a table, whose figures it takes as given."]
    : ["Evidence root (the fingerprint of these results) ", h("code", {}, content.evidence_root), ". This page is not evidence: ", h("code", {}, "trice report"), " draws it afresh from results that verify."],
  content.has_actions && h("p", { id: "private" }, "This page quotes the agent's conversations. One drawn from a public bundle does not.")),
]);
showVariant(variants[0]);
fill(dialog, {
  click: (event) => event.target === dialog && closeTrial(),
  // Escape closes it without asking, and the address must follow.
  close: () => dialog.open || !location.hash.includes("task=") || closeTrial(),
}, []);
addEventListener("popstate", followAddress);
addEventListener("beforeprint", preparePrinting);
followAddress();
