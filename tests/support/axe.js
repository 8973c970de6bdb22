// axe-core's verdict on a page.
import axe from "axe-core";

/**
 * @param {import("playwright-core").Page} page
 * @returns {Promise<string[]>} Each rule that is broken, with the first element that breaks it.
 */
export async function violations(page) {
  await page.evaluate(axe.source);
  return page.evaluate("axe.run().then((it) => it.violations.map((fault) => `${fault.id}: ${fault.nodes[0].html}`))");
}
