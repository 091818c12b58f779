// A classic script, so that the chosen theme is in place before the first paint.
try {
  document.documentElement.dataset.theme = localStorage.getItem("cisbop-theme") ?? "";
} catch {
  // A browser that keeps nothing follows the system.
}

document.addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", () => {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const chosen = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    // Choosing what the system shows anyway goes back to following it.
    root.dataset.theme = chosen === system ? "" : chosen;
    localStorage.setItem("cisbop-theme", root.dataset.theme);
  });
});
