// Numbers, names and dates as people read them.

export const grouped = (number) => number.toLocaleString("en-GB");

export const counted = (number, one, many = `${one}s`) =>
  `${grouped(number)} ${number === 1 ? one : many}`;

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

/** A picture's file name. An upload has no location, but may have a `name`. */
export const nameOf = ({ location, name }) =>
  location ? splitLocation(location)[1] : (name ?? "your picture");

export const dimensions = ({ width, height }) => `${width} × ${height}`;

export const fileSize = (bytes) =>
  bytes < 1e6
    ? `${Math.ceil(bytes / 1e3)} kB`
    : `${(bytes / (bytes < 1e9 ? 1e6 : 1e9)).toFixed(1)} ${bytes < 1e9 ? "MB" : "GB"}`;

/** JavaScript reads a date without a time as UTC's, which is the day before in America. */
const local = (iso) => new Date(iso.includes("T") ? iso : `${iso}T12:00`);

/** The day that a picture was taken, where it was taken. */
export const day = (iso) =>
  local(iso.slice(0, 10)).toLocaleDateString(undefined, { dateStyle: "medium" });

export const month = (iso) =>
  local(iso.slice(0, 10)).toLocaleDateString(undefined, { month: "long", year: "numeric" });

export const stars = (rating) => "★".repeat(Math.max(rating, 0));

export const moment = (iso) =>
  iso.includes("T")
    ? local(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" })
    : day(iso);
