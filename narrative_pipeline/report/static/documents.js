// The list of documents: filters, search, and each document's answers and quotes.
const { element } = report;
const PAGE = 12;
const TELLS = { share: 0.3, salience: 0.1 };
const EXCERPTS = {
  passage: "Passages nearest the subject (not evidence for an answer)",
  opening: "How the document opens (not evidence for an answer)",
};
const form = document.getElementById("filters");
const fields = form.elements;
const results = document.getElementById("results");
const more = document.getElementById("more");
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (n, one, many) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const yearSpan = (year) => [+year, +year + 1].map((y) => String(y).padStart(4, "0")).join("/");
const searchWords = () => folded(fields.search.value).split(/\s+/).filter(Boolean);

let loading, index, documents, options, labels, matches;

async function load() {
  const packed = ["document-index", "document-texts"].map((id) => document.getElementById(id));
  let texts;
  [index, texts] = await Promise.all(packed.map(report.unpack));
  options = report.rows(index.options);
  labels = index.labels.map((_, i) => `label_${i}`);
  documents = report.rows(index.documents);
  documents.forEach((doc, row) => Object.assign(doc, { row, answers: [], texts: [] }));
  for (const answer of report.rows(index.answers)) documents[answer.row].answers.push(answer);
  for (const text of report.rows(texts)) documents[text.row].texts.push(text);
  const byId = new Map(documents.map((doc) => [doc.document_id, doc]));
  for (const copy of documents.filter((doc) => byId.has(doc.original))) {
    const { is_read, answers, texts } = byId.get(copy.original);
    Object.assign(copy, { is_read, answers, texts });
  }
  const distinct = (value) => [...new Set(documents.map(value))].filter(Boolean).sort();
  for (const year of distinct((doc) => doc.when?.slice(0, 4))) {
    fields.span.add(new Option(year, yearSpan(year)));
  }
  for (const label of labels.filter((label) => !fields[label].parentElement.hidden)) {
    fields[label].append(...distinct((doc) => doc[label]).map((value) => new Option(value, value)));
  }
}

const ready = () => (loading ??= load());

function searchable(doc) {
  const texts = doc.texts.map((text) => [text.before, text.marked, text.after].join(""));
  return (doc.folded ??= folded(
    [doc.document_id, ...labels.map((l) => doc[l]), ...texts].join(" "),
  ));
}

function inScope() {
  const [from, to] = fields.span.value.split("/");
  const words = searchWords();
  const wanted = labels.map((label) => [label, fields[label].value]).filter(([, value]) => value);
  const basis = fields.basis.value;
  return documents.filter(
    (doc) =>
      (!basis || doc.is_read === (basis === "read")) &&
      (!from || (doc.when !== null && from <= doc.when && doc.when < to)) &&
      wanted.every(([label, value]) => doc[label] === value) &&
      words.every((word) => searchable(doc).includes(word)),
  );
}

const chosenOption = () => (fields.option.value === "" ? undefined : +fields.option.value);

function search() {
  const narrative = index.narratives.find(({ id }) => String(id) === fields.narrative.value);
  const option = chosenOption();
  const chance = (doc) => {
    const answer = doc.answers.find((given) => given.option === option);
    return option === undefined ? 1 : answer ? (answer.probability ?? 1) : 0;
  };
  const share = (doc) => narrative?.shares[doc.row] ?? 1;
  const leads = (doc) => index.narratives.every(({ shares }) => shares[doc.row] <= share(doc));
  const tells = (doc) =>
    doc.salience >= TELLS.salience && (share(doc) >= TELLS.share || leads(doc));
  const candidates = inScope().filter(chance);
  const telling = narrative ? candidates.filter(tells) : candidates;
  const weight = (doc) => chance(doc) * share(doc) * doc.salience;
  const found = (telling.length ? telling : candidates).sort((a, b) => weight(b) - weight(a));
  const read = found.filter((doc) => doc.is_read).length;
  const total = `${counted(found.length, "document", "documents")}: ${read.toLocaleString("en")} read, ${(found.length - read).toLocaleString("en")} predicted.`;
  const notes = [
    !found.length ? "No listed document matches." : total,
    found.length &&
      narrative &&
      !telling.length &&
      "None tells this narrative strongly; the nearest come first.",
    narrative &&
      telling.length &&
      `Each gives this narrative the lead or ${percent(TELLS.share)} or more; the strongest come first.`,
    found.length > read &&
      option !== undefined &&
      `Predicted ones have a chance of ${percent(index.likely)} or more of this answer.`,
  ];
  present(found, notes.filter(Boolean).join(" "));
}

// Copies fold into the first of their kind, so that no text is shown twice.
function present(found, status) {
  const families = new Map();
  for (const doc of found) {
    const key = doc.original ?? doc.document_id;
    if (families.has(key)) families.get(key).push(doc);
    else families.set(key, [doc]);
  }
  matches = [...families.values()];
  document.getElementById("matches").textContent = status;
  results.replaceChildren();
  showMore();
}

function showMore() {
  const shown = results.children.length;
  results.append(...matches.slice(shown, shown + PAGE).map(entry));
  more.hidden = results.children.length === matches.length;
}

function mix(doc) {
  const part = ({ letter, name, colour, shares }) => {
    const width = shares[doc.row] * doc.salience;
    const title = `${name}: ${percent(shares[doc.row])}`;
    return element(
      "span",
      { style: `--colour: ${colour}; width: ${100 * width}%`, title },
      width > 0.08 && letter,
    );
  };
  return element(
    "span",
    { class: `mix ${doc.is_read ? "" : "predicted"}` },
    index.narratives.map(part),
  );
}

// One line of the excerpt that best explains why the document is listed.
function preview(doc) {
  const [word = ""] = searchWords();
  const texts = doc.texts.filter((text) => text.marked);
  const found =
    texts.find((text) => text.option === chosenOption()) ??
    texts.find((text) => folded(text.marked).includes(word)) ??
    texts[0];
  if (!found) return null;
  const start = found.marked.lastIndexOf(" ", folded(found.marked).indexOf(word) - 40);
  const line = start > 0 ? `…${found.marked.slice(start + 1)}` : found.marked;
  const attributes = { class: "preview", dir: "auto", lang: doc.language, "data-kind": found.kind };
  return element("span", attributes, line);
}

function entry([doc, ...copies]) {
  const label = (key, i) => {
    if (doc[key] === index.missing) return null;
    return index.compare.includes(index.labels[i]) ? `${index.labels[i]}: ${doc[key]}` : doc[key];
  };
  const about = [
    ...labels.map(label),
    doc.when,
    doc.original && `copy of ${doc.original}`,
    copies.length && `and ${counted(copies.length, "copy", "copies")}`,
  ].filter(Boolean);
  const summary = element(
    "summary",
    {},
    element(
      "span",
      { class: `badge ${doc.is_read ? "read" : "predicted"}` },
      doc.is_read ? "Read" : "Predicted",
    ),
    element(
      "span",
      {},
      element("b", { dir: "auto" }, doc.document_id),
      about.map((text) => element("span", { class: "muted" }, " · ", element("bdi", {}, text))),
    ),
    mix(doc),
    preview(doc),
  );
  const details = element("details", { class: "document" }, summary);
  details.addEventListener("toggle", () => details.append(body(doc)), { once: true });
  return details;
}

function excerpt(doc, { kind, before, marked, after }) {
  const context = (text) => element("span", { class: "context" }, text);
  const parts =
    kind === "quote" ? [context(before), element("mark", {}, marked), context(after)] : marked;
  return element("blockquote", {}, element("p", { dir: "auto", lang: doc.language }, parts));
}

function answerParts(doc, { option, probability, unsupported }) {
  const { text, statement } = options[option];
  const quote = doc.texts.find((excerpt) => excerpt.option === option);
  return [
    element(
      "p",
      { class: "answer", dir: "auto" },
      element("span", { class: "muted" }, text),
      element(doc.is_read ? "b" : "i", {}, statement),
      !doc.is_read &&
        element("bdi", { class: "range" }, `\u00a0 predicted, ${percent(probability)} likely`),
    ),
    unsupported &&
      element("p", { class: "caution" }, "Unsupported: the reader’s quote is not in the text."),
    quote?.marked && excerpt(doc, quote),
    quote?.reason &&
      element("p", { class: "note" }, "The reader’s reason: ", element("bdi", {}, quote.reason)),
  ];
}

function body(doc) {
  const shares = index.narratives.map(
    ({ letter, shares }) => `${letter} ${percent(shares[doc.row])}`,
  );
  const passages = doc.texts.filter((text) => text.kind !== "quote");
  const silent = doc.is_read ? "It addresses none of the questions." : "No answer is likely.";
  const first = (answer) => Number(answer.option === chosenOption());
  const answers = [...doc.answers].sort((a, b) => first(b) - first(a));
  const basis = doc.is_read ? "Salience" : "Not read. Predicted salience";
  return element(
    "div",
    { class: "body" },
    element(
      "p",
      { class: "note" },
      `${basis} ${doc.salience.toFixed(2)}. `,
      doc.salience > 0 && `Shares: ${shares.join(", ")}. `,
      !answers.length && silent,
    ),
    answers.flatMap((answer) => answerParts(doc, answer)),
    passages.length && element("h4", {}, EXCERPTS[passages[0].kind]),
    passages.map((text) => excerpt(doc, text)),
  );
}

function choose(select, value, text = value) {
  if (![...select.options].some((option) => option.value === value))
    select.add(new Option(text, value));
  select.value = value;
}

async function show(filters) {
  await ready();
  form.reset();
  const label = fields[`label_${index.labels.indexOf(filters.column)}`];
  const option = options.findIndex(
    (o) => o.question_id === filters.question && o.answer === filters.answer,
  );
  if (filters.span) choose(fields.span, filters.span, filters.when);
  if (filters.column === "year") choose(fields.span, yearSpan(filters.value), filters.value);
  if (label) choose(label, filters.value);
  if (option >= 0) fields.option.value = option;
  fields.narrative.value = filters.narrative ?? "";
  fields.basis.value = filters.basis ?? "";
  const named = documents.filter((doc) => doc.document_id === filters.document);
  if (named.length) present(named, "One document. Clear the filters to see them all.");
  else {
    fields.search.value = filters.document ?? "";
    search();
  }
  if (results.firstChild) results.firstChild.open = true;
  // A new entry in the history, so that Back returns to the share.
  history.pushState(null, "", "#documents");
  form.scrollIntoView();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => ready().then(search));
more.addEventListener("click", showMore);
document.getElementById("clear").addEventListener("click", () => {
  form.reset();
  ready().then(search);
});
document.addEventListener("show", (event) => show(event.detail));
ready().then(() => matches ?? search());
