// Sends the App's manifest on to GitHub. A form that is sent before its page has loaded takes that page's place in the
// history, so Back leads to Settings.

document.getElementById("manifest").submit();
