// A browser keeps the `#` of a link to itself. This adds it to the page to return to, so that signing in leads to the item.

const wanted = new URLSearchParams(location.search).get("next");
if (wanted && location.hash) location.replace(`${location.pathname}?${new URLSearchParams({ next: wanted + location.hash })}`);
