// Send files as soon as they are chosen, or dropped anywhere on the page.
const OVERHEAD = 1000; // bytes that go with each file

export function sendOnChoice(form) {
  const input = form.elements.files;
  const zone = form.querySelector(".drop");
  const tooLarge = form.querySelector("[role=alert]");
  const prompt = zone.querySelector("b");
  const invitation = prompt.textContent;

  function send() {
    const size = [...input.files].reduce((sum, file) => sum + file.size + OVERHEAD, 0);
    tooLarge.hidden = size < Number(form.dataset.largest);
    if (!tooLarge.hidden || !input.files.length) return;
    prompt.textContent = form.dataset.sending;
    form.submit();
  }

  input.addEventListener("change", send);
  addEventListener("pagehide", () => {
    prompt.textContent = invitation;
    input.value = "";
  });
  addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  addEventListener("dragleave", () => zone.classList.remove("over"));
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    input.files = event.dataTransfer.files;
    send();
  });
}
