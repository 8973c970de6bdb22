// A real page has the server's address in one script tag, and gets tokens from its back end. This
// one takes both from its own address, so that any file server can show it:
//   index.html#url=http://127.0.0.1:7420&token=TOKEN
const settings = new URLSearchParams(location.hash.slice(1));
const url = settings.get("url") ?? "http://127.0.0.1:7420";

const provider = document.querySelector("porthole-provider");
provider?.setAttribute("url", url);
provider?.setAttribute("token", settings.get("token") ?? "");
document.addEventListener("porthole-settle", ({ detail }) => (document.title = `${detail.id} ${detail.status}`));

// A link must not be able to make this page run another site's script.
if (["127.0.0.1", "localhost"].includes(new URL(url).hostname)) await import(`${url}/porthole.js`);
