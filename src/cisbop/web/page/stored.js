// What this browser keeps between visits. One that refuses to keep anything only forgets.

export function recalled(key) {
  try {
    return JSON.parse(localStorage.getItem(`cisbop-${key}`));
  } catch {
    return null;
  }
}

export function store(key, value) {
  try {
    localStorage.setItem(`cisbop-${key}`, JSON.stringify(value));
  } catch {
    // It lasts until the page is closed.
  }
}
