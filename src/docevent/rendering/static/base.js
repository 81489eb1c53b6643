// Shared by all pages. A page's scripts are concatenated into one module, so they share top-level names.

const getElement = (id) => document.getElementById(id);
const records = Array.from(getElement("records").content.children, (element) => JSON.parse(element.textContent));
getElement("records").remove();

/** String children become text nodes, never markup. Null and false children are skipped. */
function createElement(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

function setChildren(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child); // spreading a long array overflows the stack
  return parent;
}

function setHue(element, hue) {
  element.style.setProperty("--hue", hue);
  return element;
}

const formatNumber = new Intl.NumberFormat("en").format;
const formatCount = (count, noun) => `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatPartialCount = (count, total, noun) =>
  (count === total ? "" : `${formatNumber(count)} of `) + formatCount(total, noun);

function countBy(items, getKey) {
  const counts = new Map();
  for (let start = 0, end = 1; start < items.length; start = end++) {
    const key = getKey(items[start]);
    while (end < items.length && getKey(items[end]) === key) end++; // one lookup for each run of equal keys
    counts.set(key, (counts.get(key) ?? 0) + end - start);
  }
  return counts;
}

/** A select element that lacks an option with `value` gets its first option. */
function setControlValue(control, value) {
  control.value = value ?? "";
  if (control.selectedIndex === -1) control.selectedIndex = 0;
}

// A report keeps its state in the URL's fragment, which browsers never send to a server.
const readUrlState = () => new URLSearchParams(location.hash.slice(1));
const writeUrlState = (state) => history.replaceState(null, "", state.size ? `#${state}` : location.href.split("#")[0]);

/** The controls have autocomplete="off", so that the browser restores no values that differ from this state. */
function watchUrlState(applyState) {
  addEventListener("hashchange", () => applyState(readUrlState()));
  addEventListener("pageshow", ({ persisted }) => persisted && applyState(readUrlState()));
}

/** Keeps one page of a list in the DOM, so that rendering time is independent of the list's length. Prints all of it. */
class Paginator {
  #items = [];
  #startIndex = 0;

  constructor(container, pageSize, renderItem, { onRender = () => {}, wrapper = container } = {}) {
    Object.assign(this, { container, pageSize, renderItem, onRender });
    this.navigationBars = [this.#createNavigationBar("above"), this.#createNavigationBar("below")];
    wrapper.before(this.navigationBars[0]);
    wrapper.after(this.navigationBars[1]);
    addEventListener("beforeprint", () => this.#items.length > pageSize && this.#renderItems(this.#items));
    addEventListener("afterprint", () => this.#items.length > pageSize && this.#renderPage(this.#startIndex));
  }

  /** Resets to the first page, unless the items are unchanged. */
  setItems(items) {
    const isUnchanged = items.length === this.#items.length && items.every((item, index) => item === this.#items[index]);
    this.#items = items;
    this.#renderPage(isUnchanged ? this.#startIndex : 0);
  }

  showItem(item) {
    const index = Math.max(this.#items.indexOf(item), 0);
    this.#renderPage(index - (index % this.pageSize));
  }

  #createNavigationBar(position) {
    const createButton = (label, step) => {
      const onclick = ({ target }) => {
        if (target.ariaDisabled === "true") return;
        this.#renderPage(this.#startIndex + step);
        this.navigationBars[0].querySelector(step < 0 ? "button" : "button:last-child").focus();
      };
      return createElement("button", { onclick }, label);
    };
    const children = [createButton("Previous", -this.pageSize), createElement("span"), createButton("Next", this.pageSize)];
    return createElement("nav", { className: "pagination", ariaLabel: `Pages, ${position} the list` }, ...children);
  }

  #renderPage(startIndex) {
    const itemCount = this.#items.length;
    const endIndex = Math.min(startIndex + this.pageSize, itemCount);
    this.#startIndex = startIndex;
    for (const navigationBar of this.navigationBars) {
      const [previousButton, rangeLabel, nextButton] = navigationBar.children;
      navigationBar.hidden = itemCount <= this.pageSize;
      rangeLabel.textContent = `${formatNumber(startIndex + 1)}–${formatNumber(endIndex)} of ${formatNumber(itemCount)}`;
      previousButton.ariaDisabled = startIndex === 0; // the disabled attribute would remove the focus
      nextButton.ariaDisabled = endIndex === itemCount;
    }
    this.#renderItems(this.#items.slice(startIndex, endIndex));
  }

  #renderItems(items) {
    setChildren(this.container, items.map(this.renderItem));
    this.onRender();
  }
}
