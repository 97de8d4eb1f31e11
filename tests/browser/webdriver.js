// Firefox and WebKit as Debian builds them, which Playwright cannot drive. chromium.js has the same interface.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { Builder, By, Key } from "selenium-webdriver";
import { waitForServer } from "selenium-webdriver/http/util.js";
import { findFreePort } from "selenium-webdriver/net/portprober.js";
import { emptyFolder } from "../node/package/support.js";

const binary = process.env.PTEC_BROWSER_PATH;
const CAPABILITIES = {
  firefox: { browserName: "firefox", "moz:firefoxOptions": { binary, args: ["--headless"] } },
  webkit: { browserName: "MiniBrowser", "webkitgtk:browserOptions": { binary, args: ["--automation"] } },
};

export async function launch(name) {
  const port = await findFreePort("127.0.0.1");
  const address = `http://127.0.0.1:${port}`;
  // A process group of its own, to stop all that it starts.
  const server = spawn(process.env.PTEC_WEBDRIVER, [`--port=${port}`], {
    detached: true,
    stdio: "ignore",
    env: { ...process.env, HOME: emptyFolder() },
  });
  await waitForServer(address, 60_000);
  const timeouts = { implicit: 60_000, script: 120_000 };
  const driver = await new Builder()
    .usingServer(address)
    .withCapabilities({ ...CAPABILITIES[name], timeouts })
    .build();
  return {
    open: (url, look) => open(driver, url, look),
    async close() {
      await driver.quit();
      process.kill(-server.pid);
      await once(server, "exit");
    },
  };
}

/** It cannot choose the colour scheme, and a window may stay wider than `width`. */
async function open(driver, url, { width = 1280 }) {
  const evaluate = (body, argument) =>
    driver.executeScript(typeof body === "string" ? body : `return (${body})(arguments[0])`, argument);
  const find = (selector) => driver.findElement(By.css(selector));
  await driver.manage().window().setRect({ width, height: 900 });
  await driver.get(url);
  await evaluate(() => {
    const errors = [];
    document.documentElement.testErrors = errors;
    addEventListener("error", (event) => errors.push(event.message));
    addEventListener("unhandledrejection", (event) => errors.push(String(event.reason)));
    addEventListener("securitypolicyviolation", (event) => errors.push(`Content Security Policy: ${event.blockedURI}`));
  });
  return {
    evaluate,
    click: (selector) => find(selector).click(),
    press: (selector, key) => find(selector).sendKeys(Key[key.toUpperCase()]),
    fill: (selector, text) => find(selector).sendKeys(Key.chord(Key.CONTROL, "a"), text),
    chooseFiles: (selector, paths) => find(selector).sendKeys([paths].flat().join("\n")),
    /** WebDriver has no downloads, so this fetches what the link points at. */
    async download(selector) {
      const dataUrl = await evaluate(
        async (link) => {
          const reader = new FileReader();
          reader.readAsDataURL(await (await fetch(link.href)).blob());
          return new Promise((resolve) => reader.addEventListener("load", () => resolve(reader.result)));
        },
        await find(selector),
      );
      return Buffer.from(dataUrl.split(",")[1], "base64");
    },
    async close() {
      const seen = await evaluate(() => ({
        requests: performance.getEntriesByType("resource").map(({ name }) => name),
        errors: document.documentElement.testErrors,
      }));
      await driver.get("about:blank");
      return seen;
    },
  };
}
