// Words and numbers for the page. Nothing from a record is ever parsed as markup.

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const small = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });
const regions = new Intl.DisplayNames("en", { type: "region" });

const REASONS = {
  no_evidence: "Nothing in it says where",
  too_uncertain: "Too uncertain to place",
};

/** An element whose string children become text nodes. */
export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export const number = (value) => (value < 10 ? small : whole).format(value);
export const posts = (count) => `${number(count)} ${count === 1 ? "post" : "posts"}`;
export const radius = (record) => `± ${number(record.radius_km)} km`;
export const reason = (record) => REASONS[record.reason] ?? "Unlocated";
export const country = (code) => (/^[A-Z]{2}$/.test(code) ? regions.of(code) : (code ?? ""));

export function coordinates({ lat, lon }) {
  return `${Math.abs(lat)}° ${lat < 0 ? "S" : "N"}, ${Math.abs(lon)}° ${lon < 0 ? "W" : "E"}`;
}

/** A located record's town and country. Far from any town, a sure answer gives its point. */
export function whereabouts(record) {
  const spot = record.place ?? (record.radius_km <= 100 ? coordinates(record) : null);
  return [spot, country(record.country)].filter(Boolean).join(", ") || coordinates(record);
}
