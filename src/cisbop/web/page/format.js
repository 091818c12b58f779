// Numbers, names and dates as people read them.

export const counted = (number, one, many = `${one}s`) =>
  `${number.toLocaleString("en-GB")} ${number === 1 ? one : many}`;

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const listed = (words) => new Intl.ListFormat("en-GB").format(words);

/** With a real minus sign, and never "−0". */
export const signed = (number, digits) =>
  Number(number.toFixed(digits)).toFixed(digits).replace("-", "−");

/** A location as its folder and its name. Only Windows's paths part at backslashes. */
export function splitLocation(location) {
  const separator = /^([a-z]:|\\)\\/i.test(location) ? "\\" : "/";
  const cut = location.lastIndexOf(separator);
  return [location.slice(0, cut) || separator, location.slice(cut + 1)];
}

export const nameOf = ({ location }) => (location ? splitLocation(location)[1] : "your picture");

export const dimensions = ({ width, height }) => `${width} × ${height}`;

export const fileSize = (bytes) =>
  bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export const moment = (iso) =>
  new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
