// What this browser remembers across reloads. Where storage is barred or full, it lasts until
// the page closes.

const volatile = new Map();

export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key)) ?? volatile.get(key);
  } catch {
    return volatile.get(key);
  }
}

export function remember(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
  } catch {
    volatile.set(key, value);
  }
  return value;
}

export function forget(key) {
  volatile.delete(key);
  try {
    localStorage.removeItem(key);
  } catch {
    // Nothing was stored.
  }
}

export function forgetAll(prefix) {
  const keys = [...volatile.keys()];
  try {
    keys.push(...Object.keys(localStorage));
  } catch {
    // Nothing was stored.
  }
  for (const key of keys) if (key.startsWith(prefix)) forget(key);
}

export function randomHex(bytes) {
  const values = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(values, (value) => value.toString(16).padStart(2, "0")).join("");
}
