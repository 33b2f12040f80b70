// A table that is wider than the screen says so.
const watcher = new ResizeObserver((entries) => {
  for (const { target } of entries) target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
});
document.querySelectorAll(".scroll > div").forEach((frame) => watcher.observe(frame));

// A link to a folded section unfolds it.
document.querySelectorAll("nav a").forEach((link) => {
  link.onclick = () => document.querySelector(link.hash).setAttribute("open", "");
});
