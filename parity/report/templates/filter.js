// Which cases the words in the filter pick.
const ALIASES = { scale: "response_scale", lambda: "lambdas" };
const lower = (text) => text.toLowerCase();

// What a case can be asked for by name: `key:value`, and for `tags` the value alone.
function searchable(c) {
  const tags = { verdict: [c.verdict], cause: c.causes, change: [c.change ?? ""], suite: [c.suite], fixture: [c.fixture], family: [c.settings.family] };
  const settings = Object.entries(c.settings).map(([name, value]) => [name, [value]]);
  return {
    fields: new Map([...settings, ...Object.entries(tags)].map(([name, values]) => [lower(name), values.map(lower)])),
    tags: Object.values(tags).flat().map(lower),
    text: lower([c.id, ...c.causes, c.text, c.reason, ...c.notes].join("\n")),
  };
}

let index;
function searchIndex() {
  if (index) return index;
  const entries = data.cases.map(searchable);
  const tags = new Set([...data.verdicts, ...entries.flatMap((entry) => entry.tags)]);
  return (index = { entries, tags, keys: new Set(entries.flatMap((entry) => [...entry.fields.keys()])) });
}

// A known name must be whole, so that `match` is not `mismatch`, nor `alpha:0` `alpha:0.5`.
function wordTest(word, { tags, keys }) {
  if (tags.has(word)) return (entry) => entry.tags.includes(word);
  const [, name, value] = word.match(/^(\w+)[:=]([^/]+)$/) ?? [], key = keys.has(name) ? name : ALIASES[name];
  if (!keys.has(key)) return (entry) => entry.text.includes(word);
  return (entry) => entry.fields.get(key)?.some((own) => own === value || (own && +own === +value));
}

// A whole id; or else a phrase, as from an error; or else words that must all hold.
function filtered(query) {
  const words = lower(query).split(/\s+/).filter(Boolean), whole = data.cases.find((c) => c.id === query.trim());
  if (!words.length || whole) return whole ? [whole] : data.cases;
  const known = searchIndex(), where = (test) => data.cases.filter((_, i) => test(known.entries[i]));
  const phrase = words.length > 1 ? where((entry) => entry.text.includes(words.join(" "))) : [];
  const tests = words.filter((word) => word !== "and").map((word) => wordTest(word, known));
  return phrase.length ? phrase : where((entry) => tests.every((test) => test(entry)));
}
